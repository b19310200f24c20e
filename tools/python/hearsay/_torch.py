"""Conversions between x and PyTorch modules. Imported only after the user's code has imported torch."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike, NDArray
from torch import nn

Vector = NDArray[Any]


def is_module(value: object) -> bool:
    return isinstance(value, nn.Module)


def member_at(module: Any, path: str) -> Any:
    """Unlike `get_submodule`, this works on TorchScript too."""
    return reduce(getattr, path.split("."), module) if path else module


def _in_training(module: Any, hook: Any, gradient: Any) -> Any:
    """The metrics need the true gradient."""
    return hook(gradient) if module.training else gradient


@contextmanager
def _unshared_for_torchscript(module: Any) -> Iterator[None]:
    """TorchScript's deepcopy merges parameters that are views of one array, and differentiates through the copy."""
    scripted = [part for part in module.modules() if isinstance(part, torch.jit.ScriptModule)]
    views = [(parameter, parameter.data) for part in scripted for parameter in part.parameters(recurse=False)]
    for parameter, view in views:
        parameter.data = view.clone()
    try:
        with torch.no_grad():
            yield
    finally:
        for parameter, view in views:
            parameter.data = view


def copy_module(module: Any) -> Any:
    """deepcopy alone refuses lazy buffers, and the computed weights that weight_norm leaves in a module."""
    held = [value for part in module.modules() for value in vars(part).values()]
    computed = {id(value): value.detach() for value in held if torch.is_tensor(value) and not value.is_leaf}
    lazy = {id(buffer): type(buffer)() for buffer in module.buffers() if nn.parameter.is_lazy(buffer)}
    with _unshared_for_torchscript(module):
        copied = copy.deepcopy(module, computed | lazy)
    for original, own in zip(module.parameters(), copied.parameters(), strict=True):
        own.requires_grad = original.requires_grad
        for hook in (original._backward_hooks or {}).values():  # which deepcopy drops
            own.register_hook(partial(_in_training, copied, hook))
    return copied


def every_gpu() -> list[Any]:
    count = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
    return [torch.device("cuda", index) for index in range(count)]


@contextmanager
def seeded(seed: int, devices: Sequence[Any]) -> Iterator[None]:
    """Seeds the generators of the CPU and of these devices, and restores their state afterwards."""
    gpus = [torch.cuda.default_generators[device.index] for device in devices if device.type == "cuda"]
    states = [(generator, generator.get_state()) for generator in (torch.default_generator, *gpus)]
    if any(device.type not in ("cpu", "cuda") for device in devices):
        torch.manual_seed(seed)  # slower, but it reaches every kind of device
    for generator, _ in states:
        generator.manual_seed(seed)
    try:
        yield
    finally:
        for generator, state in states:
            generator.set_state(state)


def views_of(flat: Vector, tensors: Sequence[Any]) -> list[Any]:
    """Pieces of `flat`, shaped as these tensors."""
    pieces = torch.from_numpy(flat).split([tensor.numel() for tensor in tensors]) if tensors else []
    return [piece.view(tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True)]


def concatenate(tensors: Sequence[Any], dtype: DTypeLike) -> Vector:
    flat = np.empty(sum(tensor.numel() for tensor in tensors), dtype)
    for view, tensor in zip(views_of(flat, tensors), tensors, strict=True):
        view.copy_(tensor.detach())
    return flat


def trained_parameters(module: Any) -> dict[str, Any]:
    return {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}


def write_rounded(tensor: Any, values: Any) -> None:
    # A mean of integer counters is rounded, since a cast would truncate it.
    tensor.copy_(values if tensor.is_floating_point() else values.round())


def _as_stored(tensors: Iterable[Any], is_built_in: bool) -> list[Any]:
    """A built-in net keeps its filters with the input channel innermost."""
    return [tensor.permute(0, 2, 3, 1) if is_built_in and tensor.ndim == 4 else tensor for tensor in tensors]


def load(module: Any, is_built_in: bool, x: ArrayLike, buffer_names: Sequence[str], buffers: ArrayLike | None) -> Any:
    """Gives the module these values, and returns it."""
    parameters = _as_stored((parameter.data for parameter in trained_parameters(module).values()), is_built_in)
    own_buffers = [member_at(module, name) for name in buffer_names]
    for what, given, tensors in (("x", x, parameters), ("buffers", buffers, own_buffers)):
        if given is None:
            continue
        values = np.array(given, dtype=float).ravel()
        if values.size != (size := sum(tensor.numel() for tensor in tensors)):
            raise ValueError(f"{what} must have {size} values, but has {values.size}")
        with torch.no_grad():
            for tensor, view in zip(tensors, views_of(values, tensors), strict=True):
                write_rounded(tensor, view)
    return module.eval()


def flatten(module: Any, is_built_in: bool, state: Mapping[str, Any], dtype: DTypeLike) -> Vector:
    """The x of `module` that a state_dict holds. Tensors are found by name, or else taken in their order."""
    trained = trained_parameters(module)
    tensors = [state[name] for name in trained] if all(name in state for name in trained) else list(state.values())
    found, expected = ([tuple(tensor.shape) for tensor in each] for each in (tensors, trained.values()))
    if found != expected:
        raise ValueError(f"the model's tensors have the shapes {expected}, but the state_dict's have {found}")
    return concatenate(_as_stored(map(torch.as_tensor, tensors), is_built_in), dtype)


def build_net(layers: Sequence[tuple[str, int, int, int, float]], image: tuple[int, ...], dtype: DTypeLike) -> Any:
    """The PyTorch equivalent of a built-in net, from each layer's form, outputs, window, padding and dropout rate."""
    modules = []
    shape = image
    with seeded(0, []):
        for form, outputs, size, padding, rate in layers:
            if form == "dense":
                modules += [nn.Flatten()] * (len(shape) > 1) + [nn.Linear(math.prod(shape), outputs)]
                shape = (outputs,)
                continue
            if len(shape) == 1 and form in ("convolution", "max_pool"):
                modules.append(nn.Unflatten(1, (shape[0], 1, 1)))
                shape = (shape[0], 1, 1)
            if form == "convolution":
                modules.append(nn.Conv2d(shape[0], outputs, size, padding=padding))
                shape = (outputs, *(side + 2 * padding - size + 1 for side in shape[1:]))
            elif form == "max_pool":
                modules.append(nn.MaxPool2d(size))
                shape = (shape[0], *(side // size for side in shape[1:]))
            elif form == "group_norm":
                # A row of features is a single channel.
                is_one_channel = len(shape) == 1 and not any(isinstance(each, nn.Linear) for each in modules)
                if is_one_channel:
                    modules.append(nn.Unflatten(1, (1, 1, shape[0])))
                    shape = (1, 1, shape[0])
                modules.append(nn.GroupNorm(outputs, shape[0]))
            else:
                modules.append({"relu": nn.ReLU(), "tanh": nn.Tanh(), "dropout": nn.Dropout(rate)}[form])
    return nn.Sequential(*modules).to(torch.from_numpy(np.empty(0, dtype)).dtype)
