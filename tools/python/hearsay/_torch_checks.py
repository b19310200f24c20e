"""Refuses modules that would train otherwise here than in a plain PyTorch loop."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from hearsay._core import InputError
from hearsay._torch import is_module, trained_parameters
from hearsay._torch_outputs import tensors_in


def require_plain_parameters(module: Any, loss: Any) -> None:
    if not trained_parameters(module):
        raise InputError("the module has no parameter that requires a gradient")
    for name, parameter in trained_parameters(module).items():
        if parameter.dtype.is_complex:
            raise InputError(
                f"the parameter {name} is complex, and x is real: keep it with a last axis of 2, and call "
                "torch.view_as_complex in the forward pass"
            )
    if is_module(loss) and trained_parameters(loss):
        raise InputError("the loss has parameters, which would not be trained: move them into the module")


def require_own_parameters(outputs: Any, original: Any) -> None:
    """A lambda or a hook that names a layer still names the original's, after the module has been copied."""
    names = {id(parameter): name for name, parameter in original.named_parameters()}
    waiting, seen = [tensor.grad_fn for tensor in tensors_in(outputs)], set()
    while waiting:
        operation = waiting.pop()
        if operation is None or operation in seen:
            continue
        seen.add(operation)
        if name := names.get(id(getattr(operation, "variable", None))):
            raise InputError(
                f"the module reaches {name} through a lambda or a closure, which each run's copy of it cannot follow: "
                "use a method, or the hook's first argument"
            )
        waiting.extend(earlier for earlier, _ in operation.next_functions)


def require_no_hidden_state(forward: Callable[[bool], Any]) -> None:
    """forward(trains) starts from the same parameters, buffers and seed each time, so its outputs must repeat."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    passes = []
    for trains in (False, True, True, False):
        passes.append([tensor.detach().clone() for tensor in tensors_in(forward(trains))])
        random.setstate(python_state)
        np.random.set_state(numpy_state)
    for first, second in (*zip(passes[0], passes[3], strict=True), *zip(passes[1], passes[2], strict=True)):
        if first.shape != second.shape or not torch.allclose(first, second, equal_nan=True):
            raise InputError(
                "the module's outputs depend on its earlier calls, through something that is not in its state_dict. "
                "The nodes share one module, so keep that in a persistent buffer"
            )
