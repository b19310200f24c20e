"""The cost of nodes that move, and of files of contacts."""

import json
import math

import numpy as np
from table import compare_steps, limit
from timing import TRIES, Scenario, Simulator, measure

SQUARE_METRES_PER_NODE = 16_000  # with a range of 50 m, a node has 0.5 to 0.7 neighbours


def side_for(nodes: int) -> float:
    return math.sqrt(nodes * SQUARE_METRES_PER_NODE)


def moving_flood(nodes: int) -> Scenario:
    motion = {"type": "random_waypoint", "area": side_for(nodes), "speed": [5, 15]}
    topology = {"type": "moving", "nodes": nodes, "range": 50, "motion": motion}
    link = {"latency": "1ms", "bandwidth": "1Mbit/s"}
    return {"network": {"topology": topology, "link": link}, "algorithm": {"type": "flooding", "bits": 1000}}


def moving(hearsay: Simulator, scale: int) -> None:
    # A run of two nodes is the program's start, which the peer does not count either.
    start = hearsay.run(moving_flood(2)).seconds
    nodes = 1000 * scale
    whole = hearsay.run(moving_flood(nodes) | {"repeats": 10})
    own = (whole.seconds - start) / sum(run["metrics"]["seconds"] for run in json.loads(whole.output)["runs"])
    for method, peer_name in (("channel", "ns-3, by beacons"), ("grid", "ns-3, with a grid polled at 10 Hz")):
        outputs = [measure("build/ns3_mobility", method, nodes, side_for(nodes)).output.split() for _ in range(TRIES)]
        peer = min(float(spent) / float(simulated) for spent, simulated in outputs)
        compare_steps(f"A simulated second of flooding among {nodes:,} moving nodes", own, peer_name, peer, 10)

    rounds = {
        "problem": {"type": "average", "dimension": 10},
        "algorithm": {"type": "consensus", "period": "1s", "on_missing": "keep_own"},
        "stop": {"rounds": 1000},
    }
    # The flood outlasts these runs. The small network runs ten times, so that the program's start matters little.
    for name, changes in (("flooding", {"stop": {"time": "300s"}}), ("consensus", rounds)):
        small = hearsay.run(moving_flood(nodes) | changes | {"repeats": 10}).seconds - start
        large = hearsay.run(moving_flood(10 * nodes) | changes).seconds - start
        limit(f"Time of {name} among {10 * nodes:,} moving nodes, over {nodes:,}", 10 * large / small, 13, "×")


def contact_file(hearsay: Simulator, scale: int) -> None:
    def load(contacts: int) -> tuple[float, float]:
        random = np.random.default_rng(1)
        starts = random.integers(0, 10**7, contacts)
        ends = starts + random.integers(1, 100, contacts)
        path = hearsay.folder / "contacts.txt"
        np.savetxt(path, np.column_stack([starts, ends, *random.integers(0, 2000, (2, contacts))]), fmt="%d")
        topology = {"type": "contacts", "path": str(path)}
        cost = hearsay.run({"network": {"topology": topology}, "algorithm": "flooding", "stop": {"events": 1}})
        return cost.seconds, cost.peak_bytes

    contacts = 10**6 * scale
    empty, tenth, whole = (np.array(load(count)) for count in (100, contacts // 10, contacts))
    limit(
        f"Loading {contacts:,} unsorted contacts, over a tenth of them", ((whole - empty) / (tenth - empty))[0], 12, "×"
    )
    limit("Peak memory of a contact", (whole - empty)[1] / contacts, 100, "B")
