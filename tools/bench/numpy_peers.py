"""The benchmarks' work in NumPy: float32, batched over nodes, and in place. Each function returns one round."""

import gzip
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Round = Callable[[], None]
rng = np.random.Generator(np.random.SFC64(1))


@cache
def fashion() -> tuple[Array, Array]:
    """The training rows, with a column of ones, and their labels."""
    folder = Path("/usr/share/datasets/fashion-mnist")
    pixels = np.frombuffer(gzip.decompress((folder / "train-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)
    rows = np.ones((60000, 785), np.float32)
    rows[:, :784] = pixels.reshape(-1, 784) / np.float32(255)
    labels = np.frombuffer(gzip.decompress((folder / "train-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    return rows, labels


def neighbour_weights(nodes: int, degree: int) -> Array:
    """W without its diagonal."""
    shifts = [shift for shift in range(-degree // 2, degree // 2 + 1) if shift]
    return np.asarray(sum(np.roll(np.eye(nodes), shift, 1) for shift in shifts) / (degree + 1), np.float32)


def softmax_slopes(rows: Array, models: Array, labels: Array) -> Array:
    slopes: Array = rows @ models.transpose(0, 2, 1)
    slopes -= slopes.max(2, keepdims=True)
    np.exp(slopes, out=slopes)
    slopes /= slopes.sum(2, keepdims=True)
    slopes.reshape(-1, 10)[np.arange(labels.size), labels.ravel()] -= 1
    return slopes


def dimix_update(x: Array, degree: int, levels: int) -> Callable[[Array], None]:
    """The returned function takes the gradient step, already scaled."""
    beta = np.float32(0.05)
    weights = beta * neighbour_weights(len(x), degree)
    keep = 1 - weights[0].sum()
    sent, noise = np.empty_like(x), np.empty_like(x)

    def update(step: Array) -> None:
        unit = np.sqrt(np.einsum("ij,ij->i", x, x)) / np.float32(levels) + np.float32(1e-20)
        np.multiply(x, 1 / unit[:, None], out=sent)
        np.add(sent, rng.random(dtype=np.float32, out=noise), out=sent)
        np.floor(sent, out=sent)
        np.multiply(x, keep, out=x)
        np.add(x, np.matmul(weights * unit, sent, out=noise), out=x)
        np.subtract(x, step, out=x)

    return update


def dimix_softmax(nodes: int = 20, batch: int = 20) -> Round:
    rows, labels = fashion()
    x = np.zeros((nodes, 7850), np.float32)
    update = dimix_update(x, 6, 3)
    drawn, step = np.empty((nodes, batch, 785), np.float32), np.empty((nodes, 10, 785), np.float32)

    def one_round() -> None:
        picks = rng.integers(60000, size=(nodes, batch))
        np.take(rows, picks, 0, drawn, "clip")
        slopes = softmax_slopes(drawn, x.reshape(step.shape), labels[picks]) * np.float32(0.01 / batch)
        update(np.matmul(slopes.transpose(0, 2, 1), drawn, out=step).reshape(x.shape))

    return one_round


def dimix_node_loop(nodes: int = 20, batch: int = 20) -> Round:
    """The plain script that a researcher writes: one node at a time."""
    rows, labels = fashion()
    x = [np.zeros((10, 785), np.float32) for _ in range(nodes)]

    def quantize(v: Array) -> Array:
        unit = np.linalg.norm(v) / 3 + 1e-20
        sent: Array = np.floor(v / unit + rng.random(v.shape, np.float32)) * unit
        return sent

    def one_round() -> None:
        sent = [quantize(model) for model in x]
        for node in range(nodes):
            picks = rng.integers(60000, size=batch)
            drawn = rows[picks]
            gradient = softmax_slopes(drawn[None], x[node][None], labels[picks])[0].T @ drawn / batch
            mixed = (x[node] + sum(sent[(node + shift) % nodes] for shift in (-3, -2, -1, 1, 2, 3))) / 7
            x[node] = 0.95 * x[node] + 0.05 * mixed - 0.01 * gradient

    return one_round


def dimix_regression(nodes: int = 20) -> Round:
    """With equal shards, which suit NumPy best."""
    rows, targets = rng.random((nodes, 15, 100), np.float32), rng.random((nodes, 15, 1), np.float32)
    scaled = rows * np.float32(0.01 / 15)
    x = np.zeros((nodes, 100), np.float32)
    update = dimix_update(x, 2, 6)
    return lambda: update(((rows @ x[:, :, None] - targets).transpose(0, 2, 1) @ scaled)[:, 0])


def a9a_like() -> tuple[Array, Array]:
    """32,561 rows of 123 features, about 14 of them 1, and labels of ±1."""
    rows = (rng.random((32561, 123)) < 14 / 123).astype(np.float32)
    return rows, np.sign(rows @ rng.normal(size=123) + rng.normal(size=len(rows))).astype(np.float32)


def choco(rows: Array, labels: Array, nodes: int = 100, batch: int = 8, top: int = 12) -> Round:
    signed = rows * labels[:, None]
    weights = neighbour_weights(nodes, 2)
    weights = np.float32(0.1) * (weights - np.diag(weights.sum(1)))
    x, estimate = np.zeros((2, nodes, 123), np.float32)
    offsets = 123 * np.arange(nodes)[:, None]

    def one_round() -> None:
        drawn = signed.take(rng.integers(len(rows), size=(nodes, batch)), 0)
        slopes = np.float32(0.1 / batch) / (1 + np.exp(drawn @ x[:, :, None]))
        np.add(x, (slopes.transpose(0, 2, 1) @ drawn)[:, 0], out=x)
        largest = (np.argpartition(np.abs(x - estimate), -top, 1)[:, -top:] + offsets).ravel()
        estimate.ravel()[largest] = x.ravel()[largest]
        np.add(x, weights @ estimate, out=x)

    return one_round


def motef(rows: Array, labels: Array, nodes: int = 100, is_beer: bool = False, batch: int = 8, top: int = 12) -> Round:
    """The models and the trackers lie in one array, so that one call compresses both and one product mixes them."""
    signed = rows * labels[:, None]
    weights = neighbour_weights(nodes, 2)
    weights = np.float32(0.1) * (weights - np.diag(weights.sum(1)))
    both, estimates, mixed = np.zeros((3, 2, nodes, 123), np.float32)
    x, v = both
    momentum = np.zeros_like(x)
    offsets = 123 * np.arange(2 * nodes).reshape(2, nodes, 1)

    def one_round() -> None:
        np.matmul(weights, estimates, out=mixed)
        np.add(x, mixed[0] - np.float32(0.05) * v, out=x)
        drawn = signed.take(rng.integers(len(rows), size=(nodes, batch)), 0)
        slopes = np.float32((-1 if is_beer else -0.1) / batch) / (1 + np.exp(drawn @ x[:, :, None]))
        change = (slopes.transpose(0, 2, 1) @ drawn)[:, 0] - (momentum if is_beer else np.float32(0.1) * momentum)
        np.add(momentum, change, out=momentum)
        np.add(v, mixed[1] + change, out=v)
        largest = (np.argpartition(np.abs(both - estimates), -top, 2)[:, :, -top:] + offsets).ravel()
        estimates.ravel()[largest] = both.ravel()[largest]

    return one_round


def fedadam(clients: int = 20, batch: int = 20, steps: int = 5) -> Round:
    rows, labels = fashion()
    x, m, v = np.zeros((3, 10, 785), np.float32)
    local, step = np.empty((2, clients, 10, 785), np.float32)
    drawn = np.empty((clients, batch, 785), np.float32)

    def one_round() -> None:
        local[:] = x
        for picks in rng.integers(60000, size=(steps, clients, batch)):
            np.take(rows, picks, 0, drawn, "clip")
            slopes = softmax_slopes(drawn, local, labels[picks]) * np.float32(0.05 / batch)
            np.subtract(local, np.matmul(slopes.transpose(0, 2, 1), drawn, out=step), out=local)
        delta = local.mean(0) - x
        m[:] = 0.9 * m + 0.1 * delta
        v[:] = 0.99 * v + 0.01 * delta**2
        np.add(x, 0.01 * m / (np.sqrt(v) + 1e-3), out=x)

    return one_round


def dna_dp(nodes: int = 10, batch: int = 100) -> Round:
    """The published variant. Laplace noise is the difference of two float32 exponentials, NumPy's quickest way."""
    rows, labels = fashion()
    blocks, block_labels = rows.reshape(-1, nodes, batch, 785), labels.reshape(-1, nodes, batch)
    norms = np.linalg.norm(blocks, axis=3)
    weights = neighbour_weights(nodes, 6) * np.float32(0.15)
    weights += np.diag(1 - weights.sum(1))
    released, mixed, noise = np.zeros((3, 3, nodes, 7850), np.float32)
    g, y = np.zeros((2, nodes, 7850), np.float32)
    rounds = iter(range(10**9))

    def one_round() -> None:
        block = next(rounds) % len(blocks)
        slopes = softmax_slopes(blocks[block], y.reshape(nodes, 10, 785), block_labels[block])
        slopes *= (2e-6 * np.minimum(1, 39.6 / (np.linalg.norm(slopes, axis=2) * norms[block] + 1e-20)))[..., None]
        np.matmul(weights, released, out=mixed)
        mixed[0] += (slopes.transpose(0, 2, 1) @ blocks[block]).reshape(g.shape)
        change = mixed[0] - g
        g[:] = mixed[0]
        mixed[1] -= change
        mixed[2] -= 10 * change
        mixed[1] *= 0.9
        mixed[1] += 0.1 * mixed[2]
        y[:] = mixed[1]
        rng.standard_exponential(dtype=np.float32, out=released)
        np.subtract(released, rng.standard_exponential(dtype=np.float32, out=noise), out=released)
        np.multiply(released, np.float32(1e-3), out=released)
        np.add(released, mixed, out=released)

    return one_round
