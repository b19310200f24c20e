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
from hearsay import _torch_outputs as outputs_of
from hearsay._core import InputError
from hearsay._processes import needs_threads
from hearsay._row_format import ReadRows, RowFormat
from hearsay._torch import Vector, copy_module, is_module, seeded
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
        self._has_own_loss = loss is not None
        self._loss: Any = loss or (outputs_of.cross_entropy if rows.classes > 0 else outputs_of.half_squared_error)
        if is_module(self._loss):
            self._loss = _in_precision(copy_module(self._loss), dtype).to(self._device)
        self._predict = predict

        if any(map(_lacks_values, itertools.chain(module.parameters(), module.buffers()))):
            with torch.no_grad():
                self._first_forward()
        self._parameters = Parameters(module, dtype)
        self._buffers = Buffers(module, dtype)
        self.start, self.tensors = self._parameters.start, self._parameters.shapes
        self.buffers, self.buffer_names = self._buffers.values, self._buffers.names
        self.has_constant_buffers = self._buffers.has_constants
        with self._parameters.set_to(self.start):
            self._examine(original)

    def _first_forward(self) -> Any:
        """A plain array of integers is given as floats, unless the module takes only integers, as an Embedding does."""
        try:
            return self._forward(self._rows.sample[0])
        except (RuntimeError, IndexError, TypeError):
            if not self._rows.may_be_tokens or self._rows.inputs[0].type == "integer":
                raise
        self._rows.inputs[0] = self._rows.inputs[0]._replace(type="integer")
        return self._forward(self._rows.sample[0])

    def _examine(self, original: Any) -> None:
        features, labels = self._rows.sample[0], self._labels(self._rows.sample[1])
        with torch.enable_grad():
            outputs = self._first_forward()
        checks.require_own_parameters(outputs, original)
        checks.require_no_hidden_state(partial(self._try, features))
        self.needs_two_rows = self._fails_on_one_row()
        self._buffers.require_constants()

        scores = outputs_of.class_scores(outputs, labels) if self._rows.classes > 0 else None
        has_classes = labels.ndim == 1 or not labels.is_floating_point()
        self._has_scores = has_classes and scores is not None and scores.shape[1] >= self._rows.classes
        if not self._has_own_loss:
            self._require_default_loss(outputs, labels)
        self.predicts = self._rows.classes > 0 and (self._predict is not None or self._has_scores)
        self.has_perplexity = self._has_scores and labels[0].numel() > 1

        shapes = [tensor.shape for tensor in outputs_of.tensors_in(self._try(np.vstack([features] * 2), False))]
        joined = outputs_of.tensors_in(outputs_of.join([outputs] * 2))
        can_join = bool(joined) and shapes == [tensor.shape for tensor in joined]
        rows_that_fit = max(4 * _OUTPUTS_IN_LOSS // max(sum(map(math.prod, shapes)), 1), 2)
        self._rows_in_loss = rows_that_fit if self._has_own_loss else min(rows_that_fit, _ROWS_IN_PASS)
        self._rows_in_pass = _ROWS_IN_PASS if can_join else self._rows_in_loss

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

    def _require_default_loss(self, outputs: Any, labels: Any) -> None:
        if self._rows.classes > 0:
            expected = f"a score for each of {self._rows.classes} classes"
            fits = self._has_scores or outputs_of.has_probabilities(outputs, labels)
        else:
            expected = "a value for each target"
            fits = torch.is_tensor(outputs) and outputs.numel() == labels.numel()
        if not fits:
            found = f"has the shape {tuple(outputs.shape)}" if torch.is_tensor(outputs) else "is no tensor"
            raise InputError(
                f"for 2 rows of the shape {self._rows.inputs[0].axes}, with labels of the shape {tuple(labels.shape)}, "
                f"the module must give {expected}, but its output {found}. Or give the decorator a `loss`"
            )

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
        # A module may change its inputs in place.
        inputs = [torch.from_numpy(each).to(self._device) for each in self._rows.split(features.copy())]
        if self._rows.inputs[0].name:
            outputs = self.module(**{field.name: each for field, each in zip(self._rows.inputs, inputs, strict=True)})
        else:
            outputs = self.module(*inputs)
        # A column of outputs would broadcast against the labels.
        is_column = torch.is_tensor(outputs) and outputs.shape[1:] == (1,) and not self._rows.label.axes
        return outputs[:, 0] if is_column else outputs

    def _prepare(self, trains: bool) -> None:
        if torch.get_num_threads() != self._threads:
            torch.set_num_threads(self._threads)
        if self.module.training != trains:
            self.module.train(trains)
            for part in self._kept_in_evaluation:
                part.eval()
        self._buffers.write()

    def _mean_loss(self, outputs: Any, labels: Any) -> Any:
        loss = self._loss(outputs, labels)
        if loss.ndim != 0:
            raise ValueError(f"the loss must be the mean over the rows, but has the shape {tuple(loss.shape)}")
        return loss

    def train(self, x: Vector, features: Vector, labels: Vector, seed: int, gradient: Vector) -> None:
        self._prepare(trains=True)
        with self._parameters.set_to(x), seeded(seed, [self._device]), torch.enable_grad():
            self._mean_loss(self._forward(features), self._labels(labels)).backward()
        self._parameters.move_gradients_to(gradient)
        self._buffers.read()

    def measure(self, x: Vector, read: ReadRows, rows: int, gradient: Vector | None) -> list[float]:
        self._prepare(trains=False)
        sums, scored = np.zeros(3), 0
        with self._parameters.set_to(x), seeded(0, [self._device]), torch.set_grad_enabled(gradient is not None):
            for first, end in _equal_parts(0, rows, self._rows_in_loss):
                outputs, labels = self._forward_in_parts(read, first, end)
                if (count := outputs_of.count_scored(labels)) == 0:
                    continue
                loss = self._mean_loss(outputs, labels)
                if gradient is not None:
                    (loss * (count / rows)).backward()
                with torch.no_grad():
                    sums += loss.item() * count, *self._score(outputs, labels, count)
                scored += count
        rows_per_label = rows / max(scored, 1)
        if gradient is not None:
            self._parameters.move_gradients_to(gradient)
            gradient *= rows_per_label
        return [float(total * rows_per_label) for total in sums]

    def _forward_in_parts(self, read: ReadRows, first: int, end: int) -> tuple[Any, Any]:
        """A loss may weight the rows, so it gets all outputs. Each part's activations are dropped, and made again."""
        parts = _equal_parts(first, end, self._rows_in_pass)
        recomputes = len(parts) > 1 and torch.is_grad_enabled()
        forward = partial(checkpoint, self._forward, use_reentrant=False) if recomputes else self._forward
        outputs, labels = [], []
        for part in parts:
            features, table = read(*part)
            outputs.append(forward(features))
            labels.append(self._labels(table))
        return outputs_of.join(outputs), outputs_of.join(labels)

    def _score(self, outputs: Any, labels: Any, count: int) -> tuple[float, float]:
        """The number of correct predictions, and the sum of the cross-entropies."""
        if not self.predicts:
            return 0, 0
        if self._predict is None:
            predicted = outputs_of.class_scores(outputs, labels).argmax(dim=1).view(labels.shape)
        else:
            predicted = self._predict(outputs)
        if predicted.shape != labels.shape:
            raise ValueError(f"predict must give one class for each label, but gave the shape {tuple(predicted.shape)}")
        cross_entropy = outputs_of.cross_entropy(outputs, labels).item() * count if self.has_perplexity else 0
        return float((predicted == labels).sum()), cross_entropy
