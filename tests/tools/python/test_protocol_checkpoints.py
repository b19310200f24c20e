"""Checkpoints and replay of an author's protocols."""

import numpy as np
import pytest
from authored_protocols import SERVER, TREE, close, learning, one, ring, selecting

import hearsay

JITTER = {"link": {"latency": {"type": "exponential", "mean": "3ms"}}}
RESUMABLE = {
    "selection": selecting("longest_unasked"),
    "losses": selecting("ranked_by_loss"),
    "late": learning(SERVER | JITTER, {"type": "plain_server", "wait_for": 2, "on_late": "next"}),
    "is_enough": learning(SERVER | JITTER, "half_of_the_shares"),
    "tree": learning(TREE | JITTER, {"type": "authors_tiers", "edge_rounds": 2, "wait_for": 1}),
    "published": learning(ring() | JITTER, "averaged_dsgd"),
    "logged": learning(ring() | JITTER, "logged_rows"),
    "asynchronous server": learning(SERVER | JITTER, "authors_async_sgd"),
    "shared token": learning(ring() | JITTER, {"type": "shared_token", "style": "compute"}),
    "token": learning(ring() | JITTER, {"type": "shuttling_token", "style": "timer"}),
}


@pytest.mark.parametrize("name", RESUMABLE)
def test_a_continued_run_and_a_replay_repeat_the_whole_run(name, tmp_path):
    whole = one(RESUMABLE[name], {"stop.rounds": 11}, trace=True)
    assert len(hearsay.replay(whole.trace)) >= 4  # a difference raises Mismatch
    one(RESUMABLE[name], {"stop.rounds": 6}, out=tmp_path, checkpoint=True)
    continued = one(RESUMABLE[name], {"stop.rounds": 11}, out=tmp_path, resume=True)
    assert continued.fingerprint == whole.fingerprint
    np.testing.assert_equal(continued.metrics, whole.metrics)


def test_a_protocol_continues_with_its_timers_and_finished_nodes(tmp_path):
    study = {"network": ring(), "algorithm": {"type": "ticks_until_done", "call": "finish"}}
    assert one(study, {"stop.time": "2.5s"}, out=tmp_path, checkpoint=True).metrics["ticks"] == 7
    metrics = one(study, {"stop.time": "9s"}, out=tmp_path, resume=True).metrics
    assert (metrics["ticks"], metrics["seconds"]) == (10, close(4.03))
