"""Gossip on a random backbone, written once for hearsay and once for SimGrid, whose routes come from SciPy."""

import itertools
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

DIMENSION = 10_000
ACCESS_RATE = 1e8


class Backbone:
    """Routers in a square, joined by their shortest tree and to their two nearest, with hosts of unequal speeds."""

    def __init__(self, routers: int, hosts: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        places = random.random((routers, 2))
        lengths = np.linalg.norm(places[:, None] - places, axis=2)
        is_joined = minimum_spanning_tree(lengths).toarray() > 0
        np.put_along_axis(is_joined, np.argsort(lengths)[:, 1:3], True, axis=1)
        self.latency_ns = np.ceil(2e7 * lengths) * (is_joined | is_joined.T)
        rates = np.triu(random.choice([1e8, 4e8, 1e9], (routers, routers)))
        self.rates = rates + rates.T
        self.hosts = random.integers(routers, size=hosts)
        self.compute_ns = random.integers(10**6, 10**8, size=hosts)
        rings = [np.arange(hosts), random.permutation(hosts)]
        pairs = {(int(a), int(b)) for ring in rings for a, b in zip(ring, np.roll(ring, 1), strict=True)}
        self.pairs = sorted(pairs | {(b, a) for a, b in pairs})

    def scenario(self, folder: Path, rounds: int) -> dict[str, Any]:
        edges = np.argwhere(np.triu(self.latency_ns))
        rows = [f"{a},{b},{self.latency_ns[a, b]:.0f},{self.rates[a, b]:.0f}\n" for a, b in edges]
        (folder / "backbone.csv").write_text("source,target,ns,rate\n" + "".join(rows))
        rows = [f"{node},{compute}ns\n" for node, compute in enumerate(self.compute_ns)]
        (folder / "nodes.csv").write_text("node,compute\n" + "".join(rows))
        underlay = {
            "type": "file",
            "path": "backbone.csv",
            "latency": {"attribute": "ns", "unit": "1ns"},
            "bandwidth": {"attribute": "rate"},
        }
        return {
            "network": {
                "topology": {"type": "edges", "nodes": len(self.hosts), "edges": self.pairs, "directed": True},
                "medium": {"type": "routed", "underlay": underlay, "hosts": [str(router) for router in self.hosts]},
                "node": {side: f"{ACCESS_RATE:.0f}bit/s" for side in ("uplink", "downlink")},
                "node_table": {"path": "nodes.csv"},
            },
            "problem": {"type": "average", "dimension": DIMENSION},
            "algorithm": "consensus",
            "stop": {"rounds": rounds},
        }

    def in_simgrid(self, program: Path, rounds: int) -> tuple[float, float]:
        """The simulated seconds, and the seconds that it took."""
        links = {(a, b): number for number, (a, b) in enumerate(np.argwhere(self.latency_ns))}
        hosts = len(self.hosts)
        words: list[object] = [rounds, 4 * DIMENSION, len(links) + 2 * hosts]
        words += [self.rates[ends] for ends in links] + [ACCESS_RATE] * (2 * hosts)
        words += [hosts, *self.compute_ns / 1e9, len(self.pairs)]
        latencies, previous = dijkstra(self.latency_ns, return_predecessors=True)
        for sender, receiver in self.pairs:
            source, path = self.hosts[sender], [self.hosts[receiver]]
            while path[0] != source:
                path.insert(0, previous[source, path[0]])
            route = [links[ends] for ends in itertools.pairwise(path)]
            route += [len(links) + sender, len(links) + hosts + receiver]
            words += [sender, receiver, latencies[source, path[-1]] / 1e9, len(route), *route]
        done = subprocess.run(program, input=" ".join(map(str, words)), capture_output=True, text=True, check=True)
        simulated, took = map(float, done.stdout.split())
        return simulated, took
