"""Takes the gradients of a PyTorch module, and measures it."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import nn
from torch.utils.checkpoint import checkpoint

from hearsay import _torch_checks as checks
from hearsay._processes import needs_threads
from hearsay._row_format import ReadRows, RowFormat
from hearsay._torch import Vector, copy_module, is_module, seeded
from hearsay._torch_criterion import Criterion, count_scored
from hearsay._torch_outputs import join, tensors_in
from hearsay._torch_state import Buffers, Parameters

_ROWS_IN_PASS = 256  # when measuring
_OUTPUTS_IN_LOSS = 2**26  # the most values that a user's loss gets at once


def _equal_parts(first: int, end: int, longest: int) -> list[tuple[int, int]]:
    count = math.ceil((end - first) / longest)
    return list(itertools.pairwise(first + part * (end - first) // count for part in range(count + 1)))


def _lacks_values(tensor: Any) -> bool:
    return bool(nn.parameter.is_lazy(tensor) or tensor.is_meta)


def _in_precision(module: Any, dtype: DTypeLike) -> Any:
    """Unlike `module.to`, this leaves complex buffers complex."""
    return module.float() if np.dtype(dtype) == np.float32 else module.double()


class TorchLearner:
    """A Learner of _models.py."""

    def __init__(
        self,
        original: Any,
        rows: RowFormat,
        dtype: DTypeLike,
        threads: int,
        loss: Callable[..., Any] | None,
        predict: Callable[..., Any] | None,
    ) -> None:
        checks.require_plain_parameters(original, loss)
        module = copy_module(original)  # the user's function may give the same module every time
        self._kept_in_evaluation = [part for part in module.modules() if module.training and not part.training]
        self.module = _in_precision(module, dtype).eval()
        self._rows = rows
        self._threads = threads
        if threads > 1:
            needs_threads.set(True)
        self._device = next(module.parameters()).device
        if is_module(loss):
            loss = _in_precision(copy_module(loss), dtype).to(self._device)

        if any(map(_lacks_values, itertools.chain(module.parameters(), module.buffers()))):
            with torch.no_grad():
                self._first_forward()
        self._parameters = Parameters(module, dtype)
        self._buffers = Buffers(module, dtype)
        self.start, self.tensors = self._parameters.start, self._parameters.shapes
        self.buffers, self.buffer_names = self._buffers.values, self._buffers.names
        self.gives_tensors = self._parameters.are_large
        self.has_constant_buffers = self._buffers.has_constants
        with self._parameters.set_to(self.start):
            self._examine(original, loss, predict)
            self._plan_measuring(has_own_loss=loss is not None)

    def _first_forward(self) -> Any:
        """A plain array of integers is given as floats, unless the module takes only integers, as an Embedding does."""
        try:
            return self._forward(self._rows.sample[0])
        except Exception as error:
            if not self._rows.may_be_tokens or self._rows.inputs[0].type == "integer":
                checks.explain_hooks(error, self.module)
                raise
        self._rows.inputs[0] = self._rows.inputs[0]._replace(type="integer")
        return self._forward(self._rows.sample[0])

    def _examine(self, original: Any, loss: Callable[..., Any] | None, predict: Callable[..., Any] | None) -> None:
        features, labels = self._rows.sample[0], self._labels(self._rows.sample[1])
        with torch.enable_grad():
            outputs = self._first_forward()
            checks.require_own_parameters(outputs, original)
            self._criterion = Criterion(loss, predict, self._rows.classes, (outputs, labels), self._try_shorter_rows)
            checks.require_own_parameters(self._criterion.loss(outputs, labels), original)
        self.predicts, self.has_perplexity = self._criterion.predicts, self._criterion.has_perplexity
        checks.require_no_hidden_state(self.module, partial(self._try, features))
        self.needs_two_rows = self._fails_on_one_row()
        self._buffers.require_constants()

    def _plan_measuring(self, has_own_loss: bool) -> None:
        features = self._rows.sample[0]
        shapes = [tensor.shape for tensor in tensors_in(self._try(np.vstack([features] * 2), trains=False))]
        joined = tensors_in(join([self._try(features, trains=False)] * 2))
        can_join = bool(joined) and shapes == [tensor.shape for tensor in joined]
        rows_that_fit = max(4 * _OUTPUTS_IN_LOSS // max(sum(map(math.prod, shapes)), 1), 2)
        self._rows_in_loss = rows_that_fit if has_own_loss else min(rows_that_fit, _ROWS_IN_PASS)
        self._rows_in_pass = _ROWS_IN_PASS if can_join else self._rows_in_loss
        try:
            with torch.no_grad():
                self._forward(features)
            self._differentiates_inside = False
        except RuntimeError:  # as a physics-informed net does
            self._differentiates_inside = True

    def _try_shorter_rows(self) -> Any:
        return self._call([each[..., :-1].copy() for each in self._rows.split(self._rows.sample[0])])

    def _try(self, features: Vector, trains: bool) -> Any:
        self._prepare(trains)
        with seeded(0, [self._device]), torch.enable_grad():
            return self._forward(features)

    def _fails_on_one_row(self) -> bool:
        if not any(isinstance(part, nn.modules.batchnorm._BatchNorm) for part in self.module.modules()):
            return False
        try:
            self._try(self._rows.sample[0][:1], trains=True)
        except ValueError:
            return True
        return False

    @property
    def has_fixed_parts(self) -> bool:
        """Whether some of its weights are in neither x nor the buffers."""
        return not all(parameter.requires_grad for parameter in self.module.parameters())

    def arrange(self, features: Vector, labels: Vector) -> tuple[Any, Vector]:
        inputs = self._rows.split(features)
        return inputs[0] if len(inputs) == 1 else tuple(inputs), self._rows.label.take(labels)

    def _labels(self, table: Vector) -> Any:
        return torch.from_numpy(self._rows.label.take(table)).to(self._device)

    def _forward(self, features: Vector) -> Any:
        return self._call(self._rows.split(features.copy()))  # a module may change its inputs in place

    def _call(self, arrays: list[Vector]) -> Any:
        inputs = [torch.from_numpy(array).to(self._device) for array in arrays]
        if not self._rows.inputs[0].name:
            return self.module(*inputs)
        return self.module(**{field.name: each for field, each in zip(self._rows.inputs, inputs, strict=True)})

    def _prepare(self, trains: bool) -> None:
        if torch.get_num_threads() != self._threads:
            torch.set_num_threads(self._threads)
        if self.module.training != trains:
            self.module.train(trains)
            for part in self._kept_in_evaluation:
                part.eval()
        self._buffers.write()

    def train(self, x: Vector, features: Vector, labels: Vector, seed: int, gradient: Any) -> None:
        self._prepare(trains=True)
        with self._parameters.set_to(x), seeded(seed, [self._device]), torch.enable_grad():
            self._criterion.loss(self._forward(features), self._labels(labels)).backward()
        self._parameters.move_gradients_to(gradient)
        self._buffers.read()

    def measure(self, x: Vector, read: ReadRows, rows: int, gradient: Vector | None) -> list[float]:
        self._prepare(trains=False)
        sums, scored = np.zeros(4), 0
        needs_graph = gradient is not None or self._differentiates_inside
        with self._parameters.set_to(x), seeded(0, [self._device]), torch.set_grad_enabled(needs_graph):
            for first, end in _equal_parts(0, rows, self._rows_in_loss):
                outputs, labels = self._forward_in_parts(read, first, end)
                if (count := count_scored(labels)) == 0:
                    continue
                loss = self._criterion.loss(outputs, labels)
                if gradient is not None:
                    (loss * (count / rows)).backward()
                with torch.no_grad():
                    sums += loss.item() * count, *self._criterion.score(outputs, labels)
                scored += count
        rows_per_label = rows / max(scored, 1)
        if gradient is not None:
            self._parameters.move_gradients_to(gradient)
            gradient *= rows_per_label
        sums[0] *= rows_per_label
        return [float(total) for total in sums]

    def _forward_in_parts(self, read: ReadRows, first: int, end: int) -> tuple[Any, Any]:
        """A loss may weight the rows, so it gets all outputs. Each part's activations are dropped, and made again."""
        parts = _equal_parts(first, end, self._rows_in_pass)
        recomputes = len(parts) > 1 and torch.is_grad_enabled() and not self._differentiates_inside
        forward = partial(checkpoint, self._forward, use_reentrant=False) if recomputes else self._forward
        outputs, labels = [], []
        for part in parts:
            features, table = read(*part)
            outputs.append(forward(features))
            labels.append(self._labels(table))
        return join(outputs), join(labels)
