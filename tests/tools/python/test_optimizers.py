"""The built-in optimizers against torch.optim, in each method that takes one."""

import numpy as np
import pytest
from conftest import need_module

import hearsay

torch = need_module("torch")

CENTER = [1.3, -2.1, 0.4, 0]
ROUNDS = 40
OPTIMIZERS = [
    {"type": "sgd", "weight_decay": 0.1},
    {"type": "sgd", "momentum": 0.9, "weight_decay": 0.1},
    {"type": "sgd", "momentum": 0.5, "nesterov": True, "weight_decay": 0.2},
    {"type": "adamw"},
    {"type": "adamw", "beta1": 0.0, "beta2": 0.9, "epsilon": 0.01, "weight_decay": 0.3},
]
SERVED = {"type": "server", "clients": 1}
PAIR = {"type": "ring", "nodes": 2}


def with_torch(keys, local_steps=1, keeps_state=True):
    keys = dict(keys)
    build = torch.optim.SGD if keys.pop("type") == "sgd" else torch.optim.AdamW
    if "beta1" in keys:
        keys |= {"betas": (keys.pop("beta1"), keys.pop("beta2")), "eps": keys.pop("epsilon")}
    x = torch.full((4,), 0.5, dtype=torch.float64, requires_grad=True)
    optimizer = build([x], lr=0.05, **keys)
    for t in range(1, ROUNDS + 1):
        optimizer.param_groups[0]["lr"] = 0.05 * (1 + np.cos(np.pi * t / (ROUNDS + 5))) / 2
        if not keeps_state:
            optimizer.state.clear()
        for _ in range(local_steps):
            x.grad = x.detach() - torch.tensor(CENTER, dtype=torch.float64)
            optimizer.step()
    return x.detach().numpy()


STEP = {"type": "cosine", "peak": 0.05, "rounds": ROUNDS + 5}


def model_of(topology, algorithm, precision="float64"):
    nodes = topology.get("nodes", 1)
    scenario = {
        "precision": precision,
        "network": {"topology": topology},
        "problem": {"type": "quadratic", "centers": [CENTER] * nodes, "start": 0.5},
        "algorithm": {"step": STEP} | algorithm,
        "stop": {"rounds": ROUNDS},
        "record": {"states": True},
    }
    return hearsay.run(scenario).runs[0].metrics["model"]


@pytest.mark.parametrize("keys", OPTIMIZERS)
@pytest.mark.parametrize(
    ("topology", "method"),
    [
        (SERVED, {"type": "fedavg", "local_steps": 3}),
        (SERVED, {"type": "ditto", "local_steps": 3, "penalty": 1}),
        (SERVED, {"type": "hierarchical_fedavg", "local_steps": 3}),
        (SERVED, {"type": "fedbuff", "local_steps": 3, "buffer": 1}),
        (SERVED, {"type": "async_sgd"}),
        (PAIR, {"type": "diffusion", "local_steps": 3}),
        (PAIR, {"type": "dsgd"}),
        (PAIR, {"type": "choco_sgd", "gamma": 0.5}),
        (PAIR, {"type": "push_sum"}),
        (PAIR, {"type": "all_reduce_sgd"}),
        ({"type": "ring", "nodes": 1}, {"type": "random_walk_sgd"}),
        ({"type": "ring", "nodes": 1}, {"type": "ad_psgd"}),
    ],
)
def test_nodes_with_equal_data_follow_torch(topology, method, keys):
    for keeps_state in (True, False):
        found = model_of(topology, method | {"optimizer": keys | {"keep_state": keeps_state}})
        np.testing.assert_allclose(found, with_torch(keys, method.get("local_steps", 1), keeps_state), atol=1e-12)


@pytest.mark.parametrize("keys", OPTIMIZERS)
def test_float32_follows_torch_to_its_rounding(keys):
    found = model_of(SERVED, {"type": "fedavg", "local_steps": 3, "optimizer": keys}, "float32")
    np.testing.assert_allclose(found, with_torch(keys, 3), atol=2e-5)


@pytest.mark.parametrize("keys", [{"type": "adamw"}, {"type": "sgd", "momentum": 0.8, "nesterov": True}])
def test_a_server_takes_the_mean_change_as_its_gradient(keys):
    found = model_of(SERVED, {"type": "fedavg", "step": 1, "server": keys | {"step": STEP}})
    np.testing.assert_allclose(found, with_torch(keys), atol=1e-12)
