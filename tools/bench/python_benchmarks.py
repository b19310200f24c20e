"""The benchmarks of components that are written in Python."""

import sys

import numpy_peers
from learning_benchmarks import batched_peers, fastest
from table import compare, compare_steps, row
from timing import Simulator, seconds_per_round
from workloads import DIMIX, FASHION, choco_scenario


def importing(file: str, hearsay: Simulator) -> Simulator:
    return Simulator(hearsay.folder, (sys.executable, "-m", "hearsay", "run", "--import", file))


def dimix_step(name: str, hearsay: Simulator, scale: int) -> float:
    nodes = 20 * scale
    scenario = FASHION | {"algorithm": DIMIX | {"type": name}}
    scripted = importing(f"docs/examples/{name}.py", hearsay)
    return scripted.seconds_per_round(scenario, 4000 // scale, "--set", f"network.topology.nodes={nodes}") / nodes


def python(hearsay: Simulator, scale: int) -> None:
    nodes = 20 * scale
    own = dimix_step("my_dimix", hearsay, scale)
    peer = seconds_per_round(numpy_peers.dimix_node_loop(nodes)) / nodes
    compare_steps("DIMIX in Python, node by node", own, "NumPy, node by node", peer, 1)


def python_rows(hearsay: Simulator, scale: int) -> None:
    nodes = 20 * scale
    own = dimix_step("my_rows", hearsay, scale)
    peers = batched_peers("dimix", nodes, numpy_peers.dimix_softmax(nodes))
    compare_steps("DIMIX in Python, row-wise", own, *fastest(peers), 2)

    nodes = 100 * scale
    rows, labels = numpy_peers.a9a_like()
    scenario = choco_scenario(hearsay.folder, rows, labels, nodes)
    scenario["algorithm"] |= {"type": "my_motef", "step": 0.05, "momentum_step": 0.1}
    own = importing("docs/examples/my_motef.py", hearsay).seconds_per_round(scenario, 6000 // scale) / nodes
    peers = batched_peers("motef", nodes, numpy_peers.motef(rows, labels, nodes))
    compare_steps("MoTEF in Python, row-wise, a9a's shape", own, *fastest(peers), 1)


def python_model(hearsay: Simulator, scale: int) -> None:
    import torch_fedavg

    scripted = importing("tools/bench/torch_fedavg.py", hearsay)
    for model, optimizer, clients, rounds in (
        ("small_cnn", "sgd", 10, 40),
        ("wide_net", "sgd", 4, 6),
        ("wide_net", "adamw", 4, 6),
    ):
        own = scripted.seconds_per_round(torch_fedavg.scenario(model, optimizer, clients), rounds * scale)
        peer = seconds_per_round(torch_fedavg.plain_loop(model, optimizer, clients))
        work = f"FedAvg with PyTorch's {model} and {optimizer}, a round"
        times = f"{own * 1e3:.4g} ms", f"A plain loop: {peer * 1e3:.4g} ms"
        row(work, *times, f"{own / peer:.2f} × as long", "≤ 1.05 ×", own <= 1.05 * peer)


def adamw(hearsay: Simulator, scale: int) -> None:
    import torch_fedavg

    dimension, steps = 10**7, 100
    scenario = {
        "network": {"topology": {"type": "server", "clients": 1}},
        "problem": {"type": "quadratic", "dimension": dimension},
        "algorithm": {"type": "fedavg", "step": torch_fedavg.STEP, "local_steps": steps, "optimizer": "adamw"},
    }
    own = hearsay.seconds_per_round(scenario, 2 * scale) / steps
    peer = seconds_per_round(torch_fedavg.fused_adamw(dimension))
    compare_steps("AdamW on a quadratic of ten million parameters", own, "PyTorch, fused", peer, 1)


def python_sweep(hearsay: Simulator, scale: int) -> None:
    scenario = FASHION | {"algorithm": DIMIX | {"type": "my_dimix"}, "stop": {"rounds": 1000}, "repeats": 12 * scale}
    scripted = importing("docs/examples/my_dimix.py", hearsay)
    one, two = (scripted.run(scenario, threads=threads, tries=2).seconds for threads in (1, 2))
    compare("A sweep of Python code in two processes", f"{two:.3g} s", f"one: {one:.3g} s", one / two, 1.6)
