"""Compressors that users write as one function."""

import math
import numbers
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hearsay._functions import Call, Decorator, Name, as_pair, decorate
from hearsay._nodes import Vector
from hearsay._pickling import load_state, save_state

_MAX_BITS = 10**10


class Tensor(NamedTuple):
    """One array of the model's parameters."""

    name: str
    """The array's name."""
    shape: tuple[int, ...]
    """The array's shape."""
    offset: int
    """The array's first index in x."""

    def of(self, x: Vector) -> Vector:
        """A writable view of this array's part of x, in its shape."""
        return x[self.offset : self.offset + math.prod(self.shape)].reshape(self.shape)


def _compress(
    extras: Sequence[str], function: Call, x: Vector, random: object, tensors: list[Any], kept: bytes
) -> tuple[ArrayLike, int, bytes]:
    state = load_state(kept)
    offered = {"tensors": [Tensor(name, tuple(shape), offset) for name, shape, offset in tensors], "state": state}
    decoded, bits = as_pair(function(x, random, *(offered[name] for name in extras)), "(decoded vector, bits)")
    if np.iscomplexobj(decoded):
        raise TypeError("the decoded vector is complex: take its .real")
    if not isinstance(bits, numbers.Real) or not 0 <= float(bits) <= _MAX_BITS:
        raise ValueError(f"bits must be a number from 0 to {_MAX_BITS:.0e}, but is {bits!r}")
    return decoded, math.ceil(float(bits)), save_state(state)


def compressor(
    name: Name = None, *, unbiased: bool = False, contractive: bool = False, tensors: bool = False, state: bool = False
) -> Decorator:
    """Registers `f(x, random)` for `algorithm.compressor`. It returns the decoded vector and its size in bits.

    `unbiased` and `contractive` declare its properties, for the notes on which theorems apply. A method that needs a
    contractive compressor scales one that is only unbiased.

    `tensors` and `state` each add an input, in that order. `tensors` is a list with one `Tensor` per parameter array.
    `state` is the sender's dict, which is pickled between calls.
    """
    extras = [extra for extra, is_wanted in (("tensors", tensors), ("state", state)) if is_wanted]
    return decorate(
        name,
        "compressor",
        ["x", "random", *extras],
        partial(_compress, extras),
        caveat="The bits of the compressor {} are those that its author states; they are not verified by encoding.",
        unbiased=unbiased,
        contractive=contractive,
        tensors=tensors,
        state=state,
    )
