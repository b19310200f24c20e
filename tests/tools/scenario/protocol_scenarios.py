"""Scenarios and NumPy calculations for the tests of the keys in docs/explanation/protocols.md."""

import numpy as np
import pytest

import hearsay

RNG = np.random.default_rng(5)
CENTERS = RNG.normal(size=(6, 2))
SHARES = np.array([1, 2, 3, 4, 5, 9]) / 24
FEATURES = RNG.normal(size=(42, 3))
LABELS = (FEATURES @ RNG.normal(size=(3, 3)) + RNG.normal(size=(42, 3))).argmax(1)
STEP = 0.25


def one(scenario, changes=None, **options):
    run = hearsay.run(scenario, set=changes, threads=1, **options).runs[0]
    assert run.status == "ok"
    return run


def refusal(scenario, changes=None):
    with pytest.raises(hearsay.InputError) as caught:
        hearsay.run(scenario, set=changes, threads=1)
    return str(caught.value)


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def scenario(topology, algorithm, rounds, nodes=6, compute_ms=(), **network):
    """A quadratic whose gradient at node i is x − CENTERS[i]."""
    overrides = [{"nodes": [i], "node": {"compute": f"{ms}ms"}} for i, ms in enumerate(compute_ms)]
    problem = {"type": "quadratic", "centers": CENTERS[:nodes].tolist(), "shares": SHARES[:nodes].tolist(), "start": 0}
    return {
        "precision": "float64",
        "network": {"topology": topology, "overrides": overrides} | network,
        "problem": problem,
        "algorithm": {"step": STEP} | algorithm,
        "stop": {"rounds": rounds},
        "record": {"states": True},
    }


def served(rounds, nodes=6, compute_ms=(), network=None, **algorithm):
    topology = {"type": "server", "clients": nodes}
    return scenario(topology, {"type": "fedavg"} | algorithm, rounds, nodes, compute_ms, **(network or {}))


def tree(shape, rounds, compute_ms=(), network=None, **algorithm):
    algorithm = {"type": "hierarchical_fedavg", "local_steps": 2, "edge_rounds": 3} | algorithm
    return scenario({"type": "tiers"} | shape, algorithm, rounds, 6, compute_ms, **(network or {}))


def on_rows(base, **problem):
    return base | {"problem": {"type": "softmax", "data": (FEATURES, LABELS), "partition": "contiguous"} | problem}


def fedavg(clients_by_round):
    x = np.zeros(2)
    for clients in map(list, clients_by_round):
        x = x + STEP * np.average(CENTERS[clients] - x, axis=0, weights=SHARES[clients])
    return x


def power_of_choice(candidates):
    return {"type": "power_of_choice", "candidates": candidates}
