"""A hash of users' code, and of the plain values that it reads."""

import hashlib
import inspect
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _function_bytes(function: types.FunctionType, seen: set[int]) -> Iterator[bytes]:
    if (file := Path(function.__code__.co_filename)).is_file():  # a notebook has none
        yield file.read_bytes()
    for code in _nested(function.__code__):
        yield code.co_code + repr(code.co_names).encode()
        read = [function.__globals__.get(name) for name in code.co_names]
        yield from _value_bytes([code.co_consts, read], seen, function.__module__)
    held = [function.__defaults__, function.__kwdefaults__, inspect.getclosurevars(function).nonlocals]
    yield from _value_bytes(held, seen, function.__module__)


def _value_bytes(value: Any, seen: set[int], module: str | None) -> Iterator[bytes]:
    """Other objects, and the functions of other modules, are passed over."""
    if isinstance(value, float | int | str | bytes | np.number):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield repr(value.shape).encode() + value.tobytes()
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _value_bytes(item, seen, module)
    elif inspect.isfunction(value) and module in (None, value.__module__) and id(value) not in seen:
        seen.add(id(value))
        yield from _function_bytes(value, seen)


def hash_code(members: list[Any]) -> str:
    """Covers these functions, their files, and the functions, numbers, text and arrays that they name."""
    digest = hashlib.sha256()
    for part in _value_bytes(members, set(), None):
        digest.update(len(part).to_bytes(8) + part)  # or [1, 23] and [12, 3] would be the same
    return digest.hexdigest()[:16]
