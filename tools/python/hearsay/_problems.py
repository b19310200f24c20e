"""A scenario's problem, as metrics and scripts see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hearsay import _core
from hearsay._nodes import Vector
from hearsay._processes import restoring_torch_threads
from hearsay._row_format import row_shape


class Problem:
    """A run's data, loss and model. Omit `buffers` if the model has none."""

    def __init__(self, handle: _core.ProblemHandle, is_first_of_many: bool = False) -> None:
        self._handle = handle
        self._is_first_of_many = is_first_of_many

    @property
    def start(self) -> Vector:
        """The initial x of node 0."""
        return self._handle.start()

    @cached_property
    def shards(self) -> list[Vector]:
        """Each node's row indices in `train_data`."""
        return [np.array(shard) for shard in self._handle.shards()]

    @cached_property
    def train_data(self) -> tuple[Vector, Vector]:
        """(features, labels) as the model receives them.

        Several inputs form a tuple. A linear model's last feature is its bias, and `logistic` has labels ±1.
        """
        return self._read_rows(is_test=False)

    @cached_property
    def test_data(self) -> tuple[Vector, Vector]:
        """Like `train_data`, for the test set."""
        return self._read_rows(is_test=True)

    def loss(self, x: ArrayLike, buffers: ArrayLike | None = None) -> float:
        """The metric `loss` at x."""
        return self._evaluate(x, buffers, wants_accuracy=False)

    def accuracy(self, x: ArrayLike, buffers: ArrayLike | None = None) -> float:
        """The metric `accuracy` at x."""
        return self._evaluate(x, buffers, wants_accuracy=True)

    def module(self, x: ArrayLike, buffers: ArrayLike | None = None) -> Any:
        """A new PyTorch module with these values, in evaluation mode."""
        from hearsay import _torch

        self._require_whole_model(buffers)
        names = getattr(self._model["learner"], "buffer_names", [])
        return _torch.load(_torch.copy_module(self._torch_module), bool(self._model["layers"]), x, names, buffers)

    def flatten(self, state_dict: Mapping[str, Any]) -> Vector:
        """Converts a `state_dict` to x. Tensors are matched by name, or else by order."""
        from hearsay import _torch

        return _torch.flatten(self._torch_module, bool(self._model["layers"]), state_dict, self.start.dtype)

    @cached_property
    def _model(self) -> dict[str, Any]:
        return self._handle.describe()

    @cached_property
    def _torch_module(self) -> Any:
        from hearsay import _torch

        if self._model["layers"]:
            return _torch.build_net(self._model["layers"], row_shape(self._model["image"]), self.start.dtype)
        if not hasattr(self._model["learner"], "module"):
            raise ValueError("this problem has no PyTorch module: only neural_net and torch.nn.Module models have one")
        return self._model["learner"].module

    def _require_whole_model(self, buffers: ArrayLike | None) -> None:
        if buffers is None and self._handle.has_buffers():
            raise ValueError("this model has buffers: pass them too, from moment.buffers or run.metrics['buffers']")
        has_several_models = self._is_first_of_many and self._handle.has_data()
        if has_several_models and getattr(self._model["learner"], "has_fixed_parts", False):
            raise ValueError("the model's frozen weights may differ from run to run: use open_problem(run)")

    def _evaluate(self, x: ArrayLike, buffers: ArrayLike | None, wants_accuracy: bool) -> float:
        self._require_whole_model(buffers)
        with restoring_torch_threads():
            return self._handle.evaluate(x, buffers, wants_accuracy)

    def _read_rows(self, is_test: bool) -> tuple[Vector, Vector]:
        rows = self._handle.rows(is_test)
        if rows is None:
            raise ValueError("this problem has no test data: set `problem.test_data`")
        features, labels = rows
        if self._model["has_bias"]:
            features = np.hstack([features, np.ones((len(features), 1), features.dtype)])
        if self._model["is_linear"] and self._model["unit_norm"]:
            norms = np.linalg.norm(features, axis=1, keepdims=True)
            features /= np.where(norms > 0, norms, 1)
        if (learner := self._model["learner"]) is not None:
            return learner.arrange(features, labels)  # type: ignore[no-any-return]
        if self._model["layers"]:
            features = features.reshape(-1, *row_shape(self._model["image"]))
        return features, labels.astype(int) if self._model["classes"] > 0 else labels


@dataclass(frozen=True)
class Moment:
    """The state of a run when a metric is evaluated."""

    x: Vector
    """The mean model, or the server's model."""
    buffers: Vector
    """That model's buffers."""
    _states: Vector | None
    rounds: float
    """The rounds so far."""
    seconds: float
    """The simulated time."""
    bits: int
    """The bits sent so far."""
    problem: Problem
    """The run's `Problem`."""

    @property
    def states(self) -> Vector:
        """One row per node's model. Requires `@hearsay.metric(states=True)`."""
        if self._states is None:
            raise ValueError("to read every node's model, register the metric with @hearsay.metric(states=True)")
        return self._states

    def module(self) -> Any:
        """x and the buffers as a PyTorch module."""
        return self.problem.module(self.x, self.buffers)
