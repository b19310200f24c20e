"""Node steps in PyTorch. Each function returns one round: a gradient step at every node.

`ring` is DSGD with any net. The others are forms of LeNet-5 that leave out the mixing and the drawing of batches.
"""

from collections.abc import Callable
from typing import Any

import torch
from nets import Net
from torch import nn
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


def _module(net: Net) -> Any:
    layers: list[Any] = []
    for inputs, outputs in net.convolutions():
        layers += [nn.Conv2d(inputs, outputs, 5), nn.MaxPool2d(2), nn.ReLU()]  # pooling first leaves less to rectify
    layers.append(nn.Flatten())
    for inputs, outputs in net.dense_layers():
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def ring(net: Net, nodes: int, channels_last: bool) -> Callable[[], None]:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    pixels = torch.randint(256, (net.rows, net.channels, net.side, net.side), dtype=torch.uint8)
    labels = torch.randint(10, (net.rows,))
    modules = [_module(net).to(memory_format=layout) for _ in range(nodes)]
    models = [[weights.detach() for weights in module.parameters()] for module in modules]
    messages = [[weights.clone() for weights in model] for model in models]

    def one_round() -> None:
        for message, model in zip(messages, models, strict=True):
            torch._foreach_copy_(message, model)
        for node, (module, model) in enumerate(zip(modules, models, strict=True)):
            picks = torch.randint(net.rows, (net.batch,))
            scores = module((pixels[picks] / 255).contiguous(memory_format=layout))
            gradients = torch.autograd.grad(functional.cross_entropy(scores, labels[picks]), list(module.parameters()))
            neighbours = messages[node - 1], messages[(node + 1) % nodes]
            for weights, left, right, gradient in zip(model, *neighbours, gradients, strict=True):
                weights.add_(left).add_(right).div_(3).add_(gradient, alpha=-0.05)

    return one_round
