"""Each benchmark prints rows of a Markdown table: hearsay against a peer in the same run, and the target."""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import workloads
from backbones import Backbone
from caching_benchmarks import CACHING
from executor_benchmarks import executors
from growth_benchmarks import growth, memory, recording, scripted_faults, shared_routes
from learning_benchmarks import LEARNING
from mobility_benchmarks import contact_file, moving
from protocol_benchmarks import flooding, selecting
from python_benchmarks import adamw, python, python_model, python_rows, python_sweep
from table import compare, compare_rates, compare_steps, limit
from timing import Scenario, Simulator, best_rate, measure

SCHEDULERS = ("PriorityQueue", "Heap", "Map")


def hold(hearsay: Simulator, scale: int) -> None:
    for pending, target in ((10**3 * scale, 3), (10**5 * scale, 3), (10**6 * scale, 6)):
        rates = [(best_rate("build/ns3_peer", "hold", name, pending, 2 * 10**6, tries=2), name) for name in SCHEDULERS]
        peer, name = max(rates)
        own = best_rate("build/hold_model", pending, 10**7)
        compare_rates(f"Hold model, {pending:,} pending", own, f"ns-3 {name}", peer, target)
    large, small = (measure("build/hold_model", pending, 10**7).peak_bytes for pending in (10**6 * scale, 1))
    limit("Memory of a pending event", (large - small) / 1e6 / scale, 48, "B")


