"""Optimizers, all-reduce, proximal steps and compressors with state, as an author uses them in Python."""

import numpy as np
import pytest

import hearsay

rng = np.random.default_rng(0)
FEATURES = rng.normal(size=(90, 5))
SCENARIO = {
    "precision": "float64",
    "network": {"topology": {"type": "ring", "nodes": 3}, "link": {"latency": "1ms", "bandwidth": "1Mbit/s"}},
    "problem": {"type": "softmax", "data": (FEATURES, FEATURES[:, :3].argmax(1)), "batch": 5, "shares": [1, 2, 3]},
    "algorithm": {"type": "all_reduce_sgd", "step": 0.1},
    "stop": {"rounds": 12},
    "record": {"states": True},
}


def one(changes=None, **options):
    return hearsay.run(SCENARIO, set=changes, **options).runs[0]


@hearsay.algorithm("my_all_reduce")
class MyAllReduce(hearsay.Peer):
    step: hearsay.Schedule
    optimizer: hearsay.Optimizer
    compressor: hearsay.Compressor
    error = 0

    def send(self, round):
        wanted = self.error + round.share * round.gradient(self.x)
        self.error = wanted - round.all_reduce(wanted, self.compressor)

    def update(self, round):
        self.x = round.descend(self.optimizer, self.x, round.reduced(), round.at(self.step))


@hearsay.optimizer
def heavy_ball(x, gradient, step, state, momentum: float = 0.5):
    state["v"] = momentum * state.get("v", 0) + gradient
    return x - step * state["v"]


@hearsay.compressor(contractive=True, tensors=True, state=True)
def one_row_in_turn(x, random, tensors, state):
    (weight,) = tensors
    row = state["row"] = (state.get("row", -1) + 1) % weight.shape[0]
    decoded = np.zeros_like(x)
    weight.of(decoded)[row] = weight.of(x)[row]
    return decoded, 1000 * (row + 1)


@pytest.mark.parametrize("compressor", ["none", {"type": "power_sgd", "rank": 1}])
def test_an_author_can_rebuild_all_reduce_sgd(compressor):
    changes = {"algorithm.optimizer": "adamw", "algorithm.compressor": compressor}
    assert one(changes | {"algorithm.type": "my_all_reduce"}).fingerprint == one(changes).fingerprint


@pytest.mark.parametrize("keeps", [True, False])
def test_an_optimizer_in_python_equals_the_built_in_one(keeps):
    own, built_in = (
        one(
            {
                "algorithm": {
                    "type": "diffusion",
                    "step": 0.1,
                    "local_steps": 2,
                    "optimizer": keys | {"keep_state": keeps},
                }
            }
        )
        for keys in ({"type": "heavy_ball"}, {"type": "sgd", "momentum": 0.5})
    )
    np.testing.assert_allclose(own.metrics["states"], built_in.metrics["states"], atol=1e-14)


@pytest.mark.parametrize("compressor", ["one_row_in_turn", {"type": "layerwise", "compressor": "one_row_in_turn"}])
def test_each_sender_has_its_own_state(compressor):
    run = one({"algorithm.compressor": compressor, "stop.rounds": 4})
    assert run.metrics["bits"] == 3 * 2 * 1000 * (1 + 2 + 3 + 1)


def test_each_part_and_each_addressee_has_its_own_state():
    @hearsay.algorithm("two_parts_each")
    class TwoPartsEach(hearsay.Peer):
        compressor: hearsay.Compressor

        def send(self, round):
            for neighbour in round.neighbours * 2:
                round.to(neighbour).send(self.x, self.compressor)

        def update(self, round):
            pass

    run = one({"algorithm": {"type": "two_parts_each", "compressor": "one_row_in_turn"}, "stop.rounds": 2})
    assert run.metrics["bits"] == 3 * 2 * 2 * 1000 * (1 + 2)


def test_the_states_are_in_checkpoints(tmp_path):
    changes = {"algorithm.compressor": "one_row_in_turn", "algorithm.optimizer": "heavy_ball"}
    one(changes | {"stop.rounds": 5}, checkpoint=True, out=tmp_path)
    assert one(changes, resume=True, out=tmp_path).fingerprint == one(changes).fingerprint


def test_a_longer_cosine_does_not_go_on_from_a_shorter_one(tmp_path):
    changes = {"algorithm.step": {"type": "cosine", "peak": 0.5}}
    one(changes | {"stop.rounds": 5}, checkpoint=True, out=tmp_path)
    assert one(changes, resume=True, force=True, out=tmp_path).fingerprint == one(changes).fingerprint


def test_each_tensor_gets_draws_of_its_own():
    draws = []

    @hearsay.compressor
    def drawing(x, random):
        draws.append(random.uniform())
        return x, 1

    changes = {"problem.type": "neural_net", "problem.layers": "mlp", "stop.rounds": 1}
    one(changes | {"algorithm.compressor": {"type": "layerwise", "compressor": "drawing"}}, threads=1)
    assert len(set(draws)) == len(draws) > 3


def test_an_author_gets_the_smooth_gradient_and_the_proximal_step():
    @hearsay.algorithm("ista")
    class Ista(hearsay.Peer):
        def send(self, round):
            round.all_reduce(round.share * round.gradient(self.x))

        def update(self, round):
            self.x = round.proximal_step(self.x - 0.5 * round.reduced(), 0.5)

    @hearsay.objective("pulled", start=[0, 0])
    def pulled(x, node, seed):
        offset = x - [3 * node, 0.1]
        return offset @ offset / 2, offset

    problem = {"type": "pulled", "regularizer": {"type": "l1", "scale": 1}}
    run = one({"algorithm": "ista", "problem": problem, "stop.rounds": 60})
    assert list(run.metrics["model"]) == [pytest.approx(2), 0]
    assert run.metrics["gradient_norm"] < 1e-12
    assert run.metrics["loss"] == pytest.approx((4 + 1 + 16) / 6 + 0.005 + 2)


def test_a_simulated_size_is_in_the_csv_and_does_not_scale_a_number():
    @hearsay.algorithm("count_nodes")
    class CountNodes(hearsay.Peer):
        def send(self, round):
            round.all_reduce(1.0)

        def update(self, round):
            assert round.reduced() == 3

    results = hearsay.run(SCENARIO, set={"algorithm": "count_nodes", "problem.simulated_dimension": 1e9})
    assert results.runs[0].metrics["bits"] == 12 * 4 * 64
    assert set(results.metrics["simulated_dimension"]) == {1e9}


def test_mixing_an_all_reduce_with_a_message_is_refused():
    @hearsay.algorithm("both")
    class Both(MyAllReduce):
        def send(self, round):
            round.send(self.x)
            round.all_reduce(self.x)

    with pytest.raises(hearsay.InputError, match="a whole exchange"):
        one({"algorithm.type": "both"})


def test_post_processing_changes_no_epsilon():
    privacy = {"algorithm.privacy": {"clip": 1, "multiplier": 2}}
    plain = one(privacy | {"algorithm.type": "dsgd"}).metrics["epsilon"]
    extras = {"algorithm.optimizer": "adamw", "algorithm.compressor": {"type": "power_sgd", "rank": 1}}
    extras |= {"problem.simulated_dimension": 10**9, "problem.regularizer": {"type": "l1", "scale": 0.1}}
    assert one(privacy | extras).metrics["epsilon"] == plain
