"""The neural nets that are timed, described once for hearsay and its peers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any


@dataclass(frozen=True)
class Net:
    """Convolutions of 5 × 5, each with a ReLU and 2 × 2 pooling, and then dense layers up to 10 classes."""

    title: str
    channels: int
    side: int
    filters: tuple[int, ...]
    units: tuple[int, ...]
    nodes: int  # on a ring, with DSGD
    batch: int
    rows: int

    def convolutions(self) -> list[tuple[int, int]]:
        """The input and output channels of each."""
        return list(pairwise((self.channels, *self.filters)))

    def sides(self) -> list[int]:
        """Of each convolution's input, and of the last one's pooled output."""
        sides = [self.side]
        for _ in self.filters:
            sides.append((sides[-1] - 4) // 2)
        return sides

    def dense_layers(self) -> list[tuple[int, int]]:
        """The inputs and outputs of each."""
        features = (self.channels, *self.filters)[-1] * self.sides()[-1] ** 2
        return list(pairwise((features, *self.units, 10)))

    def layers(self) -> list[Any]:
        """For a scenario."""
        convolutions = [
            ({"type": "convolution", "filters": count, "size": 5}, "relu", "max_pool") for count in self.filters
        ]
        dense = [({"type": "dense", "units": count}, "relu") for count in self.units]
        return [layer for group in (*convolutions, *dense) for layer in group]

    def operations(self) -> int:
        """The multiplications and additions in the products of one gradient, with those of a ReLU's zeros.

        The first layer passes nothing back. Pooling leaves a gradient to a quarter of a convolution's outputs.
        """
        convolutions = [
            25 * inputs * outputs * (side - 4) ** 2
            for (inputs, outputs), side in zip(self.convolutions(), self.sides(), strict=False)
        ]
        dense = [inputs * outputs for inputs, outputs in self.dense_layers()]
        backward = [count // 4 for count in convolutions] + dense
        return 2 * self.batch * (sum(convolutions) + sum(dense) + 2 * sum(backward) - backward[0])


NETS = {
    "mlp": Net("DSGD step, 784-200-10 net", 1, 28, (), (200,), nodes=16, batch=32, rows=60_000),
    "cnn": Net("DSGD step, the FedAvg paper's CNN", 1, 28, (32, 64), (512,), nodes=4, batch=32, rows=60_000),
    "lenet": Net("DSGD step, LeNet-5 on 3×32×32", 3, 32, (6, 16), (120, 84), nodes=20, batch=10, rows=2000),
}
