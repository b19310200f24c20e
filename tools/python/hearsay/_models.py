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
from hearsay._problems import row_shape

# A model's own parameters cannot have the names of these scenario keys.
_DATA_KEYS = ("data", "test_data", "partition", "batch", "l2", "regularizer", "unit_norm", "shares", "start")
_RESERVED_KEYS = (*_DATA_KEYS, "buffers", "threads", "optimum")


@dataclass(frozen=True)
class DataShape:
    """What a model is built for."""

    shape: tuple[int, ...]  # of one row: (channels, height, width) or (features,)
    features: int
    classes: int  # 0 in a regression
    random: np.random.Generator  # for a start that depends on the run's seed


@dataclass(frozen=True)
class Loss:
    """A model in NumPy.

    function(x, features, labels) returns the mean loss on these rows and its gradient. predict(x, features) returns
    each row's class, for accuracy.
    """

    function: Callable[[Vector, Vector, Vector], tuple[float, ArrayLike]]
    start: ArrayLike
    predict: Callable[[Vector, Vector], ArrayLike] | None = None


class Learner(Protocol):
    """The interface for python_model.cpp, which sets x and buffers before a pass and reads buffers and gradient."""

    x: Vector
    buffers: Vector
    gradient: Vector
    predicts: bool

    def run(self, features: Vector, labels: Vector, wants_gradient: bool, seed: int | None) -> tuple[float, float]:
        """Returns the mean loss and the number of correct predictions. A seed selects training mode."""


class _NumpyLearner:
    def __init__(self, loss: Loss, data: DataShape, dtype: DTypeLike) -> None:
        self._loss = loss
        self._shape = np.shape(loss.start)
        self._classifies = data.classes > 0
        self.x = np.array(loss.start, dtype).ravel()
        self.buffers = np.empty(0, dtype)
        self.gradient = np.empty_like(self.x)
        self.predicts = self._classifies and loss.predict is not None

    def run(self, features: Vector, labels: Vector, wants_gradient: bool, seed: int | None) -> tuple[float, float]:
        x = self.x.reshape(self._shape)
        x.flags.writeable = features.flags.writeable = False
        labels = labels.astype(int) if self._classifies else labels
        loss, gradient = as_pair(self._loss.function(x, features, labels), "(loss, gradient)")
        if np.shape(gradient) not in (self._shape, self.x.shape):
            raise ValueError(f"the gradient must have the shape of start, {self._shape}, but has {np.shape(gradient)}")
        self.gradient[:] = np.ravel(gradient)
        if seed is not None or not self._classifies or self._loss.predict is None:
            return float(loss), 0
        predicted = np.asarray(self._loss.predict(x, features))
        if predicted.shape != labels.shape:
            raise ValueError(f"predict must give one class for each row, {labels.shape}, but gave {predicted.shape}")
        return float(loss), int(np.count_nonzero(predicted == labels))


def _build(
    loss: Call | None,
    predict: Call | None,
    function: Call,
    image: tuple[int, ...],
    classes: int,
    dtype: DTypeLike,
    random: _core.Random,
    threads: int,
) -> Learner:
    data = DataShape(row_shape(image), math.prod(image), classes, random.numpy())
    if "torch" in sys.modules:
        from hearsay import _torch

        with _torch.seeded(random.below(2**31), _torch.every_gpu()):
            built = function(data)
            if _torch.is_module(built):
                module = _torch.copy_module(built)  # the function may give the same module every time
                return _torch.TorchLearner(module, data.shape, classes, dtype, threads, loss, predict)
    else:
        built = function(data)
    if not isinstance(built, Loss):
        raise TypeError(
            "a model is a hearsay.Loss, or a torch.nn.Module with torch imported at the top of its file; "
            f"this is a {type(built).__name__}"
        )
    learner = _NumpyLearner(built, data, dtype)
    if learner.x.size == 0:
        raise ValueError("start must have at least one value")
    return learner


def model(
    name: Name = None, *, regression: bool = False, loss: Call | None = None, predict: Call | None = None
) -> Decorator:
    """Lets scenarios name a model as their problem, with any data, partition and batch.

    It decorates a subclass of torch.nn.Module, or a function that returns a module or a Loss. Either may take a
    DataShape first. loss(outputs, labels) is a module's mean loss: by default cross-entropy, or in a `regression` half
    the squared error. predict(outputs) is each row's class: by default the one with the highest score.
    """
    build = partial(_build, loss, predict)
    options: dict[str, Any] = {"regression": regression, "loss": loss, "predict": predict}
    return decorate(name, "problem", ["data"], build, form="model", reserved=_RESERVED_KEYS, **options)
