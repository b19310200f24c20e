"""An author's mistakes are named."""

import numpy as np
import pytest
from authored_protocols import (
    SERVER,
    TREE,
    HopCount,
    PlainServer,
    Responder,
    Scaler,
    Stepper,
    failure,
    learning,
    on_rows,
    ring,
    selecting,
)

import hearsay


@hearsay.algorithm("makes_a_mistake")
class MakesAMistake(hearsay.Protocol):
    mistake: str

    def on_start(self, turn):
        {
            "stranger": lambda: turn.post(2),
            "gradient": lambda: turn.gradient(np.zeros(2)),
            "unlisted log": lambda: turn.log(self.mistake.replace(" ", "_"), 1),
            "negative bits": lambda: turn.send_bits(-1),
            "negative timer": lambda: turn.set_timer(-1, 0),
        }[self.mistake]()


@pytest.mark.parametrize(
    ("mistake", "word"),
    [
        ("stranger", "neighbour"),
        ("gradient", "gradient"),
        ("unlisted log", "logs"),
        ("negative bits", "bits"),
        ("negative timer", "timer"),
    ],
)
def test_a_mistake_in_a_handler_is_named_with_its_node(mistake, word):
    message = failure({"network": ring(), "algorithm": {"type": "makes_a_mistake", "mistake": mistake}})
    assert word in message and "node 0" in message


@hearsay.selection
def chooses_badly(choice, case: int = 0):
    return [[1, 1], [4], 0.5][case]


@hearsay.algorithm("publishes_too_much")
class PublishesTooMuch(hearsay.Peer):
    def update(self, round):
        round.publish(np.zeros(3))


@hearsay.algorithm("forgets_a_role", roles=[Scaler])
class ForgetsARole(hearsay.Protocol):
    def role(self):
        return Responder


PRIVATE = {"privacy": {"clip": 1, "multiplier": 1}}
MISTAKES = {
    "chosen twice": (selecting({"type": "chooses_badly", "case": 0}), "client 1 is chosen twice"),
    "no such client": (selecting({"type": "chooses_badly", "case": 1}), "client 4"),
    "no list": (selecting({"type": "chooses_badly", "case": 2}), "must return a list"),
    "wrong length": (learning(ring(), "publishes_too_much", rounds=2), "must have 2 values, but has 3"),
    "unlisted role": ({"network": ring(), "algorithm": "forgets_a_role"}, "roles"),
    "a problem for a protocol": (learning(ring(), "hop_count", rounds=2), "problem"),
    "no problem for a peer": ({"network": ring(), "algorithm": "logged_dsgd", "stop": {"rounds": 2}}, "problem"),
    "no edge class": (learning(TREE, "plain_server", rounds=2), "intermediate nodes"),
    "private end_run": (on_rows(learning(SERVER, {"type": "plain_server", "ends_at": 1} | PRIVATE, rounds=3)), "priva"),
    "private callback": (
        on_rows(learning(SERVER, {"type": "fedavg", "step": 1} | PRIVATE, rounds=3))
        | {"record": {"callback": "stops_at_round"}},
        "callback",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_in_a_study_is_named(name):
    study, words = MISTAKES[name]
    assert words in failure(study)


def test_a_mistake_in_a_definition_is_named():
    with pytest.raises(TypeError, match=r"define role\(self\)"):
        hearsay.algorithm("no_role_method", roles=[Scaler])(HopCount)
    with pytest.raises(TypeError, match="EdgeServer"):
        hearsay.algorithm("wrong_edge", client=Stepper, edge=Stepper)(PlainServer)
    with pytest.raises(ValueError, match="median"):
        hearsay.algorithm("wrong_rule", logs={"distance": "median"})(HopCount)
