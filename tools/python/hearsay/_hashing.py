"""A hash of users' code, and of the plain values that it reads. Comments, docstrings and layout do not count."""

import enum
import hashlib
import inspect
import sys
import types
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from hearsay._syntax import names_in, source_of, syntax_of, syntax_of_function


def is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def user_file(module: str) -> Path | None:
    """The source of a module of the user's; None for a library's."""
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    is_library = str(module).partition(".")[0] in {"hearsay", *sys.stdlib_module_names} or is_installed(file)
    return file if not is_library and file.suffix == ".py" and file.is_file() else None


def _is_written_by_user(name: str, member: Any) -> bool:
    """Python and its decorators add members to a class, and each version adds others."""
    if isinstance(member, types.FunctionType):
        return member.__module__ not in sys.stdlib_module_names and not _is_generated(name, member)
    is_reserved = name.startswith("_") and name.endswith("_")
    return not is_reserved and name not in ("_abc_impl", "_is_protocol")


def _is_generated(name: str, function: types.FunctionType) -> bool:
    """Whether a method was generated, like those of a dataclass."""
    is_users_own = function.__code__.co_name == name and source_of(function.__code__)
    return name.startswith("__") and (name.startswith("__annotate") or not is_users_own)


class _Hasher:
    """Hashes a component and everything that its code refers to. Library code is hashed only by name."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # keeps the object alive, so its id is not reused

        self.variables: list[tuple[dict[str, Any], str]] = []  # the globals that the code names, with their modules

    def objects(self) -> Iterator[Any]:
        return (value for _, value in self._seen.values())

    def add_bytes(self, part: bytes) -> None:
        self.digest.update(len(part).to_bytes(8) + part)  # or [1, 23] and [12, 3] would be the same

    def add(self, value: Any, module: str | None) -> None:
        """`module` is that of the code which names the value."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, enum.Enum):
            return self.add((type(value).__name__, value.name, value.value), module)
        if value is None or isinstance(value, float | int | complex | str | bytes | range | PurePath):
            return self.add_bytes(ascii(value).encode())
        if id(value) in self._seen:
            return self.add_bytes(b"again %d" % self._seen[id(value)][0])
        if not isinstance(value, tuple):  # whether equal tuples are one object is the compiler's choice
            self._seen[id(value)] = len(self._seen), value
        if isinstance(value, type) and _is_user_code(value, module):
            self._add_class(value)
        elif isinstance(value, types.FunctionType) and _is_user_code(value, module):
            self._add_function(value)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.add_bytes(repr(value.shape).encode() + value.tobytes())
        else:
            for part in _parts_of(value, module):
                self.add(part, module)

    def _add_function(self, function: types.FunctionType) -> None:
        if (file := Path(function.__code__.co_filename)).is_file():  # a notebook has none
            self.add_bytes(syntax_of(file.read_bytes()))
        self.add_bytes(syntax_of_function(function.__code__))
        held = dict(inspect.getclosurevars(function).nonlocals)
        self.add((function.__defaults__, function.__kwdefaults__, tuple(sorted(held.items()))), function.__module__)
        self.add(vars(function), function.__module__)
        spaces = [function.__globals__, held]
        for space in spaces:
            for name in names_in(function.__code__):
                self.variables.append((space, name))  # a run may create it
                if name not in space or name.startswith("__"):
                    continue
                value = space[name]
                self.add((name, value), function.__module__)
                is_own_module = isinstance(value, types.ModuleType) and user_file(value.__name__)
                if is_own_module and all(vars(value) is not other for other in spaces):
                    spaces.append(vars(value))  # as in config.step

    def _add_class(self, cls: type) -> None:
        for base in cls.__mro__:
            if _is_user_code(base, cls.__module__):
                self._seen.setdefault(id(base), (len(self._seen), base))
                members = sorted(item for item in vars(base).items() if _is_written_by_user(*item))
                self.add(tuple(members), base.__module__)


def _is_user_code(code: types.FunctionType | type, module: str | None) -> bool:
    is_named_here = module in (None, code.__module__) and code.__module__ != "builtins"
    return is_named_here or user_file(code.__module__) is not None


def _parts_of(value: Any, module: str | None) -> Iterable[Any]:
    """The parts to hash for a container, a wrapper or an object. An unknown object gives only its type's name."""
    torch = sys.modules.get("torch")
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, list | tuple | deque):
        return value
    if isinstance(value, set | frozenset):
        return sorted(repr(item) for item in value if isinstance(item, float | int | str | tuple))
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.BuiltinMethodType) and not isinstance(value.__self__, types.ModuleType):
        return [value.__name__, value.__self__]
    if type(value).__module__.startswith("scipy.stats"):
        return [type(value).__name__, getattr(value, "random_state", None)]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, types.ModuleType):
        file = user_file(value.__name__)
        return [syntax_of(file.read_bytes()) if file else value.__name__]
    if torch and isinstance(value, torch.nn.Module):
        return [repr(value), type(value)]  # its weights may be a run's scratch space
    if torch and type(value) is torch.Tensor and value.layout == torch.strided and not value.is_meta:
        return [value.detach().cpu().double().numpy()]
    if callable(value) and hasattr(value, "__name__"):
        return [value.__name__, getattr(value, "__wrapped__", None), getattr(value, "pyfunc", None)]
    if isinstance(value, Namespace | types.SimpleNamespace) or _is_user_code(type(value), module):
        return [type(value), getattr(value, "__dict__", None)]
    return [type(value).__name__]


def find_state(members: list[Any]) -> tuple[list[Any], list[tuple[dict[str, Any], str]]]:
    """The objects and the global variables that these functions and classes name, however indirectly."""
    hasher = _Hasher()
    hasher.add(members, None)
    return list(hasher.objects()), hasher.variables


def hash_code(members: list[Any], files: Iterable[Path], data_files: Iterable[Path] = ()) -> str:
    """Covers these files, these functions and classes, and the code and the values that they name."""
    hasher = _Hasher()
    for file in files:
        hasher.add_bytes(syntax_of(file.read_bytes()))
    for file in data_files:
        with file.open("rb") as data:
            hasher.add_bytes(hashlib.file_digest(data, "sha256").digest())
    hasher.add(members, None)
    return hasher.digest.hexdigest()[:16]
