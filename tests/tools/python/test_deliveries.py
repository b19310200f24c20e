from collections import deque

import pytest

import hearsay

ERASURES = {
    "network": {"channel": {"type": "erasure_broadcast", "erasure": [0.5, 0.5]}},
    "problem": {"type": "caching", "files": 2, "file_size": "4kB", "placement": {"type": "central", "cache": 0}},
}


def one(algorithm, changes=None, **options):
    return hearsay.run(ERASURES | {"algorithm": algorithm}, set=changes, **options).runs[0]


def missing(demands, caches, user):
    holders = caches.holders[demands[user]]
    return deque((demands[user], symbol) for symbol in range(len(holders)) if user not in holders[symbol])


@hearsay.delivery
class Overhearing:
    """For two users: what only the other has heard is sent again in an XOR."""

    def __init__(self, demands, caches):
        self.caches = caches
        self.fresh = [missing(demands, caches, user) for user in range(2)]
        self.overheard = [deque(), deque()]

    def send(self):
        for queue in self.fresh:
            if queue:
                return [queue[0]]
        return [queue[0] for queue in self.overheard if queue] or None

    def on_feedback(self, xor, heard):
        for user, queue in enumerate(self.fresh):
            if queue:
                symbol = queue.popleft() if heard else None
                if heard == {1 - user}:
                    self.overheard[user].append(symbol)
                return
        for user in heard:
            if self.overheard[user]:
                self.overheard[user].popleft()


@hearsay.delivery
class Listed:
    def __init__(self, demands, caches, plan: str):
        symbols = [*missing(demands, caches, 0), *missing(demands, caches, 1)]
        self.plan = plan
        self.xors = {
            "chain": [*map(list, zip(symbols, symbols[1:], strict=False)), symbols[-1:]],
            "once": [[symbol] for symbol in symbols],
            "short": [[symbol] for symbol in symbols[:-3]],
            "stuck": [symbols[:2]],
            "twice": [symbols[:1] * 2],
            "beyond": [[(0, 4000)]],
            "undemanded": [[(7, 0)]],
            "flat": [[0, 1]],
        }[plan][::-1]

    def send(self):
        if self.plan == "stuck":
            return self.xors[0]
        return self.xors.pop() if self.xors else None


def test_a_delivery_with_feedback_reaches_the_capacity():
    run = one("Overhearing", {"problem.file_size": "20kB"})
    assert run.metrics["decoded"] == 2
    assert run.metrics["rate"] == pytest.approx(1 / (1 / 0.5 + 1 / 0.75), rel=0.015)


def test_a_delivery_replays_and_goes_on_from_a_checkpoint(tmp_path):
    whole = one("Overhearing", {"stop.channel_uses": 10**5}, trace=True)
    assert hearsay.replay(whole.trace)[0]["decoded"] == 1
    assert one("Overhearing", {"stop.channel_uses": 9000}, out=tmp_path, checkpoint=True).metrics["failed"] == 1
    assert one("Overhearing", {"stop.channel_uses": 10**5}, out=tmp_path, resume=True).fingerprint == whole.fingerprint


def test_users_solve_for_their_files_on_several_levels():
    clean = {"network.channel": {"type": "fading_broadcast", "ccdf": [[1, 1, 1], [1, 1, 1]]}}
    run = one({"type": "Listed", "plan": "chain"}, clean)
    assert (run.metrics["decoded"], run.metrics["channel_uses"]) == (2, 2667)


def test_a_user_decodes_only_what_it_has_heard():
    metrics = one({"type": "Listed", "plan": "once"}).metrics
    assert (metrics["decoded"], metrics["progress"]) == (0, pytest.approx(0.5, abs=0.02))


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        ("short", "user 1 cannot decode 3 symbols of file 1, the first of which is symbol 3997: the delivery ended"),
        ("stuck", "gave no user new information"),
        ("twice", "would cancel itself"),
        ("beyond", "file 0 has no symbol 4000"),
        ("undemanded", "no user demands file 7"),
        ("flat", "a list of .file, symbol."),
    ],
)
def test_a_delivery_that_cannot_decode_is_refused(plan, complaint):
    with pytest.raises(Exception, match=complaint):
        one({"type": "Listed", "plan": plan}, {"network.channel.erasure": [0, 0]})


@hearsay.channel
def in_turn(use, random, state, users: int = 2):
    state["turn"] = (state.get("turn", 0) + 1) % 2
    return [user == state["turn"] for user in range(users)]


def test_a_channel_keeps_its_state(tmp_path):
    channel = {"network.channel": {"type": "in_turn", "ccdf": [[0.5], [0.5]]}}
    run = one("feedback_delivery", channel | {"stop.channel_uses": 10**5})
    # Each symbol is heard at once by one of the two. The half that the wrong one hears is sent again in pairs.
    assert (run.metrics["decoded"], run.metrics["channel_uses"]) == (2, pytest.approx(8000 + 4000, abs=3))
    one("feedback_delivery", channel | {"stop.channel_uses": 777}, out=tmp_path, checkpoint=True)
    longer = one("feedback_delivery", channel | {"stop.channel_uses": 10**5}, out=tmp_path, resume=True)
    assert longer.fingerprint == run.fingerprint

    assert any(
        "does not cover network.channel=in_turn" in note for note in one("coded_delivery", channel).analysis["notes"]
    )
    with pytest.raises(ValueError, match="for each of the 2 users"):
        one("coded_delivery", channel | {"network.channel.users": 3})


@hearsay.placement
def neighbours(users, files, reach: int = 1):
    for packet in range(users):
        yield {(packet + step) % users for step in range(abs(reach))} | ({users} if reach < 0 else set())


def test_a_placement_serves_every_delivery():
    four = {"problem.files": 4, "problem.placement": "neighbours"}
    link = {"network.channel": {"type": "shared_link", "users": 4}}
    assert one({"type": "xor_delivery", "scheme": "groups"}, four | link).metrics["load"] == 1.5
    peers = {"network": {"topology": {"type": "complete", "nodes": 4}}, "problem.placement.reach": 2}
    assert one("device_delivery", four | peers).metrics["decoded"] == 4
    with pytest.raises(ValueError, match="users are numbered 0 to 3"):
        one("coded_delivery", four | link | {"problem.placement.reach": -1})


@hearsay.channel
def leaves(use):
    return [1, use < 100]


@pytest.mark.parametrize("algorithm", ["feedback_delivery", "coded_delivery", "Overhearing"])
def test_a_channel_that_falls_silent_ends_the_run(algorithm):
    run = one(algorithm, {"network.channel": {"type": "leaves", "ccdf": [[1], [1]]}, "problem.file_size": "200B"})
    assert run.metrics["failed"] == 1
    assert any("far more channel uses" in note for note in run.analysis["notes"])
