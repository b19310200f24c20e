from typing import Any

import torch
from numpy.typing import NDArray
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import hearsay

NODES = 4
torch.manual_seed(0)
features = torch.randn(NODES, 200, 2)
labels = (features[..., 0] * features[..., 1] > 0).long()
net = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))


def predict(x: NDArray[Any], rows: Any) -> Any:
    vector_to_parameters(torch.tensor(x, dtype=torch.float32), net.parameters())
    return net(rows)


def accuracy(x: NDArray[Any]) -> float:
    return float((predict(x, features).argmax(-1) == labels).float().mean())


@hearsay.objective("quadrants", start=parameters_to_vector(net.parameters()).detach().numpy(), accuracy=accuracy)
def quadrants(x: NDArray[Any], node: int, seed: int | None) -> tuple[float, NDArray[Any]]:
    """A small net tells the even quadrants from the odd."""
    batch = slice(None) if seed is None else torch.randint(200, (16,), generator=torch.Generator().manual_seed(seed))
    loss = torch.nn.functional.cross_entropy(predict(x, features[node, batch]), labels[node, batch])
    gradient = torch.autograd.grad(loss, list(net.parameters()))
    return loss.item(), parameters_to_vector(gradient).numpy()


if __name__ == "__main__":
    network = {"topology": {"type": "ring", "nodes": NODES}, "link": {"erasure": 0.1}}
    print(
        hearsay.run(
            {
                "network": network,
                "problem": "quadrants",
                "algorithm": {"type": "dsgd", "step": 0.3},
                "stop": {"rounds": 400},
            }
        )
    )
