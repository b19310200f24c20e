"""Users' models on the built-in data."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hearsay import _core
from hearsay._functions import Call, Decorator, Name, as_pair, decorate
from hearsay._nodes import Vector
from hearsay._row_format import ReadRows, RowFormat

# A model's own parameters cannot have the names of these scenario keys.
_DATA_KEYS = ("data", "test_data", "partition", "batch", "l2", "regularizer", "unit_norm", "shares", "start")
_RESERVED_KEYS = (*_DATA_KEYS, "buffers", "threads", "optimum", "simulated_dimension")


@dataclass(frozen=True)
class DataShape:
    """The optional first argument of a model."""

    shape: tuple[int, ...]
    """The shape of one row: (channels, height, width), (features,), or the shape of a Dataset's first input."""
    features: int
    """The number of values in that shape."""
    classes: int
    """The number of classes, or 0 in a regression."""
    random: np.random.Generator
    """A NumPy generator seeded by the run."""


@dataclass(frozen=True)
class Loss:
    """A NumPy model, created as `Loss(function, start, predict=None)`. `features` has the shape (rows, features)."""

    function: Callable[[Vector, Vector, Vector], tuple[float, ArrayLike]]
    """`function(x, features, labels)` returns the mean loss and its gradient."""
    start: ArrayLike
    """The initial x. The functions receive x in this shape."""
    predict: Callable[[Vector, Vector], ArrayLike] | None = None
    """`predict(x, features)` returns each row's class, for accuracy."""


class Learner(Protocol):
    """The interface for python_model.cpp. That sets `buffers` before a pass, and lends x and `gradient` for it."""

    start: Vector
    tensors: list[tuple[str, tuple[int, ...]]]
    buffers: Vector
    predicts: bool
    has_perplexity: bool
    has_constant_buffers: bool
    needs_two_rows: bool
    gives_tensors: bool

    def train(self, x: Vector, features: Vector, labels: Vector, seed: int, gradient: Any) -> None:
        """Writes the gradient of the batch's mean loss. With `gives_tensors`, `gradient` may be a callback for them."""

    def measure(self, x: Vector, read: ReadRows, rows: int, gradient: Vector | None) -> list[float]:
        """Returns sums: of the rows' losses, the correct predictions, the cross-entropies, and the labels scored."""

    def arrange(self, features: Vector, labels: Vector) -> tuple[Any, Vector]:
        """The rows as the model sees them."""


class _NumpyLearner:
    has_perplexity = has_constant_buffers = needs_two_rows = gives_tensors = False

    def __init__(self, loss: Loss, rows: RowFormat, dtype: DTypeLike) -> None:
        self._loss = loss
        self._shape = np.shape(loss.start)
        self._label = rows.label
        self.start = np.array(loss.start, dtype).ravel()
        self.tensors = [("x", self._shape)]
        self.buffers = np.empty(0, dtype)
        self.predicts = rows.classes > 0 and loss.predict is not None

    def arrange(self, features: Vector, labels: Vector) -> tuple[Vector, Vector]:
        return features, self._label.take(labels)

    def _arguments(self, x: Vector, features: Vector, labels: Vector) -> tuple[Vector, Vector, Vector]:
        own = x.reshape(self._shape).copy()
        own.flags.writeable = features.flags.writeable = False
        return own, *self.arrange(features, labels)

    def _evaluate(self, arguments: tuple[Vector, Vector, Vector], gradient: Vector | None) -> float:
        loss, found = as_pair(self._loss.function(*arguments), "(loss, gradient)")
        if np.shape(found) not in (self._shape, self.start.shape):
            raise ValueError(f"the gradient must have the shape of start, {self._shape}, but has {np.shape(found)}")
        if gradient is not None:
            gradient[:] = np.ravel(found)
        return float(loss)

    def train(self, x: Vector, features: Vector, labels: Vector, seed: int, gradient: Vector) -> None:
        self._evaluate(self._arguments(x, features, labels), gradient)

    def measure(self, x: Vector, read: ReadRows, rows: int, gradient: Vector | None) -> list[float]:
        x, features, labels = arguments = self._arguments(x, *read(0, rows))
        loss = self._evaluate(arguments, gradient) * rows
        if not self.predicts or self._loss.predict is None:
            return [loss, 0, 0, labels.size]
        predicted = np.asarray(self._loss.predict(x, features))
        if predicted.shape != labels.shape:
            raise ValueError(
                f"predict must return one class for each row, with the shape {labels.shape}, not {predicted.shape}"
            )
        return [loss, int(np.count_nonzero(predicted == labels)), 0, labels.size]


def _build(
    loss: Call | None,
    predict: Call | None,
    function: Call,
    description: tuple[Any, ...],
    dtype: DTypeLike,
    random: _core.Random,
    threads: int,
) -> Learner:
    rows = RowFormat.of(*description)
    shape = rows.inputs[0].axes
    data = DataShape(shape, math.prod(shape), rows.classes, random.numpy())
    if "torch" in sys.modules:
        from hearsay import _torch
        from hearsay._torch_learner import TorchLearner

        with _torch.seeded(random.below(2**31), _torch.every_gpu()):
            built = function(data)
            if _torch.is_module(built):
                return TorchLearner(built, rows, dtype, threads, loss, predict)
    else:
        built = function(data)
    if not isinstance(built, Loss):
        raise TypeError(
            "a model must be a hearsay.Loss, or a torch.nn.Module with torch imported at the top of its file, "
            f"but this is a {type(built).__name__}"
        )
    learner = _NumpyLearner(built, rows, dtype)
    if learner.start.size == 0:
        raise ValueError("start must have at least one value")
    return learner


def model(
    name: Name = None, *, regression: bool = False, loss: Call | None = None, predict: Call | None = None
) -> Decorator:
    """Registers a subclass of `nn.Module`, or a function that returns a module or a `Loss`, as a `problem`.

    Either may take a `DataShape` as its first argument. `loss(outputs, labels)` returns a module's mean loss. The
    default is cross-entropy, or half the squared error in a `regression`. `predict(outputs)` returns each row's class.
    The default is the class with the highest score. A module with a single score needs `predict` for accuracy.
    """
    build = partial(_build, loss, predict)
    options: dict[str, Any] = {"regression": regression, "loss": loss, "predict": predict}
    return decorate(name, "problem", ["data"], build, form="model", reserved=_RESERVED_KEYS, **options)
