"""The scenarios that are timed."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import numpy_peers
from nets import Net
from numpy.typing import NDArray
from timing import Scenario

DIMIX = {"type": "dimix", "alpha": 0.2, "beta": 0.05, "compressor": {"type": "qsgd", "levels": 3}}
FASHION = {
    "network": {"topology": {"type": "random_regular", "nodes": 20, "degree": 6}},
    "problem": {"type": "softmax", "data": "fashion_mnist", "batch": 20},
    "algorithm": DIMIX,
}


def gossip_scenario(nodes: int, is_jittered: bool) -> Scenario:
    jitter = {"type": "exponential", "mean": "1ms", "offset": "1ms"}
    link = {"latency": jitter} if is_jittered else {"latency": "1ms", "bandwidth": "10Mbit/s"}
    network = {"topology": {"type": "random_regular", "nodes": nodes, "degree": 8}, "link": link}
    return {"network": network, "problem": {"type": "average", "dimension": 1}, "algorithm": "consensus"}


def _shipped(path: str, cut_at: str) -> Scenario:
    scenario: Scenario = json.loads(Path(path).read_text().partition(f',\n  "{cut_at}"')[0] + "}")
    return scenario


def regression_scenario(nodes: int) -> Scenario:
    scenario = _shipped("scenarios/dimix/figure-4-3-regression.json", "stop")
    scenario["network"]["topology"]["nodes"], scenario["problem"]["data"]["samples"] = nodes, 15 * nodes
    return scenario


def choco_scenario(folder: Path, rows: NDArray[Any], labels: NDArray[Any], nodes: int) -> Scenario:
    lines = (
        f"{label:.0f} " + " ".join(f"{column + 1}:1" for column in np.flatnonzero(row))
        for row, label in zip(rows, labels, strict=True)
    )
    (folder / "rows.libsvm").write_text("\n".join(lines))
    return {
        "network": {"topology": {"type": "ring", "nodes": nodes}},
        "problem": {"type": "logistic", "data": {"type": "libsvm", "path": "rows.libsvm"}, "batch": 8, "bias": False},
        "algorithm": {"type": "choco_sgd", "step": 0.1, "gamma": 0.1, "compressor": {"type": "top_k", "k": 12}},
    }


def fedadam_scenario(clients: int) -> Scenario:
    return FASHION | {
        "network": {"topology": {"type": "server", "clients": clients}},
        "algorithm": {"type": "fedavg", "step": 0.05, "local_steps": 5, "server": {"type": "adam", "step": 0.01}},
    }


def net_scenario(net: Net, nodes: int) -> Scenario:
    return {
        "network": {"topology": {"type": "ring", "nodes": nodes}},
        "problem": {"type": "neural_net", "layers": net.layers(), "data": "fashion_mnist", "batch": net.batch},
        "algorithm": {"type": "dsgd", "step": 0.05},
    }


def lenet_scenario(folder: Path, nodes: int) -> Scenario:
    records = numpy_peers.rng.integers(256, size=(2000, 3073), dtype=np.uint8)
    records[:, 0] %= 10
    records.tofile(folder / "images.bin")
    return {
        "network": {"topology": {"type": "ring", "nodes": nodes}},
        "problem": {
            "type": "neural_net",
            "layers": "lenet5",
            "data": {"type": "cifar", "paths": ["images.bin"]},
            "batch": 10,
        },
        "algorithm": {"type": "dsgd", "step": 0.01},
    }


def dna_dp_scenario(scale: int) -> Scenario:
    nodes = 10 * scale
    privacy = {"level": 1, "clip": 39.6233, "smoothness": 392.5}
    return {
        "network": {
            "topology": {"type": "erdos_renyi", "nodes": nodes, "probability": 0.8 / scale},
            "weights": "laplacian",
        },
        "problem": {"type": "softmax", "data": "fashion_mnist", "batch": 100},
        "algorithm": {
            "type": "dna_dp",
            "nu": {"scale": 1.1, "power": 1.51, "shift": 300},
            "alpha0": 0.1,
            "gamma": 0.15,
            "privacy": privacy,
        },
        "stop": {"rounds": 100},
    }


def small_scenario() -> Scenario:
    small = json.loads(Path("scenarios/tutorial/first.json").read_text())
    return {key: small[key] for key in ("network", "algorithm")} | {
        "problem": {"type": "quadratic", "dimension": 2},
        "record": {},
    }


def caching_scenario() -> Scenario:
    return _shipped("scenarios/caching/example-2-2.json", "repeats")


def feedback_scenario() -> Scenario:
    return {
        "network": {"channel": {"type": "erasure_broadcast", "erasure": [0.4] * 8}},
        "problem": {"type": "caching", "files": 8, "placement": {"type": "central", "cache": "1/4"}},
        "algorithm": "feedback_delivery",
        "record": {},
    }


def device_scenario() -> Scenario:
    network = {"topology": {"type": "complete", "nodes": 8}, "link": {"erasure": 0.1, "bandwidth": "1Mbit/s"}}
    return feedback_scenario() | {"network": network, "algorithm": "device_delivery"}


def array_scenario(folder: Path, copies: int) -> Scenario:
    """Copies of Maddah-Ali and Niesen's array for 50 users and t = 2, one below another."""
    numbers: dict[tuple[int, frozenset[int]], int] = {}
    rows = (
        (
            "*" if user in pair else str(numbers.setdefault((copy, frozenset((*pair, user))), len(numbers)))
            for user in range(50)
        )
        for copy in range(copies)
        for pair in itertools.combinations(range(50), 2)
    )
    (folder / "array.csv").write_text("\n".join(map(",".join, rows)))
    placement = {"type": "array", "path": "array.csv"}
    return {
        "network": {"channel": {"type": "shared_link", "users": 50}},
        "problem": {"type": "caching", "files": 50, "file_size": f"{12_250 * copies}B", "placement": placement},
        "algorithm": {"type": "xor_delivery", "scheme": "array"},
        "record": {},
    }
