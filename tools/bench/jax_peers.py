"""jax_peers.py WORK NODES: prints the seconds of one node's step in JAX, on one core.

Each work is batched over nodes, and all its rounds are one compiled scan. Compilation is not timed. This is a program
of its own, because XLA sizes its thread pool by the cores that the process may use.
"""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpy_peers
from nets import NETS, Net
from numpy_peers import rng
from timing import TRIES

Tree = Any  # arrays, perhaps nested in tuples and lists


@dataclass
class Work:
    node_steps: int  # in one timed scan
    start: Tree
    data: Tree  # an argument of the compiled function, since XLA is slow to compile large constants
    one_round: Callable[[Tree, Tree, Tree], Tree]  # from the state, a random key and the data to the next state


def images() -> Tree:
    """Fashion-MNIST as bytes, which are quicker to gather than floats. The last column stands for the bias."""
    rows, labels = numpy_peers.fashion()
    return np.rint(255 * rows).astype(np.uint8), labels.astype(np.int32)


def signed_rows() -> Tree:
    rows, labels = numpy_peers.a9a_like()
    return rows * labels[:, None]


def ring_sum(values: Tree, axis: int = 0) -> Tree:
    return jnp.roll(values, 1, axis) + jnp.roll(values, -1, axis)


def softmax_slopes(models: Tree, rows: Tree, labels: Tree) -> Tree:
    scores = jnp.einsum("nbf,ncf->nbc", rows, models.reshape(len(models), 10, -1))
    return jax.nn.softmax(scores) - jax.nn.one_hot(labels, 10)


def outer_sum(slopes: Tree, rows: Tree) -> Tree:
    return jnp.einsum("nbc,nbf->ncf", slopes, rows).reshape(len(rows), -1)


def softmax_gradient_sum(models: Tree, picks: Tree, data: Tree) -> Tree:
    rows = data[0][picks].astype(jnp.float32) / 255
    return outer_sum(softmax_slopes(models, rows, data[1][picks]), rows)


def logistic_gradient(models: Tree, key: Tree, rows: Tree, batch: int = 8) -> Tree:
    drawn = rows[jax.random.randint(key, (len(models), batch), 0, len(rows))]
    slopes = -1 / batch / (1 + jnp.exp(jnp.einsum("nbf,nf->nb", drawn, models)))
    return jnp.einsum("nb,nbf->nf", slopes, drawn)


def mix_quantized(x: Tree, key: Tree, degree: int, levels: int) -> Tree:
    weights = np.float32(0.05) * numpy_peers.neighbour_weights(len(x), degree)
    unit = jnp.linalg.norm(x, axis=1, keepdims=True) / levels + 1e-20
    sent = unit * jnp.floor(x / unit + jax.random.uniform(key, x.shape))
    return (1 - weights[0].sum()) * x + jnp.asarray(weights) @ sent


def follow_largest(estimates: Tree, targets: Tree, count: int = 12) -> Tree:
    """Copies from each row of the targets the values that differ most."""
    columns = jax.lax.top_k(jnp.abs(targets - estimates), count)[1]
    rows = jnp.arange(len(targets))[:, None]
    return estimates.at[rows, columns].set(targets[rows, columns])


def dimix(nodes: int, batch: int = 20) -> Work:
    def one_round(x: Tree, key: Tree, data: Tree) -> Tree:
        picks = jax.random.randint(key, (nodes, batch), 0, 60000)
        return mix_quantized(x, key, 6, 3) - 0.01 / batch * softmax_gradient_sum(x, picks, data)

    return Work(4000, jnp.zeros((nodes, 7850)), images(), one_round)


def regression(nodes: int) -> Work:
    def one_round(x: Tree, key: Tree, data: Tree) -> Tree:
        rows, targets = data
        residuals = jnp.einsum("nbf,nf->nb", rows, x) - targets
        return mix_quantized(x, key, 2, 6) - 0.01 / 15 * jnp.einsum("nb,nbf->nf", residuals, rows)

    shards = rng.random((nodes, 15, 100), np.float32), rng.random((nodes, 15), np.float32)
    return Work(200_000, jnp.zeros((nodes, 100)), shards, one_round)


def choco(nodes: int) -> Work:
    def one_round(state: Tree, key: Tree, rows: Tree) -> Tree:
        x, estimates = state
        half = x - 0.1 * logistic_gradient(x, key, rows)
        estimates = follow_largest(estimates, half)
        return half + 0.1 / 3 * (ring_sum(estimates) - 2 * estimates), estimates

    return Work(100_000, (jnp.zeros((nodes, 123)),) * 2, signed_rows(), one_round)


def motef(nodes: int, momentum_step: float = 0.1) -> Work:
    """BEER is the case of a momentum step of 1."""

    def one_round(state: Tree, key: Tree, rows: Tree) -> Tree:
        x, v, momentum, x_estimates, v_estimates = state
        x = x + 0.1 / 3 * (ring_sum(x_estimates) - 2 * x_estimates) - 0.05 * v
        change = momentum_step * (logistic_gradient(x, key, rows) - momentum)
        v = v + 0.1 / 3 * (ring_sum(v_estimates) - 2 * v_estimates) + change
        return x, v, momentum + change, follow_largest(x_estimates, x), follow_largest(v_estimates, v)

    return Work(50_000, (jnp.zeros((nodes, 123)),) * 5, signed_rows(), one_round)


