"""Everything that needs PyTorch. Imported only after the user's code has imported torch."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike, NDArray
from torch import nn

from hearsay._processes import needs_threads

Vector = NDArray[Any]


def is_module(value: object) -> bool:
    return isinstance(value, nn.Module)


def copy_module(module: Any) -> Any:
    """deepcopy alone refuses the computed weights that weight_norm leaves in a module."""
    held = [value for part in module.modules() for value in vars(part).values()]
    computed = {id(value): value.detach() for value in held if torch.is_tensor(value) and not value.is_leaf}
    return copy.deepcopy(module, computed)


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


def _views(flat: Vector, tensors: Sequence[Any]) -> list[Any]:
    """Pieces of `flat`, shaped as these tensors."""
    pieces = torch.from_numpy(flat).split([tensor.numel() for tensor in tensors]) if tensors else []
    return [piece.view(tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True)]


def _concatenate(tensors: Sequence[Any], dtype: DTypeLike) -> Vector:
    flat = np.empty(sum(tensor.numel() for tensor in tensors), dtype)
    for view, tensor in zip(_views(flat, tensors), tensors, strict=True):
        view.copy_(tensor.detach())
    return flat


def _trained(module: Any) -> dict[str, Any]:
    return {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}


def _buffer_places(module: Any) -> list[tuple[Any, str]]:
    """The owner and the name of each buffer in the state_dict. A forward pass may put a new tensor there."""
    saved = module.state_dict()
    places = [name.rpartition(".") for name, _ in module.named_buffers() if name in saved]
    return [(module.get_submodule(path), name) for path, _, name in places]


def _write(tensor: Any, values: Any) -> None:
    # A mean of integer counters is rounded, since a cast would truncate it.
    tensor.copy_(values if tensor.is_floating_point() else values.round())


def _as_stored(tensors: Iterable[Any], is_built_in: bool) -> list[Any]:
    """A built-in net keeps its filters with the input channel innermost."""
    return [tensor.permute(0, 2, 3, 1) if is_built_in and tensor.ndim == 4 else tensor for tensor in tensors]


def load(module: Any, is_built_in: bool, x: ArrayLike, buffers: ArrayLike | None) -> Any:
    """Gives the module these values, and returns it."""
    parameters = _as_stored((parameter.data for parameter in _trained(module).values()), is_built_in)
    own_buffers = [getattr(*place) for place in _buffer_places(module)]
    for what, given, tensors in (("x", x, parameters), ("buffers", buffers, own_buffers)):
        if given is None:
            continue
        values = np.array(given, dtype=float).ravel()
        if values.size != (size := sum(tensor.numel() for tensor in tensors)):
            raise ValueError(f"{what} must have {size} values, but has {values.size}")
        with torch.no_grad():
            for tensor, view in zip(tensors, _views(values, tensors), strict=True):
                _write(tensor, view)
    return module.eval()


def flatten(module: Any, is_built_in: bool, state: Mapping[str, Any], dtype: DTypeLike) -> Vector:
    """The x of `module` that a state_dict holds. Tensors are found by name, or else taken in their order."""
    trained = _trained(module)
    tensors = [state[name] for name in trained] if all(name in state for name in trained) else list(state.values())
    found, expected = ([tuple(tensor.shape) for tensor in each] for each in (tensors, trained.values()))
    if found != expected:
        raise ValueError(f"the model's tensors have the shapes {expected}, but the state_dict's have {found}")
    return _concatenate(_as_stored(map(torch.as_tensor, tensors), is_built_in), dtype)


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


def _half_squared_error(outputs: Any, targets: Any) -> Any:
    return nn.functional.mse_loss(outputs.reshape(targets.shape), targets) / 2


class TorchLearner:
    """A Learner of _models.py. x holds the parameters that need gradients, in the order of `module.parameters()`."""

    def __init__(
        self,
        module: Any,
        shape: tuple[int, ...],
        classes: int,
        dtype: DTypeLike,
        threads: int,
        loss: Callable[..., Any] | None,
        predict: Callable[..., Any] | None,
    ) -> None:
        precision = torch.from_numpy(np.empty(0, dtype)).dtype
        self._kept_in_evaluation = [part for part in module.modules() if module.training and not part.training]
        self.module = module.to(precision).eval()
        self._classifies = classes > 0
        self._shape = shape
        self._threads = threads
        if threads > 1:
            needs_threads.set(True)
        if not _trained(module):
            raise ValueError("the module has no parameter that requires a gradient")
        self._device = next(module.parameters()).device
        self._loss: Any = loss or (nn.functional.cross_entropy if self._classifies else _half_squared_error)
        if is_module(self._loss):
            self._loss = copy_module(self._loss).to(self._device, precision)

        with torch.no_grad():  # this also gives lazy layers their shapes
            outputs = self._forward(np.zeros((2, *shape), dtype))
        scores_classes = torch.is_tensor(outputs) and outputs.ndim == 2 and outputs.shape[1] >= classes
        if self._classifies and loss is None and not scores_classes:
            raise ValueError(
                f"for 2 rows of the shape {shape}, the module must give a score for each of {classes} classes, "
                f"but its output has the shape {tuple(outputs.shape)}"
            )
        self.predicts = self._classifies and (predict is not None or scores_classes)
        self._predict = predict or partial(torch.argmax, dim=1)

        self._parameters = list(_trained(module).values())
        self._places = _buffer_places(module)
        own_buffers = [getattr(*place) for place in self._places]
        self.x = _concatenate(self._parameters, dtype)
        self.buffers = _concatenate(own_buffers, dtype)
        self.gradient = np.zeros_like(self.x)
        self._gradient_views = _views(self.gradient, self._parameters)
        self._buffer_views = _views(self.buffers, own_buffers)
        self._copied = []
        for parameter, view in zip(self._parameters, _views(self.x, self._parameters), strict=True):
            if parameter.device.type == "cpu" and parameter.stride() == view.stride():
                parameter.data = view  # shares memory with x
            else:
                self._copied.append((parameter, view))

    @property
    def has_fixed_parts(self) -> bool:
        """Whether some of its weights are in neither x nor the buffers."""
        return not all(parameter.requires_grad for parameter in self.module.parameters())

    def _forward(self, features: Vector) -> Any:
        outputs = self.module(torch.from_numpy(features.reshape(-1, *self._shape)).to(self._device))
        # A column of outputs would broadcast against the labels.
        is_column = torch.is_tensor(outputs) and outputs.shape[1:] == (1,)
        return outputs[:, 0] if is_column else outputs

    def run(self, features: Vector, labels: Vector, wants_gradient: bool, seed: int | None) -> tuple[float, float]:
        trains = seed is not None
        if torch.get_num_threads() != self._threads:
            torch.set_num_threads(self._threads)
        if self.module.training != trains:
            self.module.train(trains)
            for part in self._kept_in_evaluation:
                part.eval()
        with torch.no_grad():
            for parameter, view in self._copied:
                parameter.copy_(view)
            for place, view in zip(self._places, self._buffer_views, strict=True):
                _write(getattr(*place), view)

        targets = torch.from_numpy(labels.astype(np.int64) if self._classifies else labels).to(self._device)
        with seeded(seed or 0, [self._device]), torch.set_grad_enabled(wants_gradient):
            outputs = self._forward(features)
            loss = self._loss(outputs, targets)
            if loss.ndim != 0:
                raise ValueError(f"the loss must be the mean over the rows, but has the shape {tuple(loss.shape)}")
            if wants_gradient:
                self._take_gradient(loss)
        if not trains:
            return loss.item(), self._count_correct(outputs, targets) if self.predicts else 0
        for place, view in zip(self._places, self._buffer_views, strict=True):
            view.copy_(getattr(*place).detach())
        return 0, 0

    def _take_gradient(self, loss: Any) -> None:
        gradients = torch.autograd.grad(loss, self._parameters, allow_unused=True)
        for view, gradient in zip(self._gradient_views, gradients, strict=True):
            if gradient is None:
                view.zero_()
            else:
                view.copy_(gradient.to_dense() if gradient.is_sparse else gradient)

    def _count_correct(self, outputs: Any, targets: Any) -> float:
        predicted = self._predict(outputs)
        if predicted.shape != targets.shape:
            raise ValueError(f"predict must give one class for each row, but gave the shape {tuple(predicted.shape)}")
        return float((predicted == targets).sum())
