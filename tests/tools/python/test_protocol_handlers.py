"""Protocols without a model, as their author writes them."""

import pytest
from authored_protocols import Scaler, close, protocol, ring

import hearsay


@pytest.mark.parametrize(("skips_sender", "messages"), [(False, 18), (True, 10)])
def test_a_protocol_broadcasts_logs_and_finishes(skips_sender, messages):
    metrics = protocol({"type": "hop_count", "skips_sender": skips_sender}, 9)
    assert [metrics[name] for name in ("distance", "total", "nearest", "average")] == close([5, 29, 1, 29 / 9])
    assert (metrics["messages"], metrics["bits"], metrics["broadcast_bits"]) == (messages, messages * 197, 9 * 197)
    assert metrics["seconds"] == close(0.04)
    assert "loss" not in metrics


@hearsay.algorithm("cancels_a_timer", logs={"tags": "sum"})
class CancelsATimer(hearsay.Protocol):
    def on_start(self, turn):
        self.tags = 0
        self.timers = [turn.set_timer(seconds, tag) for seconds, tag in [(1, 1), (2, 10), (3, 100), (50, 1000)]]
        turn.cancel(self.timers[3])

    def on_timer(self, turn, tag):
        self.tags += tag
        turn.log("tags", self.tags)
        turn.cancel(self.timers[1])


def test_a_cancelled_timer_neither_fires_nor_prolongs_the_run():
    metrics = protocol("cancels_a_timer")
    assert (metrics["tags"], metrics["seconds"]) == (4 * 101, 3)


@pytest.mark.parametrize(
    ("call", "ticks", "seconds"), [("finish", 10, 4.03), ("mark_done", 16, 4.03), ("end_run", 1, 1)]
)
def test_the_three_ways_to_end(call, ticks, seconds):
    metrics = protocol({"type": "ticks_until_done", "call": call})
    assert (metrics["ticks"], metrics["seconds"]) == (ticks, close(seconds))


@hearsay.algorithm("awaits_a_reply")
class AwaitsAReply(hearsay.Protocol):
    returns_none: bool = False

    def on_start(self, turn):
        self.is_waiting = self.node == 2
        if self.is_waiting:
            turn.send_bits(1)
            turn.post(1, 0)

    def on_message(self, turn, sender, kind):
        self.is_waiting = False
        if kind == 0:
            turn.send_bits(1)
            turn.post(sender, 1)

    def waits_for(self):
        if self.is_waiting:
            return "a reply from node one"
        return None if self.returns_none else ""


def test_a_node_that_waits_for_none_is_not_waiting():
    assert protocol({"type": "awaits_a_reply", "returns_none": True})["seconds"] == close(0.02)


def test_a_run_has_stalled_only_if_a_node_still_waits():
    assert protocol("awaits_a_reply")["seconds"] == close(0.02)
    cut = ring() | {"faults": [{"type": "outage", "links": [[1, 2]], "one_way": True}]}
    results = hearsay.run({"network": cut, "algorithm": "awaits_a_reply"}, threads=1)
    assert results.runs[0].status == "stalled"
    assert "a reply from node one" in str(results.summary)


@hearsay.algorithm("polls_by_role", roles=[Scaler])
class PollsByRole(hearsay.Protocol):
    def role(self):
        return PollsByRole if self.node == 0 else Scaler

    def on_start(self, turn):
        self.total = 0
        turn.send_bits(1)
        turn.broadcast()

    def on_message(self, turn, sender, kind):
        self.total += turn.scalar()
        turn.log("polled", self.total)


def test_roles_give_nodes_classes_and_parameters_of_their_own():
    metrics = protocol({"type": "polls_by_role", "factor": 7}, 6)
    assert (metrics["polled"], metrics["messages"]) == (7 * (1 + 5), 4)
