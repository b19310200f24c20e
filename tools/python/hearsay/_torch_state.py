"""Puts a node's parameters and buffers into the module that all nodes share, and reads them back."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike

from hearsay._core import InputError
from hearsay._torch import Vector, concatenate, member_at, trained_parameters, views_of, write_rounded

_VALUES_WORTH_BORROWING = 2**14  # in the mean tensor; copying fewer is quicker than making a view


class Parameters:
    """x holds those that need gradients, in the order of `module.parameters()`."""

    def __init__(self, module: Any, dtype: DTypeLike) -> None:
        self._by_name = trained_parameters(module)
        self.tensors = list(self._by_name.values())
        self.shapes = [(name, tuple(tensor.shape)) for name, tensor in self._by_name.items()]
        self.start = concatenate(self.tensors, dtype)
        self._own = self.start.copy()
        self._views = views_of(self._own, self.tensors)
        self._shares_memory = [
            tensor.device.type == "cpu" and tensor.stride() == view.stride()
            for tensor, view in zip(self.tensors, self._views, strict=True)
        ]
        self._bind(self._views)
        self.are_large = self.start.size >= _VALUES_WORTH_BORROWING * len(self.tensors)
        self._frozen = {name: tensor for name, tensor in module.named_parameters() if not tensor.requires_grad}
        self._frozen_checksums = self._checksum_frozen()
        self._passes = 0

    def _checksum_frozen(self) -> dict[str, int]:
        values = {name: tensor.detach().to_dense().cpu().flatten() for name, tensor in self._frozen.items()}
        return {name: zlib.crc32(tensor.contiguous().view(torch.uint8).numpy()) for name, tensor in values.items()}

    def _bind(self, views: list[Any]) -> None:
        for tensor, view, shares_memory in zip(self.tensors, views, self._shares_memory, strict=True):
            if shares_memory:
                tensor.data = view

    @contextmanager
    def set_to(self, x: Vector) -> Iterator[None]:
        """Fails if the module changes them. A change through `.data` is looked for in passes 1, 2, 4, 8 and so on."""
        self._passes += 1
        compares_values = self._passes.bit_count() == 1
        borrows = self.are_large and not compares_values
        views = views_of(x, self.tensors) if borrows else self._views
        if borrows:
            self._bind(views)
        else:
            self._own[:] = x
        for tensor, view, shares_memory in zip(self.tensors, views, self._shares_memory, strict=True):
            if not shares_memory:
                tensor.data.copy_(view)
        versions = [tensor._version for tensor in self.tensors]
        try:
            yield
            if versions != [tensor._version for tensor in self.tensors] or compares_values:
                self._require_unchanged(x)
        finally:
            if borrows:
                self._bind(self._views)

    def _require_unchanged(self, x: Vector) -> None:
        for (name, tensor), view in zip(self._by_name.items(), views_of(x, self.tensors), strict=True):
            if not np.array_equal(tensor.detach().cpu().numpy(), view.numpy(), equal_nan=True):
                raise InputError(
                    f"the module changes its parameter {name} in the forward pass, as Embedding's max_norm does, but "
                    "only the algorithm may change x: compute the constrained weights from the parameter instead"
                )
        for name, checksum in self._checksum_frozen().items():
            if checksum != self._frozen_checksums[name]:
                raise InputError(
                    f"the module changes its frozen parameter {name}, which all nodes share: make it a buffer"
                )

    def _take_gradients(self) -> Iterator[Any]:
        for tensor in self.tensors:
            gradient, tensor.grad = tensor.grad, None
            yield torch.zeros_like(tensor) if gradient is None else gradient.to_dense()

    def move_gradients_to(self, target: Vector | Callable[[int, Vector], None]) -> None:
        """`target` is a vector, or takes each tensor's number and gradient."""
        if isinstance(target, np.ndarray):
            for view, gradient in zip(views_of(target, self.tensors), self._take_gradients(), strict=True):
                view.copy_(gradient)
            return
        for number, gradient in enumerate(each for each in self._take_gradients() if each.numel() > 0):
            target(number, gradient.detach().cpu().numpy())


class Buffers:
    """Those in the state_dict that can be averaged belong to each node. The others must be constant."""

    def __init__(self, module: Any, dtype: DTypeLike) -> None:
        self._integer_limit = 2 ** (np.finfo(np.dtype(dtype)).nmant + 1)
        saved = module.state_dict()
        buffers = {name: tensor for name, tensor in module.named_buffers() if name in saved}
        self.names = [name for name, tensor in buffers.items() if self._can_average(tensor)]
        self._module = module
        self._constants = {name: tensor.clone() for name, tensor in buffers.items() if name not in self.names}
        # A forward pass may put a new tensor in a buffer's place.
        paths = [name.rpartition(".") for name in self.names]
        self._places = [(member_at(module, path), name) for path, _, name in paths]
        tensors = [buffers[name] for name in self.names]
        self.values = concatenate(tensors, dtype)
        self._views = views_of(self.values, tensors)
        is_integer = [torch.full(tensor.shape, not tensor.is_floating_point()) for tensor in tensors]
        self._integers = np.flatnonzero(concatenate(is_integer, bool))
        self._passes = 0

    @property
    def has_constants(self) -> bool:
        return bool(self._constants)

    def _can_average(self, tensor: Any) -> bool:
        if tensor.is_complex() or tensor.is_sparse:
            return False
        limit = 1e30 if tensor.is_floating_point() else self._integer_limit
        return bool((tensor.double().abs() < limit).all())

    def _pairs(self) -> Iterator[tuple[Any, Any]]:
        for name, place, view in zip(self.names, self._places, self._views, strict=True):
            tensor = getattr(*place)
            if tensor.shape != view.shape:
                raise InputError(
                    f"the buffer {name} changes its shape: run one batch through the module before you return it, or "
                    "register the buffer as not persistent"
                )
            yield tensor, view

    def write(self) -> None:
        with torch.no_grad():
            for tensor, view in self._pairs():
                write_rounded(tensor, view)

    def read(self) -> None:
        for tensor, view in self._pairs():
            view.copy_(tensor.detach())
        if self._integers.size > 0 and np.abs(self.values[self._integers]).max() >= self._integer_limit:
            raise InputError("an integer buffer is too large for the run's precision: set `precision` to float64")
        self._passes += 1
        if self._passes.bit_count() == 1:
            self.require_constants()

    def require_constants(self) -> None:
        for name, constant in self._constants.items():
            if not constant.is_sparse and not _are_equal(member_at(self._module, name), constant):
                raise InputError(
                    f"the buffer {name} changes, but it starts with values that cannot be averaged over the nodes, "
                    "such as infinities or huge integers: initialize it with smaller values"
                )


def _are_equal(first: Any, second: Any) -> bool:
    return bool(np.array_equal(first.detach().cpu().numpy(), second.cpu().numpy(), equal_nan=True))
