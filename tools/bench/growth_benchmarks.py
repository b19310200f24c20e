"""How time and memory grow with the size of a job."""

import json
import re
import subprocess
from collections.abc import Callable

from table import limit
from timing import Scenario, Simulator
from workloads import FASHION


def ring(nodes: int, dimension: int, rounds: int, **more: object) -> Scenario:
    return {
        "precision": "float64",
        "network": {"topology": {"type": "ring", "nodes": nodes}},
        "problem": {"type": "quadratic", "dimension": dimension},
        "algorithm": {"type": "dsgd", "step": 0.05},
        "stop": {"rounds": rounds},
    } | more


def growth(hearsay: Simulator, scale: int) -> None:
    def tenfold(work: str, scenario: Callable[[int], Scenario], *options: str) -> float:
        """Returns the memory that the larger run adds."""
        small, large = (hearsay.run(scenario(size * scale), *options) for size in (1, 10))
        limit(f"Time for ten times {work}", large.seconds / small.seconds, 13, "×")
        return large.peak_bytes - small.peak_bytes

    slow = ("--set", 'network.node.stragglers={"fraction": 0.1, "slowdown": 10}', "--set", "algorithm.deadline=2ms")
    tenfold("the rounds, with stragglers under a deadline", lambda size: ring(100, 4, 3000 * size), *slow)
    tenfold("the recorded states", lambda size: ring(100, 15_000 * size, 1, record={"states": True}))
    added = tenfold("the recorded points", lambda size: ring(4, 4, 100_000 * size // scale, record={"every": 1}))
    limit("Memory of a recorded point", added / 900_000, 200, "B")


def recording(hearsay: Simulator, scale: int) -> None:
    plain = FASHION | {"stop": {"rounds": 2000 * scale}}
    measured, unmeasured = (hearsay.run(run, threads=2, tries=5).seconds for run in (plain | {"record": {}}, plain))
    limit("A run with the default metrics over one with none, on two threads", measured / unmeasured, 1.3, "×")
    measured, unmeasured = (hearsay.run(run).seconds for run in (plain | {"record": {}}, plain))
    limit("The same on one thread", measured / unmeasured, 2, "×")
    on_bits = plain | {"stop": {"rounds": 2000 * scale, "metric": "bits", "above": 1e30, "every": 1}}
    limit("A run that tests its bits in every round, likewise", hearsay.run(on_bits).seconds / unmeasured, 1.2, "×")


def scripted_faults(hearsay: Simulator, scale: int) -> None:
    def with_an_outage_of_each_link(nodes: int) -> Scenario:
        faults = [
            {"type": "outage", "links": [[at, (at + 1) % nodes]], "start": f"{at % 50}ms", "end": f"{at % 50 + 3}ms"}
            for at in range(nodes)
        ]
        return {
            "precision": "float64",
            "network": {"topology": {"type": "ring", "nodes": nodes}, "faults": faults},
            "problem": {"type": "average", "dimension": 1},
            "algorithm": "consensus",
        }

    small, large = (hearsay.seconds_per_round(with_an_outage_of_each_link(size * scale), 1000) for size in (500, 5000))
    limit("Time for ten times the nodes and their scripted faults", large / small, 13, "×")


def shared_routes(hearsay: Simulator, scale: int) -> None:
    def behind_twenty_routers(clients: int) -> Scenario:
        medium = {"type": "routed", "underlay": {"type": "ring", "nodes": 20}, "hosts": "in_turn"}
        return {
            "precision": "float64",
            "network": {
                "topology": {"type": "server", "clients": clients},
                "medium": medium | {"link": {"bandwidth": "1Gbit/s", "latency": "1ms"}},
                "node": {"compute": {"type": "exponential", "mean": "10ms"}},
            },
            "problem": {"type": "quadratic", "dimension": 1000},
            "algorithm": {"type": "fedavg", "step": 0.1},
        }

    small, large = (hearsay.seconds_per_round(behind_twenty_routers(size * scale), 30) for size in (1000, 10_000))
    limit("Time for ten times the clients on a routed network", large / small, 20, "×")


def estimated_bytes(hearsay: Simulator, scenario: Scenario) -> float:
    """The estimate in the error message that rejects the scenario when memory is short."""
    file = hearsay.folder / "too-large.json"
    file.write_text(json.dumps(scenario))
    command = ["prlimit", f"--as={300 << 20}", *map(str, hearsay.program), str(file), "--out", str(hearsay.out)]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    return 1e9 * float(re.findall(r"([\d.]+) GB", refusal)[0])


def memory(hearsay: Simulator, scale: int) -> None:
    straggler = 'network.overrides=[{"nodes": [0], "node": {"compute": "100ms"}}]'
    straggling = ("--set", straggler, "--set", "algorithm.deadline=2ms")
    short, long = (hearsay.run(ring(8, 20_000, rounds * scale), *straggling, tries=1) for rounds in (300, 3000))
    limit("Memory for ten times the rounds, with a straggler", long.peak_bytes / short.peak_bytes, 1.1, "×")

    rows = hearsay.folder / "wide.libsvm"
    rows.write_text("".join(f"{row % 2} {1 + row}:1 {500_000 * scale}:1\n" for row in range(100)))
    problem = {"type": "logistic", "data": {"type": "libsvm", "path": str(rows)}}
    wide = ring(100, 1, 4, precision="float32", problem=problem)
    plain, saved = (hearsay.run(wide, *options, tries=1).peak_bytes for options in ((), ("--checkpoint",)))
    limit("Peak memory with a checkpoint, over that without", saved / plain, 1.1, "×")

    server = {"network": {"topology": {"type": "server", "clients": 100}}}
    for network, algorithm in (
        ({}, {"type": "dsgd"}),
        ({}, {"type": "gradient_tracking"}),
        ({}, {"type": "extra"}),
        ({}, {"type": "admm", "penalty": 1}),
        ({}, {"type": "beer", "gamma": 0.3}),
        (server, {"type": "fedavg"}),
        (server, {"type": "scaffold"}),
    ):
        scenario = wide | network | {"algorithm": {"step": 0.05, **algorithm}}
        peak = hearsay.run(scenario, tries=1).peak_bytes
        estimate = estimated_bytes(hearsay, scenario)
        limit(f"Peak memory of {algorithm['type']}, over its estimate", peak / estimate, 1.2, "×")
