"""LeNet-5 node steps in PyTorch, in three forms. Each function returns one round: a gradient step at every node."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

NODES, BATCH = 20, 10
SHAPES = [(6, 3, 5, 5), (6,), (16, 6, 5, 5), (16,), (120, 400), (120,), (84, 120), (84,), (10, 84), (10,)]
torch.set_num_threads(1)


def _weights(*leading: int) -> list[Any]:
    return [(0.05 * torch.randn(*leading, *shape)).requires_grad_() for shape in SHAPES]


def _descend(loss: Any, weights: list[Any]) -> None:
    gradients = torch.autograd.grad(loss, weights)
    with torch.no_grad():
        torch._foreach_add_(weights, gradients, alpha=-0.01)


def node_by_node() -> Callable[[], None]:
    models = [_weights() for _ in range(NODES)]
    images = torch.randn(BATCH, 3, 32, 32).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(10, (BATCH,))

    def one_round() -> None:
        for w in models:
            h = images
            for at in (0, 2):
                h = functional.max_pool2d(functional.conv2d(h, w[at], w[at + 1]), 2).relu()
            h = functional.linear(functional.linear(h.flatten(1), w[4], w[5]).relu(), w[6], w[7]).relu()
            _descend(functional.cross_entropy(functional.linear(h, w[8], w[9]), labels), w)

    return one_round


def grouped(channels_last: bool) -> Callable[[], None]:
    """All nodes in one grouped convolution."""
    w = _weights(NODES)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    images = torch.randn(BATCH, 3 * NODES, 32, 32).contiguous(memory_format=layout)
    labels = torch.randint(10, (NODES * BATCH,))

    def one_round() -> None:
        h = images
        for at in (0, 2):
            h = functional.conv2d(h, w[at].flatten(0, 1), w[at + 1].flatten(), groups=NODES)
            h = functional.max_pool2d(h, 2).relu()
        h = h.reshape(BATCH, NODES, 400).permute(1, 2, 0)
        for at in (4, 6, 8):
            h = torch.baddbmm(w[at + 1].unsqueeze(2), w[at], h.relu() if at > 4 else h)
        _descend(functional.cross_entropy(h.transpose(1, 2).flatten(0, 1), labels), w)

    return one_round
