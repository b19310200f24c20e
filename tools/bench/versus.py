"""Times the benchmarks' work in this build and in another, by turns, and prints the ratio of the best times."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy_peers
import workloads
from nets import NETS
from timing import Scenario, Simulator, measure

Work = Callable[[Path], float]  # from a build folder to seconds


def list_work(folder: Path) -> dict[str, Work]:
    def run(scenario: Scenario, rounds: int = 0, *options: str, threads: int = 1) -> Work:
        whole = scenario | ({"stop": {"rounds": rounds}} if rounds else {})
        return lambda build: (
            Simulator(folder, (build / "hearsay", "run")).run(whole, *options, threads=threads, tries=1).seconds
        )

    def hold(pending: int) -> Work:
        return lambda build: 1 / float(measure(build / "hold_model", pending, 10**7).output)

    def scripted(build: Path) -> float:
        os.environ["PYTHONPATH"] = str(build / "python")
        program = (sys.executable, "-m", "hearsay", "run", "--import", "docs/examples/my_dimix.py")
        scenario = workloads.FASHION | {"algorithm": workloads.DIMIX | {"type": "my_dimix"}, "stop": {"rounds": 1000}}
        return Simulator(folder, program).run(scenario, tries=1).seconds

    lenet = workloads.lenet_scenario(folder, 20)
    return {
        "hold-small": hold(10**3),
        "hold-large": hold(10**6),
        "dimix": run(workloads.FASHION, 3000),
        "regression": run(workloads.regression_scenario(20), 60_000),
        "choco": run(workloads.choco_scenario(folder, *numpy_peers.a9a_like(), 100), 8000),
        "mlp": run(workloads.net_scenario(NETS["mlp"], 16), 400),
        "cnn": run(workloads.net_scenario(NETS["cnn"], 4), 80),
        "lenet": run(lenet, 100),
        "lenet-threads": run(lenet, 150, threads=2),
        "dna-dp": run(workloads.dna_dp_scenario(1) | {"repeats": 8}),
        "recording": run(workloads.FASHION | {"record": {}}, 2000, threads=2),
        "python": scripted,
        "gossip-links": run(workloads.gossip_scenario(10**4, False), 100),
        "gossip-jitter": run(workloads.gossip_scenario(10**5, True), 6),
        "tracing": run(workloads.gossip_scenario(10**4, False), 100, "--trace"),
        "small-runs": run(workloads.small_scenario() | {"repeats": 2000}, 10),
        "sweep": run(workloads.small_scenario() | {"repeats": 30}, 20_000),
        "caching": run(workloads.caching_scenario(), 0, "--set", "problem.file_size=1.5MB"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a build folder with hearsay, hold_model and the Python module")
    parser.add_argument("names", nargs="*", help="all by default")
    parser.add_argument("--tries", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = list_work(Path(folder))
        for name in arguments.names or work:
            turns = [(work[name](Path("build")), work[name](arguments.other)) for _ in range(arguments.tries)]
            own, other = map(min, zip(*turns, strict=True))
            print(f"{name}: {own / other:.3f} times as long", flush=True)


if __name__ == "__main__":
    main()
