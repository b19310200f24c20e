"""The steps of the built-in learning methods, each against its fastest peer."""

import sys
from functools import cache

import numpy_peers
import workloads
from nets import NETS
from table import compare, compare_steps, format_time, limit
from timing import Scenario, Simulator, best_rate, measure, seconds_per_round

Peers = dict[str, float]  # the seconds of a node's step, by the peer's name

# The multiplications and additions in the two products of a gradient.
SOFTMAX_ROW_OPERATIONS = 4 * 10 * 785
A9A_BATCH_OPERATIONS = 4 * 8 * 14


@cache
def peak_operations() -> float:
    """In a second."""
    return best_rate("build/peak_arithmetic")


def in_jax(work: str, nodes: int) -> Peers:
    return {"JAX": float(measure(sys.executable, "tools/bench/jax_peers.py", work, nodes).output)}


def batched_peers(work: str, nodes: int, numpy_round: numpy_peers.Round) -> Peers:
    return in_jax(work, nodes) | {"NumPy, batched": seconds_per_round(numpy_round) / nodes}


def fastest(peers: Peers) -> tuple[str, float]:
    return min(peers.items(), key=lambda peer: peer[1])


def compare_with_fastest(work: str, own: float, operations: int, peers: Peers, target: float) -> None:
    name, peer = fastest(peers)
    share = operations / own / peak_operations()
    compare(work, f"{format_time(own)}, {share:.1%} of peak", f"{name}: {format_time(peer)}", peer / own, target)


def dimix(hearsay: Simulator, scale: int) -> None:
    nodes = 20 * scale
    size = ("--set", f"network.topology.nodes={nodes}")
    own = hearsay.seconds_per_round(workloads.FASHION, 6000 // scale, *size) / nodes
    peers = batched_peers("dimix", nodes, numpy_peers.dimix_softmax(nodes))
    compare_with_fastest("DIMIX step, Fashion-MNIST", own, 20 * SOFTMAX_ROW_OPERATIONS, peers, 3.5)


def regression(hearsay: Simulator, scale: int) -> None:
    nodes = 20 * scale
    own = hearsay.seconds_per_round(workloads.regression_scenario(nodes), 150_000 // scale) / nodes
    peers = batched_peers("regression", nodes, numpy_peers.dimix_regression(nodes))
    compare_with_fastest("DIMIX step, regression of Figure 4.3", own, 4 * 15 * 100, peers, 1.6)


def choco(hearsay: Simulator, scale: int) -> None:
    nodes = 100 * scale
    rows, labels = numpy_peers.a9a_like()
    scenario = workloads.choco_scenario(hearsay.folder, rows, labels, nodes)
    own = hearsay.seconds_per_round(scenario, 10_000 // scale) / nodes
    peers = batched_peers("choco", nodes, numpy_peers.choco(rows, labels, nodes))
    compare_with_fastest("CHOCO-SGD step, a9a's shape", own, A9A_BATCH_OPERATIONS, peers, 2.5)


def beer(hearsay: Simulator, scale: int) -> None:
    nodes = 100 * scale
    rows, labels = numpy_peers.a9a_like()
    scenario = workloads.choco_scenario(hearsay.folder, rows, labels, nodes)
    scenario["algorithm"] |= {"type": "beer", "step": 0.05}
    own = hearsay.seconds_per_round(scenario, 10_000 // scale) / nodes
    peers = batched_peers("beer", nodes, numpy_peers.motef(rows, labels, nodes, is_beer=True))
    compare_with_fastest("BEER step, a9a's shape", own, A9A_BATCH_OPERATIONS, peers, 2)


def fedadam(hearsay: Simulator, scale: int) -> None:
    clients = 20 * scale
    own = hearsay.seconds_per_round(workloads.fedadam_scenario(clients), 1500 // scale) / clients
    peers = batched_peers("fedadam", clients, numpy_peers.fedadam(clients))
    compare_with_fastest("FedAdam, a client's round of 5 steps", own, 100 * SOFTMAX_ROW_OPERATIONS, peers, 2)


def dna_dp(hearsay: Simulator, scale: int) -> None:
    """From whole runs of 100 rounds, so that hearsay's time includes its privacy accounting."""
    nodes = 10 * scale
    scenario = workloads.dna_dp_scenario(scale)
    runs = 20 // scale
    each_run = (hearsay.run(scenario | {"repeats": runs + 1}).seconds - hearsay.run(scenario).seconds) / runs
    peers = batched_peers("dna_dp", nodes, numpy_peers.dna_dp(nodes))
    compare_with_fastest("DNA-DP step", each_run / 100 / nodes, 100 * SOFTMAX_ROW_OPERATIONS, peers, 4)


def net_peers(name: str, nodes: int) -> Peers:
    import torch_peers

    ring = min(seconds_per_round(torch_peers.ring(NETS[name], nodes, is_last)) for is_last in (False, True))
    return in_jax(name, nodes) | {"PyTorch, node by node": ring / nodes}


def compare_net(name: str, hearsay: Simulator, scale: int, rounds: int, target: float) -> None:
    net = NETS[name]
    nodes = net.nodes * scale
    own = hearsay.seconds_per_round(workloads.net_scenario(net, nodes), rounds // scale) / nodes
    compare_with_fastest(net.title, own, net.operations(), net_peers(name, nodes), target)


def mlp(hearsay: Simulator, scale: int) -> None:
    compare_net("mlp", hearsay, scale, 500, 1.25)


def cnn(hearsay: Simulator, scale: int) -> None:
    compare_net("cnn", hearsay, scale, 100, 2.5)


def lenet(hearsay: Simulator, scale: int) -> None:
    import torch_peers

    net = NETS["lenet"]
    nodes = net.nodes * scale
    scenario = workloads.lenet_scenario(hearsay.folder, nodes)
    one, two = (hearsay.seconds_per_round(scenario, 300 // scale, threads=threads) / nodes for threads in (1, 2))
    forms = {
        "PyTorch, without mixing": torch_peers.node_by_node(),
        "PyTorch, grouped": torch_peers.grouped(False),
        "PyTorch, grouped, channels last": torch_peers.grouped(True),
    }
    peers = {name: seconds_per_round(form) / torch_peers.NODES for name, form in forms.items()}
    compare_with_fastest(net.title, one, net.operations(), peers | net_peers("lenet", net.nodes), 4.5)
    compare_steps("The same on two threads", two, "one thread", one, 1.6)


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


LEARNING = (dimix, regression, choco, beer, fedadam, dna_dp, mlp, cnn, lenet, clipping, accounting)