def fedadam(clients: int, batch: int = 20, steps: int = 5) -> Work:
    def one_round(state: Tree, key: Tree, data: Tree) -> Tree:
        x, m, v = state
        local = jnp.broadcast_to(x, (clients, len(x)))
        for picks in jax.random.randint(key, (steps, clients, batch), 0, 60000):
            local = local - 0.05 / batch * softmax_gradient_sum(local, picks, data)
        delta = local.mean(0) - x
        m, v = 0.9 * m + 0.1 * delta, 0.99 * v + 0.01 * delta**2
        return x + 0.01 * m / (jnp.sqrt(v) + 1e-3), m, v

    return Work(2000, (jnp.zeros(7850),) * 3, images(), one_round)


def dna_dp(nodes: int, batch: int = 100) -> Work:
    weights = np.float32(0.15) * numpy_peers.neighbour_weights(nodes, 6)
    weights += np.diag(1 - weights.sum(1))

    def one_round(state: Tree, key: Tree, data: Tree) -> Tree:
        released, last_sum, model, block = state
        pixels, labels, norms = (part[block % len(part)] for part in data)
        rows = pixels.astype(jnp.float32) / 255
        slopes = softmax_slopes(model, rows, labels)
        slopes *= 2e-6 * jnp.minimum(1, 39.6 / (jnp.linalg.norm(slopes, axis=2) * norms + 1e-20))[..., None]
        g, y, z = jnp.asarray(weights) @ released
        g += outer_sum(slopes, rows)
        z -= 10 * (g - last_sum)
        y = 0.9 * (y - (g - last_sum)) + 0.1 * z
        return jnp.stack((g, y, z)) + 1e-3 * jax.random.laplace(key, released.shape), g, y, block + 1

    pixels, labels = images()
    blocks = pixels.reshape(-1, nodes, batch, 785), labels.reshape(-1, nodes, batch)
    norms = np.linalg.norm(numpy_peers.fashion()[0], axis=1).reshape(-1, nodes, batch)
    zeros = jnp.zeros((3, nodes, 7850))
    return Work(1000, (zeros, zeros[0], zeros[0], 0), (*blocks, norms), one_round)


def dsgd(net: Net, nodes: int) -> Work:
    def loss(layers: Tree, values: Tree, labels: Tree) -> Tree:
        for filters, bias in layers[: len(net.filters)]:
            values = jax.lax.conv_general_dilated(
                values, filters, (1, 1), "VALID", None, None, ("NHWC", "HWIO", "NHWC")
            )
            values = jax.lax.reduce_window(values + bias, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
            values = jax.nn.relu(values)
        values = values.reshape(net.batch, -1)
        for weights, bias in layers[len(net.filters) : -1]:
            values = jax.nn.relu(values @ weights + bias)
        scores = jax.nn.log_softmax(values @ layers[-1][0] + layers[-1][1])
        return -jnp.take_along_axis(scores, labels[:, None], 1).mean()

    def one_round(layers: Tree, key: Tree, data: Tree) -> Tree:
        picks = jax.random.randint(key, (nodes, net.batch), 0, net.rows)
        gradients = jax.vmap(jax.grad(loss))(layers, data[0][picks].astype(jnp.float32) / 255, data[1][picks])
        return jax.tree.map(lambda x, g: (x + ring_sum(x)) / 3 - 0.05 * g, layers, gradients)

    shapes = [(5, 5, *channels) for channels in net.convolutions()] + net.dense_layers()
    start = [
        [jnp.asarray(0.03 * rng.standard_normal((nodes, *shape), np.float32)) for shape in (weights, weights[-1:])]
        for weights in shapes
    ]
    image = (net.side, net.side, net.channels) if net.filters else (net.side**2 * net.channels,)
    data = rng.integers(256, size=(net.rows, *image), dtype=np.uint8), rng.integers(10, size=net.rows, dtype=np.int32)
    return Work(20 if net.filters else 800, start, data, one_round)


WORK: dict[str, Callable[[int], Work]] = {
    work.__name__: work for work in (dimix, regression, choco, motef, fedadam, dna_dp)
}
WORK |= {"beer": partial(motef, momentum_step=1)} | {name: partial(dsgd, net) for name, net in NETS.items()}


def seconds_per_step(work: Work, nodes: int, generator: str) -> float:
    keys = jax.random.split(jax.random.key(0, impl=generator), max(work.node_steps // nodes, 2))

    def all_rounds(start: Tree, data: Tree) -> Tree:
        return jax.lax.scan(lambda state, key: (work.one_round(state, key, data), None), start, keys)[0]

    compiled, data = jax.jit(all_rounds), jax.device_put(work.data)
    times = []
    for _ in range(1 + TRIES):
        start = time.perf_counter()
        jax.block_until_ready(compiled(work.start, data))
        times.append(time.perf_counter() - start)
    return min(times) / len(keys) / nodes


def main() -> None:
    # XLA reads both at the first computation.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    nodes = int(sys.argv[2])
    work = WORK[sys.argv[1]](nodes)
    print(min(seconds_per_step(work, nodes, generator) for generator in ("threefry2x32", "rbg")))


if __name__ == "__main__":
    main()
