"""Each benchmark prints rows of a Markdown table: hearsay against a peer in the same run, and the target."""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy_peers
import workloads
from backbones import Backbone
from growth_benchmarks import growth, memory, scripted_faults, shared_routes
from protocol_benchmarks import flooding, selecting
from python_benchmarks import python, python_model, python_rows, python_sweep
from table import compare, compare_rates, compare_steps, limit
from timing import Cost, Scenario, Simulator, best_rate, measure, seconds_per_round

SCHEDULERS = ("PriorityQueue", "Heap", "Map")


def hold(hearsay: Simulator, scale: int) -> None:
    for pending, target in ((10**3 * scale, 1.2), (10**5 * scale, 3), (10**6 * scale, 6)):
        rates = [(best_rate("build/ns3_peer", "hold", name, pending, 2 * 10**6, tries=2), name) for name in SCHEDULERS]
        peer, name = max(rates)
        own = best_rate("build/hold_model", pending, 10**7)
        compare_rates(f"Hold model, {pending:,} pending", own, f"ns-3 {name}", peer, target)
    large, small = (measure("build/hold_model", pending, 10**7).peak_bytes for pending in (10**6 * scale, 1))
    limit("Memory of a pending event", (large - small) / 1e6 / scale, 48, "B")


def dimix(hearsay: Simulator, scale: int) -> None:
    nodes = 20 * scale
    size = ("--set", f"network.topology.nodes={nodes}")
    own = hearsay.seconds_per_round(workloads.FASHION, 6000 // scale, *size) / nodes
    peer = seconds_per_round(numpy_peers.dimix_softmax(nodes)) / nodes
    compare_steps("DIMIX node step, Fashion-MNIST", own, "NumPy, batched", peer, 4.5)


def regression(hearsay: Simulator, scale: int) -> None:
    nodes = 20 * scale
    scenario = workloads.regression_scenario(nodes)
    own = hearsay.seconds_per_round(scenario, 150_000 // scale) / nodes
    peer = seconds_per_round(numpy_peers.dimix_regression(nodes)) / nodes
    compare_steps("DIMIX node step, regression of Figure 4.3", own, "NumPy, batched", peer, 3)


def choco(hearsay: Simulator, scale: int) -> None:
    nodes = 100 * scale
    rows, labels = numpy_peers.a9a_like()
    scenario = workloads.choco_scenario(hearsay.folder, rows, labels, nodes)
    own = hearsay.seconds_per_round(scenario, 10_000 // scale) / nodes
    peer = seconds_per_round(numpy_peers.choco(rows, labels, nodes)) / nodes
    compare_steps("CHOCO-SGD node step, a9a's shape", own, "NumPy, batched", peer, 4)


def beer(hearsay: Simulator, scale: int) -> None:
    nodes = 100 * scale
    rows, labels = numpy_peers.a9a_like()
    scenario = workloads.choco_scenario(hearsay.folder, rows, labels, nodes)
    scenario["algorithm"] |= {"type": "beer", "step": 0.05}
    own = hearsay.seconds_per_round(scenario, 10_000 // scale) / nodes
    peer = seconds_per_round(numpy_peers.motef(rows, labels, nodes, is_beer=True)) / nodes
    compare_steps("BEER node step, a9a's shape", own, "NumPy, batched", peer, 2)


def fedadam(hearsay: Simulator, scale: int) -> None:
    clients = 20 * scale
    scenario = workloads.FASHION | {
        "network": {"topology": {"type": "server", "clients": clients}},
        "algorithm": {"type": "fedavg", "step": 0.05, "local_steps": 5, "server": {"type": "adam", "step": 0.01}},
    }
    own = hearsay.seconds_per_round(scenario, 1500 // scale) / clients
    peer = seconds_per_round(numpy_peers.fedadam(clients)) / clients
    compare_steps("FedAdam client round of 5 steps, Fashion-MNIST", own, "NumPy, batched", peer, 2)


def lenet(hearsay: Simulator, scale: int) -> None:
    import torch_peers

    nodes = 20 * scale
    scenario = workloads.lenet_scenario(hearsay.folder, nodes)
    one, two = (hearsay.seconds_per_round(scenario, 300 // scale, threads=threads) / nodes for threads in (1, 2))
    forms = {
        "node by node": torch_peers.node_by_node(),
        "grouped": torch_peers.grouped(False),
        "grouped, channels last": torch_peers.grouped(True),
    }
    peer, name = min((seconds_per_round(form) / torch_peers.NODES, name) for name, form in forms.items())
    compare_steps("LeNet-5 node step, 3×32×32, batch 10", one, f"PyTorch, {name}", peer, 4.5)
    compare_steps("The same on two threads", two, "one thread", one, 1.6)


def dna_dp(hearsay: Simulator, scale: int) -> None:
    nodes = 10 * scale
    scenario = workloads.dna_dp_scenario(scale)
    runs = 20 // scale
    own = (hearsay.run(scenario | {"repeats": runs + 1}).seconds - hearsay.run(scenario).seconds) / runs
    peer = 100 * seconds_per_round(numpy_peers.dna_dp(nodes))
    times = f"{own * 1e3:.3g} ms", f"NumPy, batched: {peer * 1e3:.3g} ms"
    compare("DNA-DP, a run of 100 rounds", *times, peer / own, 4)


def clipping(hearsay: Simulator, scale: int) -> None:
    for layers, rounds in (("mlp", 1500), ("small_cnn", 300), ("lenet5", 300)):
        plain = {
            "network": {"topology": {"type": "ring", "nodes": 1}},
            "problem": {"type": "neural_net", "layers": layers, "data": "fashion_mnist", "batch": 128 * scale},
            "algorithm": {"type": "dsgd", "step": 0.01},
        }
        private = ("--set", 'algorithm.privacy={"clip": 1, "multiplier": 1}')
        own, peer = (hearsay.seconds_per_round(plain, rounds // scale, *options) for options in (private, ()))
        limit(f"A private step of {layers}, over a plain one", own / peer, 2, "×")


def accounting(hearsay: Simulator, scale: int) -> None:
    question = ("--epsilon", 1, "--rate", 256 / 60_000, "--steps", 14_063 * scale)
    limit("Calibrating 14,063 releases", measure("build/hearsay", "analyze", *question).seconds, 1, "s")

    def cyclic(size: int) -> Scenario:
        rows = {"type": "synthetic_regression", "samples": 2 * size, "features": 3}
        privacy = {"mechanism": "gaussian", "clip": 1, "epsilon": 1}
        return {
            "network": {"topology": {"type": "ring", "nodes": 4}},
            "problem": {"type": "least_squares", "data": rows, "batch": 1, "unit_norm": True},
            "algorithm": {"type": "dpdo", "step": 0.1, "gamma": 0.5, "privacy": privacy},
            "stop": {"rounds": size},
        }

    small, large = (hearsay.run(cyclic(size * scale)).seconds for size in (12_000, 120_000))
    limit("Time for ten times the blocks and the rounds, with cyclic batches", large / small, 13, "×")


def gossip(hearsay: Simulator, scale: int) -> None:
    for nodes, work, name, target in (
        (10**4 * scale, "links", "PointToPoint", 50),
        (10**5 * scale, "bare", "bare events", 3),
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
    limit(f"Peak memory of a node among {nodes:,}", cost.peak_bytes / nodes, 500 if scale == 10 else 1024, "B")


def record_trace(hearsay: Simulator, scenario: Scenario, rounds: int) -> tuple[Path, int]:
    """The trace file, and the number of its events."""
    run = json.loads(hearsay.run(scenario | {"stop": {"rounds": rounds}}, "--trace", tries=1).output)["runs"][0]
    return hearsay.out / run["trace"], run["events"]


def tracing(hearsay: Simulator, scale: int) -> None:
    scenario = workloads.gossip_scenario(10**4 * scale, False)
    plain, traced = (hearsay.seconds_per_round(scenario, 300 // scale, *options) for options in ((), ("--trace",)))
    limit("Time that tracing adds to gossip over links", 100 * (traced / plain - 1), 35, "%")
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


def caching(hearsay: Simulator, scale: int) -> None:
    def deliver(kilobytes: int, repeats: int) -> Cost:
        changes = ("--set", f"problem.file_size={kilobytes * scale}kB", "--set", f"repeats={repeats}")
        return hearsay.run(workloads.caching_scenario(), *changes, tries=1)

    # Ten small runs last about as long as a large one, so both meet as much of the machine's noise.
    turns = [(deliver(1500, 10), deliver(15_000, 1)) for _ in range(2)]
    small, large = (min(cost.seconds for cost in costs) for costs in zip(*turns, strict=True))
    limit(f"Example 2.2, {10**6 * scale:,} channel uses", small / 10, 10 * scale, "s")
    limit("Time for ten times the file", 10 * large / small, 12, "×")
    limit("Its memory, likewise", turns[0][1].peak_bytes / deliver(1500, 1).peak_bytes, 12, "×")


def array(hearsay: Simulator, scale: int) -> None:
    scenario = workloads.array_scenario(hearsay.folder, 9 * scale)
    work = f"An array of 50 users and {11_025 * scale:,} packets, checked and run"
    limit(work, hearsay.run(scenario).seconds, 10, "s")


LEARNING = (dimix, regression, choco, beer, fedadam, lenet, dna_dp, clipping, accounting)
PYTHON = (python, python_rows, python_model, python_sweep)
NETWORK = (gossip, routed, million, tracing, large_trace)
GROWTH = (growth, scripted_faults, shared_routes, memory)
BENCHMARKS: dict[str, Callable[[Simulator, int], None]] = {
    benchmark.__name__: benchmark
    for benchmark in (hold, *LEARNING, *PYTHON, *NETWORK, sweep, caching, array, *GROWTH, flooding, selecting)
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