def gossip(hearsay: Simulator, scale: int) -> None:
    for nodes, work, name, target in (
        (10**4 * scale, "links", "PointToPoint", 50),
        (10**5 * scale, "bare", "bare events", 4),
    ):
        scenario = workloads.gossip_scenario(nodes, work == "bare")
        own = 8 * nodes / hearsay.seconds_per_round(scenario, max(3 * 10**6 // nodes, 5))
        rounds = max(5 // scale, 2)
        peer = max(best_rate("build/ns3_peer", work, scheduler, nodes, rounds, tries=1) for scheduler in SCHEDULERS)
        delays = "jitter" if work == "bare" else "links"
        compare_rates(f"Gossip messages, {nodes:,} nodes, {delays}", own, f"ns-3 {name}", peer, target)


def routed(hearsay: Simulator, scale: int) -> None:
    backbone, rounds = Backbone(routers=200, hosts=1000 * scale, seed=1), 3
    simulated, peer = backbone.in_simgrid(Path("build/simgrid_peer"), rounds)
    cost = hearsay.run(backbone.scenario(hearsay.folder, rounds))
    messages = rounds * len(backbone.pairs)
    work = f"A routed message, {1000 * scale:,} hosts on 200 routers"
    compare_steps(work, cost.seconds / messages, "SimGrid", peer / messages, 5)
    own = json.loads(cost.output)["runs"][0]["metrics"]["seconds"]
    limit("The relative difference of their simulated times", 1e6 * abs(own / simulated - 1), 100, "ppm")


def million(hearsay: Simulator, scale: int) -> None:
    nodes = 10**6 * scale
    cost = hearsay.run(workloads.gossip_scenario(nodes, True) | {"stop": {"rounds": 3}, "record": {}}, tries=1)
    limit(f"Peak memory of a node among {nodes:,}", cost.peak_bytes / nodes, 500, "B")


def record_trace(hearsay: Simulator, scenario: Scenario, rounds: int) -> tuple[Path, int]:
    """The trace file, and the number of its events."""
    run = json.loads(hearsay.run(scenario | {"stop": {"rounds": rounds}}, "--trace", tries=1).output)["runs"][0]
    return hearsay.out / run["trace"], run["events"]


def tracing(hearsay: Simulator, scale: int) -> None:
    scenario = workloads.gossip_scenario(10**4 * scale, False)
    plain, traced = (hearsay.seconds_per_round(scenario, 300 // scale, *options) for options in ((), ("--trace",)))
    limit("Time that tracing adds to gossip over links", 100 * (traced / plain - 1), 15, "%")
    file, events = record_trace(hearsay, scenario, 50)
    limit("An event on disk", file.stat().st_size / events, 16, "B")


def large_trace(hearsay: Simulator, scale: int) -> None:
    scenario = workloads.gossip_scenario(10**4, True)
    probe, _ = record_trace(hearsay, scenario, 20)
    rounds = int(20 * 1.4e9 / probe.stat().st_size)
    traces = []
    for name, extra in (("a", 0), ("b", 1)):
        file, _ = record_trace(hearsay, scenario, rounds + extra)
        traces.append(file.rename(hearsay.folder / f"{name}.trace"))
    trace = partial(measure, "build/hearsay", "trace")
    size = f"{traces[0].stat().st_size / 1e9:.1f} GB"
    peak = max(trace("show", traces[0], "--node", 7).peak_bytes, trace("diff", *traces).peak_bytes)
    limit(f"Memory to filter and to compare traces of {size}", peak / 1e6, 200, "MB")
    seek = trace("show", traces[0], "--round", rounds - 5, "--limit", 10)
    limit("Seeking a late round in them", seek.seconds, 1, "s")


def sweep(hearsay: Simulator, scale: int) -> None:
    small = workloads.small_scenario()
    runs = 10_000 * scale
    short = small | {"stop": {"rounds": 10}}
    many, few = (hearsay.run(short | {"repeats": count}, tries=1) for count in (runs, runs // 10))
    limit(f"A whole small run among {runs:,}, files included", 1e3 * many.seconds / runs, 1, "ms")
    limit("Their peak memory over that of a tenth as many", many.peak_bytes / few.peak_bytes, 1.5, "×")
    long = small | {"stop": {"rounds": 20_000}, "repeats": 100}
    one, two = (hearsay.run(long, threads=threads).seconds for threads in (1, 2))
    compare("A sweep on two threads", f"{two:.3g} s", f"one thread: {one:.3g} s", one / two, 1.8)


def report_page(hearsay: Simulator, scale: int) -> None:
    """From loading to the first picture, without the time that the browser takes for an empty page."""

    def seconds_to_show(page: Path) -> float:
        options = ("--headless", "--no-sandbox", f"--user-data-dir={hearsay.folder / 'profile'}")
        picture = ("--window-size=1300,900", f"--screenshot={hearsay.folder / 'page.png'}")
        return min(measure("chromium", *options, *picture, page.as_uri()).seconds for _ in range(3))

    empty = hearsay.folder / "empty.html"
    empty.write_text("<!doctype html>")
    sweep = {"algorithm.step": [0.01, 0.02, 0.05, 0.1, 0.2], "network.link.erasure": [0, 0.1, 0.2, 0.3, 0.4]}
    variants = {name: {"algorithm.type": name} for name in ("dsgd", "extra", "gradient_tracking", "exact_diffusion")}
    study = {"variants": variants, "sweep": sweep, "repeats": 10 * scale, "stop": {"rounds": 400}}
    file = hearsay.folder / "study.json"
    file.write_text(json.dumps(workloads.small_scenario() | study))
    measure(*hearsay.program, file, "--out", hearsay.out)
    seconds = seconds_to_show(hearsay.out / "report.html") - seconds_to_show(empty)
    limit(f"Opening the report of {1000 * scale:,} runs, with the default plots and heat maps", seconds, 2, "s")


PYTHON = (python, python_rows, python_model, python_sweep, adamw, executors)
NETWORK = (gossip, routed, million, tracing, large_trace)
GROWTH = (growth, recording, scripted_faults, shared_routes, memory)
BENCHMARKS: dict[str, Callable[[Simulator, int], None]] = {
    benchmark.__name__: benchmark
    for benchmark in (
        hold,
        *LEARNING,
        *PYTHON,
        *NETWORK,
        sweep,
        report_page,
        *CACHING,
        *GROWTH,
        flooding,
        selecting,
        moving,
        contact_file,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"among {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--scale", type=int, default=1, choices=(1, 10), help="multiplies the nodes, events or runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    print("| Work | hearsay | Peer | Result | Target |\n|---|---|---|---|---|")
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            BENCHMARKS[name](Simulator(Path(folder)), arguments.scale)


if __name__ == "__main__":
    main()
