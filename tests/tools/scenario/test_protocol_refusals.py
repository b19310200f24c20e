"""What docs/explanation/protocols.md refuses, and what privacy covers."""

import pytest
from protocol_scenarios import close, on_rows, one, power_of_choice, refusal, scenario, served, tree

RING = scenario({"type": "ring", "nodes": 6}, {"type": "dsgd"}, 3)
ERRORS = {
    "cycle": (tree({"parents": [6, 6, 6, 8, 8, 8, 7, 6]}, 1), {}, ["parents", "cycle"]),
    "wait_for above the clients": (served(1, wait_for=7), {}, ["wait_for", "6"]),
    "wait_for above those asked": (served(1, wait_for=3, clients_per_round=2), {}, ["wait_for", "2"]),
    "wait_for in a tree": (tree({"children": [2, 3]}, 1, wait_for=4), {}, ["wait_for", "3"]),
    "a center for a relay": (RING, {"network.relays": [2]}, ["centers", "5", "relay"]),
    "a relay that is no node": (RING, {"network.relays": [6]}, ["relays[0]", "from 0 to 5"]),
    "relays in an average": (
        RING | {"problem": {"type": "average", "dimension": 2}, "algorithm": "consensus"},
        {"network.relays": [2]},
        ["relays", "change the target mean"],
    ),
    "too few candidates": (served(1, clients_per_round=3, selection=power_of_choice(2)), {}, ["candidates", "3"]),
    "wait_for over the air": (
        served(1, wait_for=2),
        {"network.medium": {"type": "over_the_air", "slot": "1us", "snr_db": 20}},
        ["wait_for"],
    ),
}


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_names_its_cause(name):
    study, changes, words = ERRORS[name]
    message = refusal(study, changes)
    assert all(word in message for word in words), message


PRIVACY = {"clip": 1, "multiplier": 2}
BY_NODE = PRIVACY | {"unit": "node", "observer": "models"}
NOT_PRIVATE = {
    "shared rows": (on_rows(served(3, privacy=PRIVACY), partition={"type": "replicated", "copies": 2}), "row"),
    "relays": (
        on_rows(scenario(RING["network"]["topology"], {"type": "dsgd", "privacy": PRIVACY}, 3, relays=[2])),
        "relay",
    ),
    "losses": (on_rows(served(3, privacy=PRIVACY, clients_per_round=2, selection=power_of_choice(4))), "loss"),
    "selection": (on_rows(served(3, privacy=BY_NODE, clients_per_round=2, selection="round_robin")), "selection"),
    "wait_for": (on_rows(served(3, privacy=BY_NODE, wait_for=2)), "wait_for"),
    "on_late": (on_rows(served(3, privacy=BY_NODE, deadline="1s", on_late="next")), "on_late"),
}


@pytest.mark.parametrize("name", NOT_PRIVATE)
def test_privacy_is_refused_where_its_proof_fails(name):
    study, cause = NOT_PRIVATE[name]
    assert cause in refusal(study)
    one(study | {"algorithm": {key: value for key, value in study["algorithm"].items() if key != "privacy"}})


@pytest.mark.parametrize("keys", [{"wait_for": 2}, {"wait_for": 2, "on_late": "next"}, {"selection": "round_robin"}])
def test_waiting_and_selecting_leave_the_epsilon_of_a_sample_as_it_is(keys):
    plain, changed = (one(on_rows(served(4, privacy=PRIVACY, **each), batch=3)).metrics for each in ({}, keys))
    assert changed["epsilon"] == plain["epsilon"] > 0


def test_privacy_in_a_tree_charges_every_edge_round():
    in_tree = one(on_rows(tree({"children": [2, 3]}, 2, privacy=PRIVACY), batch=3)).metrics
    flat = one(on_rows(served(2 * 3, privacy=PRIVACY, local_steps=2), batch=3)).metrics
    assert in_tree["epsilon"] == close(flat["epsilon"])
