"""From a module's outputs and the labels to the loss, the accuracy and the perplexity."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from hearsay._core import InputError
from hearsay._torch_outputs import main_output, with_main_output

_IGNORED = -100
_FAILURES = (RuntimeError, ValueError, IndexError, AssertionError)  # with which PyTorch rejects a shape


def count_scored(labels: Any) -> int:
    """How many labels a mean loss is over."""
    return int(labels.numel() if labels.is_floating_point() else (labels != _IGNORED).sum())


def _find_class_axis(scores: Any, labels: Any, with_fewer_positions: Callable[[], Any]) -> int | None:
    fits_last = scores.shape[:-1] in (labels.shape, (labels.numel(),))
    fits_second = scores.ndim > 2 and scores.shape[:1] + scores.shape[2:] == labels.shape
    if not (fits_last and fits_second):
        return -1 if fits_last else 1 if fits_second else None
    try:
        return 1 if main_output(with_fewer_positions()).shape[-1] < scores.shape[-1] else -1
    except _FAILURES:  # the module has a fixed length, as a transformer may
        return -1 if scores.ndim == 3 and scores.stride(-1) == 1 else 1


class Criterion:
    """It finds out from a first batch what the outputs mean."""

    def __init__(
        self,
        loss: Callable[..., Any] | None,
        predict: Callable[..., Any] | None,
        classes: int,
        batch: tuple[Any, Any],
        with_fewer_positions: Callable[[], Any],
    ) -> None:
        outputs, labels = batch
        self._own_loss = loss
        self._predict = predict
        self._classes = classes
        self._flattens = False
        if torch.is_tensor(outputs) and outputs.shape[1:] == (1,) and labels.ndim == 1:
            self._flattens = self._takes_flat_outputs(outputs, labels)

        scores = main_output(outputs)
        has_positions = labels[0].numel() > 1
        may_be_scores = classes > 0 and scores is not None and scores.ndim > 1 and not self._flattens
        self._axis = None
        if may_be_scores and not (has_positions and labels.is_floating_point()):
            self._axis = _find_class_axis(scores, labels, with_fewer_positions)
        if self._axis is not None and scores.shape[self._axis] < classes:
            self._axis = None
        # Only the loss can tell which of a tuple's tensors are the scores, and which labels they are for.
        self._reads_labels_from_loss = loss is not None and has_positions
        if isinstance(outputs, tuple | list) and not (self._reads_labels_from_loss or hasattr(outputs, "logits")):
            self._axis = None
        if self._axis is not None and self._reads_labels_from_loss and not self._is_cross_entropy(outputs, labels):
            self._axis = None
        if loss is None:
            self._require_default_loss(outputs, labels)
        self.predicts = classes > 0 and (predict is not None or self._axis is not None)
        self.has_perplexity = self._axis is not None and has_positions

    def _takes_flat_outputs(self, column: Any, labels: Any) -> bool:
        """A loss may expect (rows,) or (rows, 1). The other shape fails, or broadcasts and so ignores the order."""
        if self._own_loss is None:
            return True
        outputs, targets = column.new_tensor([0.2, 0.7]), labels.new_tensor([0, 1])
        pairs_rows = {}
        for shape in ((2,), (2, 1)):
            try:
                with warnings.catch_warnings(action="ignore"):
                    losses = [self._own_loss(each.view(shape), targets) for each in (outputs, outputs.flip(0))]
                pairs_rows[shape] = not torch.allclose(*losses)
            except _FAILURES:
                continue
        return pairs_rows.get((2,), False) or not pairs_rows.get((2, 1), False)

    def _require_default_loss(self, outputs: Any, labels: Any) -> None:
        if self._classes > 0:
            expected = f"a score for each of {self._classes} classes"
            fits = self._axis is not None or self._has_probabilities(outputs, labels)
        else:
            expected = "a value for each target"
            fits = torch.is_tensor(outputs) and outputs.numel() == labels.numel()
        if not fits:
            found = f"has the shape {tuple(outputs.shape)}" if torch.is_tensor(outputs) else "is not a tensor"
            raise InputError(
                f"for labels of the shape {tuple(labels.shape)}, the module must return {expected}, but its output "
                f"{found}. For other outputs, pass your own `loss` to @hearsay.model"
            )

    @staticmethod
    def _has_probabilities(outputs: Any, labels: Any) -> bool:
        return bool(labels.ndim > 1 and labels.is_floating_point() and getattr(outputs, "shape", None) == labels.shape)

    def _as_given(self, outputs: Any) -> Any:
        return outputs.flatten() if self._flattens else outputs

    def _by_label(self, scores: Any) -> Any:
        """A row of scores for each label. A module that squeezes its outputs drops the axis of a single row."""
        return torch.atleast_2d(scores).movedim(self._axis, -1).flatten(0, -2)

    def loss(self, outputs: Any, labels: Any) -> Any:
        if self._own_loss is not None:
            loss = self._own_loss(self._as_given(outputs), labels)
            if loss.ndim != 0:
                raise ValueError(f"the loss must be the mean over the rows, but has the shape {tuple(loss.shape)}")
            return loss
        if self._classes == 0:
            return nn.functional.mse_loss(outputs.reshape(labels.shape), labels) / 2
        if self._axis is None:
            return nn.functional.cross_entropy(outputs, labels)
        return nn.functional.cross_entropy(self._by_label(main_output(outputs)), labels.flatten().long())

    def _slopes_at_equal_scores(self, outputs: Any, labels: Any) -> Any:
        scores = main_output(outputs)
        with torch.enable_grad():
            equal = torch.full_like(scores, 1 / scores.shape[self._axis], requires_grad=True)
            loss = self.loss(with_main_output(outputs, equal), labels)
            slopes = torch.autograd.grad(loss, equal, allow_unused=True)[0] if loss.requires_grad else None
        return self._by_label(torch.zeros_like(scores) if slopes is None else slopes)

    def _is_cross_entropy(self, outputs: Any, labels: Any) -> bool:
        """Whether the loss favours at most one class at each position, and treats all others alike."""
        in_turn = torch.arange(labels.numel()).to(labels).view_as(labels) % self._classes
        slopes = self._slopes_at_equal_scores(outputs, in_turn).sort(dim=1).values
        return bool(slopes.any() and torch.allclose(slopes[:, 1], slopes[:, -1], rtol=1e-4, atol=0))

    def _targets(self, outputs: Any, labels: Any) -> Any:
        """The class that each row of scores should predict. A loss may shift the labels, or ignore one that pads."""
        if not self._reads_labels_from_loss:
            return labels.flatten().long()
        least, favoured = self._slopes_at_equal_scores(outputs, labels).min(dim=1)
        return favoured.masked_fill(~(least < 0), _IGNORED)

    def score(self, outputs: Any, labels: Any) -> tuple[float, float, int]:
        """The number of correct predictions, the sum of the cross-entropies, and how many labels those are over."""
        if not self.predicts:
            return 0, 0, count_scored(labels)
        scores = None if self._axis is None else self._by_label(main_output(outputs))
        targets = labels.flatten() if scores is None else self._targets(outputs, labels)
        if self._predict is not None:
            predicted = self._predict(self._as_given(outputs))
            if predicted.numel() != labels.numel():
                shape = tuple(predicted.shape)
                raise ValueError(f"predict must return one class for each label, but returned the shape {shape}")
        elif scores is not None:
            predicted = scores.argmax(dim=1)
        entropy = nn.functional.cross_entropy(scores, targets, reduction="sum").item() if self.has_perplexity else 0
        return float((predicted.flatten() == targets).sum()), entropy, count_scored(targets)
