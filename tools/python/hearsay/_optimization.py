"""Schedules, optimizers and regularizers that users write as one function."""

import math
import numbers

from numpy.typing import ArrayLike

from hearsay._functions import Call, Decorator, Name, as_pair, decorate
from hearsay._nodes import Vector
from hearsay._pickling import load_state, save_state


def _read_step(function: Call, t: int) -> float:
    value = function(t)
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"a schedule must return a finite, nonnegative number, but returned {value!r:.80}")
    return float(value)


def schedule(name: Name = None) -> Decorator:
    """Registers `f(t)` as a schedule. It returns the value in round t."""
    return decorate(name, "schedule", ["t: int"], _read_step)


def _descend(function: Call, x: Vector, gradient: Vector, step: float, kept: bytes) -> tuple[ArrayLike, bytes]:
    state = load_state(kept)
    return function(x, gradient, step, state), save_state(state)


def optimizer(name: Name = None) -> Decorator:
    """Registers `f(x, gradient, step, state)` for `algorithm.optimizer`. It returns x after one step.

    `state` is the node's dict, which is pickled between calls.
    """
    return decorate(name, "optimizer", ["x", "gradient", "step: float", "state"], _descend, reserved=["keep_state"])


def _penalize(function: Call, x: Vector) -> tuple[float, ArrayLike]:
    value, gradient = as_pair(function(x), "(value, gradient)")
    if not isinstance(value, numbers.Real):
        raise TypeError(f"a regularizer's value must be one number, but is {value!r:.80}")
    return float(value), gradient


def regularizer(name: Name = None) -> Decorator:
    """Registers `f(x)` for `problem.regularizer`. It returns a penalty and its gradient.

    The problem is then treated as neither convex nor smooth.
    """
    return decorate(name, "regularizer", ["x"], _penalize)
