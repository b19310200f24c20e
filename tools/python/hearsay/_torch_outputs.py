"""A module's outputs, which may be nested in tuples, lists and dicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch


def tensors_in(outputs: Any) -> list[Any]:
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


def main_output(outputs: Any) -> Any:
    """The outputs themselves, their `logits`, or the first of a tuple; None if that is no tensor."""
    if isinstance(outputs, Mapping):
        outputs = outputs.get("logits")
    elif isinstance(outputs, tuple | list) and outputs:
        outputs = getattr(outputs, "logits", outputs[0])
    return outputs if torch.is_tensor(outputs) else None


def with_main_output(outputs: Any, tensor: Any) -> Any:
    if isinstance(outputs, Mapping):
        return type(outputs)(**{**outputs, "logits": tensor})
    if not isinstance(outputs, tuple | list):
        return tensor
    parts = [tensor if part is main_output(outputs) else part for part in outputs]
    return type(outputs)(*parts) if hasattr(outputs, "_fields") else type(outputs)(parts)
