"""Trains a character-level transformer with the traffic of a billion parameters, over links of 100 Mbit/s.

Run it as `python char_transformer.py`, after `apt install fortunes`. A text file of your own may be the argument.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import TensorDataset

import hearsay

CONTEXT, NODES, LOCAL_STEPS = 32, 4, 25
FORTUNES = [Path("/usr/share/games/fortunes", name) for name in ("literature", "people", "science", "wisdom", "work")]


@hearsay.model
class CharTransformer(nn.Module):  # type: ignore[misc]
    mask: torch.Tensor

    def __init__(self, data: hearsay.DataShape, width: int = 48, layers: int = 2) -> None:
        super().__init__()
        self.tokens = nn.Embedding(data.classes, width)
        nn.init.normal_(self.tokens.weight, std=0.1)
        self.positions = nn.Parameter(0.1 * torch.randn(CONTEXT, width))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0, batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)
        self.scores = nn.Linear(width, data.classes)
        self.scores.weight = self.tokens.weight
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(CONTEXT))

    def forward(self, text: torch.Tensor) -> Any:
        hidden = self.tokens(text) + self.positions
        for block in self.blocks:
            hidden = block(hidden, self.mask)
        return self.scores(self.norm(hidden))


@hearsay.metric
def hours(moment: hearsay.Moment) -> float:
    return moment.seconds / 3600


def read_text(files: list[Path]) -> tuple[TensorDataset, TensorDataset]:
    """Each position's label is the next character. Every 40th row is for the test."""
    text = np.frombuffer(b"".join(file.read_bytes() for file in files), np.uint8)
    tokens = torch.from_numpy(np.unique(text, return_inverse=True)[1])
    rows = tokens[: len(tokens) // (CONTEXT + 1) * (CONTEXT + 1)].view(-1, CONTEXT + 1)
    is_test = torch.arange(len(rows)) % 40 == 0
    train, test = rows[~is_test], rows[is_test]
    return TensorDataset(train[:, :-1], train[:, 1:]), TensorDataset(test[:, :-1], test[:, 1:])


def study(files: list[Path], steps: int) -> dict[str, Any]:
    """Each method takes the same number of gradient steps, of one second each."""
    train, test = read_text(files)
    ring = {"type": "ring", "nodes": NODES}
    rounds = steps // LOCAL_STEPS

    def schedule(length: int) -> dict[str, Any]:
        return {"type": "cosine", "peak": 0.01, "warmup": length // 20, "floor": 0.001}

    all_reduce = {"type": "all_reduce_sgd", "step": schedule(steps), "optimizer": "adamw"}
    diloco = {
        "type": "fedavg",
        "local_steps": LOCAL_STEPS,
        "step": schedule(rounds),
        "optimizer": "adamw",
        "server": {"type": "sgd", "step": 0.7, "momentum": 0.9, "nesterov": True},
    }
    return {
        "network": {"topology": ring, "link": {"bandwidth": "100Mbit/s"}, "node": {"gradient_time": "1s"}},
        "problem": {
            "type": "CharTransformer",
            "data": train,
            "test_data": test,
            "batch": 16,
            "simulated_dimension": 1e9,
        },
        "algorithm": all_reduce,
        "stop": {"rounds": steps},
        "record": {"metrics": ["perplexity", "hours"], "every": LOCAL_STEPS},
        "variants": {
            "all-reduce": {},
            "PowerSGD": {"algorithm.compressor": {"type": "power_sgd", "rank": 1}},
            "DiLoCo": {
                "network.topology": {"type": "server", "clients": NODES},
                "algorithm": diloco,
                "stop.rounds": rounds,
                "record.every": 1,
            },
        },
        "plots": [{"y": "perplexity", "x": "hours", "log": "xy"}],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="*", type=Path, default=FORTUNES)
    parser.add_argument("--steps", type=int, default=600, help="gradient steps at each node")
    parser.add_argument("--out", default="results/char-transformer")
    arguments = parser.parse_args()
    if missing := [file for file in arguments.text if not file.is_file()]:
        parser.error(f"{missing[0]} does not exist: name a text file, or run `sudo apt install fortunes`")
    print(hearsay.run(study(arguments.text, arguments.steps), out=arguments.out))
