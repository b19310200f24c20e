"""Measures commands and functions. Every result is the best of a few tries."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TRIES = 3
Scenario = dict[str, Any]


@dataclass
class Cost:
    seconds: float
    peak_bytes: float
    output: str


def measure(*command: object) -> Cost:
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)], capture_output=True, text=True)
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return Cost(time.perf_counter() - start, 1024 * float(done.stderr.split()[-1]), done.stdout)


def best_rate(*command: object, tries: int = TRIES) -> float:
    """For a command that prints its own rate."""
    return max(float(measure(*command).output) for _ in range(tries))


def seconds_per_round(one_round: Callable[[], None]) -> float:
    one_round()
    results = []
    for _ in range(TRIES):
        rounds, start = 0, time.perf_counter()
        while time.perf_counter() - start < 0.5:
            one_round()
            rounds += 1
        results.append((time.perf_counter() - start) / rounds)
    return min(results)


class Simulator:
    """Runs the program as a user does, through a scenario file."""

    def __init__(self, folder: Path, program: tuple[object, ...] = ("build/hearsay", "run")) -> None:
        self.folder = folder
        self.out = folder / "out"
        self.program = program

    def run(self, scenario: Scenario, *options: object, threads: int = 1, tries: int = TRIES) -> Cost:
        file = self.folder / "scenario.json"
        file.write_text(json.dumps({"record": {"metrics": [], "every": 10**9}, "plots": []} | scenario))
        costs = []
        for _ in range(tries):
            shutil.rmtree(self.out, ignore_errors=True)
            costs.append(measure(*self.program, file, "--out", self.out, "--threads", threads, "--json", *options))
        if any(run["status"] != "ok" for run in json.loads(costs[0].output)["runs"]):
            sys.exit("a benchmark's run did not end well")
        return min(costs, key=lambda cost: cost.seconds)

    def seconds_per_round(self, scenario: Scenario, rounds: int, *options: object, threads: int = 1) -> float:
        """A long run less a one-round run, which leaves out set-up as the peers do."""
        long, short = (
            self.run(scenario | {"stop": {"rounds": count}}, *options, threads=threads) for count in (rounds + 1, 1)
        )
        return (long.seconds - short.seconds) / rounds
