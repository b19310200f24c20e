"""FedAvg on PyTorch modules: as models for hearsay, and as the plain loop over the clients."""

from collections.abc import Callable
from typing import Any

import numpy_peers
import torch
from torch import nn

import hearsay

STEPS, BATCH, STEP = 5, 32, 0.001


@hearsay.model
def small_cnn() -> nn.Module:
    first = nn.Conv2d(1, 10, 5), nn.MaxPool2d(2), nn.ReLU()
    second = nn.Conv2d(10, 20, 5), nn.MaxPool2d(2), nn.ReLU()
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(320, 50), nn.ReLU(), nn.Linear(50, 10))


@hearsay.model
def wide_net() -> nn.Module:
    """Ten million parameters."""
    hidden = nn.Linear(784, 2800), nn.ReLU(), nn.Linear(2800, 2800), nn.ReLU()
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(2800, 10))


def scenario(model: str, optimizer: str, clients: int) -> dict[str, Any]:
    return {
        "network": {"topology": {"type": "server", "clients": clients}},
        "problem": {"type": model, "data": "fashion_mnist", "batch": BATCH},
        "algorithm": {"type": "fedavg", "step": STEP, "local_steps": STEPS, "optimizer": optimizer},
    }


def plain_loop(model: str, optimizer: str, clients: int) -> Callable[[], None]:
    """Returns one round."""
    torch.set_num_threads(1)
    rows, labels = numpy_peers.fashion()
    images = (torch.tensor(rows[:, :784]).reshape(-1, 1, 28, 28) - 0.2860) / 0.3530
    targets = torch.tensor(labels).long()
    module = {"small_cnn": small_cnn, "wide_net": wide_net}[model]()
    build = torch.optim.SGD if optimizer == "sgd" else torch.optim.AdamW
    optimizers = [build(module.parameters(), STEP) for _ in range(clients)]
    server = {key: tensor.clone() for key, tensor in module.state_dict().items()}
    shard = len(targets) // clients

    def one_round() -> None:
        total = {key: torch.zeros_like(tensor) for key, tensor in server.items()}
        for client, own in enumerate(optimizers):
            module.load_state_dict(server)
            for _ in range(STEPS):
                picks = torch.randint(shard * client, shard * (client + 1), (BATCH,))
                own.zero_grad(set_to_none=True)
                nn.functional.cross_entropy(module(images[picks]), targets[picks]).backward()
                own.step()
            for key, tensor in module.state_dict().items():
                total[key].add_(tensor, alpha=1 / clients)
        server.update(total)

    return one_round


def fused_adamw(dimension: int) -> Callable[[], None]:
    """Returns one step on a quadratic."""
    torch.set_num_threads(1)
    x, center = torch.zeros(dimension, requires_grad=True), torch.randn(dimension)
    x.grad = torch.empty(dimension)
    optimizer = torch.optim.AdamW([x], STEP, fused=True)

    def one_step() -> None:
        torch.sub(x.detach(), center, out=x.grad)
        optimizer.step()

    return one_step
