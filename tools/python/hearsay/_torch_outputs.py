"""From a module's outputs to the loss and the predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn

IGNORED_LABEL = -100


def tensors_in(outputs: Any) -> list[Any]:
    """The tensors among outputs that may be nested in tuples, lists and dicts."""
    if torch.is_tensor(outputs):
        return [outputs]
    parts = outputs.values() if isinstance(outputs, Mapping) else outputs if isinstance(outputs, tuple | list) else ()
    return [tensor for part in parts for tensor in tensors_in(part)]


def join(parts: Sequence[Any]) -> Any:
    """The outputs for all rows, from those for equal parts of them. Scalars, such as extra losses, are averaged."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if torch.is_tensor(first):
        return torch.cat(list(parts)) if first.ndim > 0 else torch.stack(list(parts)).mean()
    if isinstance(first, Mapping):
        return type(first)(**{key: join([part[key] for part in parts]) for key in first})
    if isinstance(first, tuple | list):
        joined = [join(same) for same in zip(*parts, strict=True)]
        return type(first)(*joined) if hasattr(first, "_fields") else type(first)(joined)
    return first


def class_scores(outputs: Any, labels: Any) -> Any:
    """A row of scores for each label, or None if the outputs are no such scores."""
    scores: Any = outputs.get("logits") if isinstance(outputs, Mapping) else getattr(outputs, "logits", outputs)
    if not torch.is_tensor(scores) or scores.ndim < 2:
        return None
    fits_last_axis = scores.shape[:-1] == labels.shape
    fits_second_axis = scores.ndim > 2 and scores.shape[:1] + scores.shape[2:] == labels.shape
    # If both fit, sequences have their classes last, unless the module has transposed them. Images have them second.
    if fits_second_axis and not (fits_last_axis and scores.ndim == 3 and scores.stride(-1) == 1):
        return scores.movedim(1, -1).flatten(0, -2)
    if fits_last_axis or scores.shape[:-1] == (labels.numel(),):
        return scores.flatten(0, -2)
    return None


def has_probabilities(outputs: Any, labels: Any) -> bool:
    return bool(labels.ndim > 1 and labels.is_floating_point() and getattr(outputs, "shape", None) == labels.shape)


def cross_entropy(outputs: Any, labels: Any) -> Any:
    if has_probabilities(outputs, labels):
        return nn.functional.cross_entropy(outputs, labels)
    return nn.functional.cross_entropy(class_scores(outputs, labels), labels.flatten().long())


def half_squared_error(outputs: Any, targets: Any) -> Any:
    return nn.functional.mse_loss(outputs.reshape(targets.shape), targets) / 2


def count_scored(labels: Any) -> int:
    """How many labels a mean loss is over."""
    return int(labels.numel() if labels.is_floating_point() else (labels != IGNORED_LABEL).sum())
