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
                f"the parameter {name} is complex, but x is real: store it with a last axis of size 2, and call "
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
                f"the module or its loss accesses {name} through a lambda or a closure, which still refers to the "
                "original module after each run copies it: use a method or the hook's first argument, and return what "
                "the loss needs from forward"
            )
        waiting.extend(earlier for earlier, _ in operation.next_functions)


def explain_hooks(error: Exception, module: Any) -> None:
    if any(part._forward_hooks for part in module.modules()):
        error.add_note("Each run has a copy of the module, and a hook that is a closure still writes to the original.")


def _attributes(module: Any) -> dict[str, Any]:
    """The numbers and tensors that the module keeps beside its state_dict."""
    saved = module.state_dict()
    found = {name: buffer for name, buffer in module.named_buffers() if name not in saved}
    for path, part in module.named_modules():
        found |= {f"{path}.{name}".lstrip("."): value for name, value in vars(part).items()}
    return {
        name: torch.as_tensor(value).detach().clone()
        for name, value in found.items()
        if type(value) in (int, float) or (torch.is_tensor(value) and not value.is_sparse)
    }


def _agree(first: Any, second: Any) -> bool:
    return bool(first.shape == second.shape and torch.allclose(first, second.to(first.dtype), equal_nan=True))


def require_no_hidden_state(module: Any, forward: Callable[[bool], Any]) -> None:
    """forward(trains) starts from the same parameters, buffers and seed each time, so all that it computes repeats."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    outputs, attributes = [], []
    for trains in (False, True, True, False):
        outputs.append([tensor.detach().clone() for tensor in tensors_in(forward(trains))])
        attributes.append(_attributes(module))
        random.setstate(python_state)
        np.random.set_state(numpy_state)
    changed = [name for name, value in attributes[1].items() if not _agree(value, attributes[2].get(name, value))]
    if changed or not all(map(_agree, outputs[0] + outputs[1], outputs[3] + outputs[2])):
        raise InputError(
            f"the module keeps {changed[0] if changed else 'state'} between calls, outside its state_dict. "
            "The nodes share one module, so store it in a persistent buffer"
        )
