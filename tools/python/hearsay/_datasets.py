"""Reads a torch.utils.data.Dataset into arrays, so that it is stored with the results like any other data."""

import itertools
import random
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import IterableDataset

from hearsay._core import InputError
from hearsay._nodes import Vector

_LABEL_KEYS = ("labels", "label", "targets", "target", "y")
_ROWS_READ_TWICE = 32
_MAX_BYTES = 4 * 2**30


class Tensors(NamedTuple):
    inputs: list[Vector]
    names: list[str]  # empty if the inputs are passed by position
    labels: Vector


def _items(dataset: Any) -> Iterator[Any]:
    return iter(dataset) if isinstance(dataset, IterableDataset) else (dataset[at] for at in range(len(dataset)))


def _split(item: Any, key: str) -> tuple[list[str], list[Any]]:
    """The inputs' names, and the inputs followed by the label."""
    if isinstance(item, Mapping) and len(item) > 1 and (label := next((k for k in _LABEL_KEYS if k in item), None)):
        names = [name for name in item if name != label]
        return names, [item[name] for name in (*names, label)]
    if isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], Mapping):
        return list(item[0]), [*item[0].values(), item[1]]
    if isinstance(item, tuple | list) and len(item) > 1:
        return [], list(item)
    raise InputError(f"{key}: each item of a Dataset must be a tuple (input, ..., label), or a dict with `labels`")


def _read(items: Iterator[Any], key: str) -> Tensors:
    names: list[str] = []
    columns: list[list[Vector]] = []
    size = 0
    for row, item in enumerate(items):
        names, values = _split(item, key)
        arrays = [np.array(value.detach().cpu() if torch.is_tensor(value) else value) for value in values]
        for value, array in zip(values, arrays, strict=True):
            if array.dtype.kind not in "fiub" or type(value).__module__.startswith("PIL."):
                raise InputError(f"{key}: item {row} contains a {type(value).__name__}: convert it to a real tensor")
        columns = columns or [[] for _ in arrays]
        if row > 0 and [array.shape for array in arrays] != [column[0].shape for column in columns]:
            raise InputError(f"{key}: items 0 and {row} differ in shape: pad the inputs, and pad labels with -100")
        for column, array in zip(columns, arrays, strict=True):
            column.append(array)
        if (size := size + sum(array.nbytes + 128 for array in arrays)) > _MAX_BYTES:
            raise InputError(f"{key}: a Dataset is read into memory, and this one exceeds 4 GiB: use a Subset of it")
    if not columns:
        raise InputError(f"{key}: the Dataset is empty")
    *inputs, labels = map(np.stack, columns)
    return Tensors(inputs, names, labels)


def read_dataset(dataset: Any, key: str) -> Tensors:
    states = torch.get_rng_state(), np.random.get_state(), random.getstate()
    try:
        tensors = _read(_items(dataset), key)
        again = _read(itertools.islice(_items(dataset), _ROWS_READ_TWICE), key)
    finally:
        torch.set_rng_state(states[0])
        np.random.set_state(states[1])
        random.setstate(states[2])
    for first, second in zip((*tensors.inputs, tensors.labels), (*again.inputs, again.labels), strict=True):
        if not np.array_equal(first[: len(second)], second, equal_nan=True):
            raise InputError(
                f"{key}: the Dataset returns different items each time, but hearsay reads it only once: move the "
                "random augmentation into the module's forward pass, under `if self.training`"
            )
    return tensors
