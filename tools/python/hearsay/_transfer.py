"""Packs the user's components for a machine that does not have their files.

Functions and classes travel by value, with the variables that they refer to. The receiver rebuilds each of the user's
modules around them, and does not run its top-level code, which may read files or start a study.
"""

import dataclasses
import importlib
import importlib.util
import linecache
import pickle
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from hearsay._core import InputError
from hearsay._definitions import Definition
from hearsay._hashing import find_state, hash_code, user_file
from hearsay._pickler import PICKLING_ERRORS, Modules, Pickled, can_pickle, dump_by_value, load
from hearsay._syntax import imports_in, names_in, source_of

Variables = dict[str, dict[str, Any]]  # by module, and then by name

# The NAME of each torch.get_NAME and torch.set_NAME that changes results.
_TORCH_SETTINGS = ("default_dtype", "float32_matmul_precision", "deterministic_debug_mode")


@dataclass
class _PackedModule:
    source: bytes | None  # None for a notebook
    package: str | None
    is_package: bool
    names: set[str]  # of all its variables, including those that are not sent


@dataclass
class _PackedComponents:
    modules: dict[str, _PackedModule]
    files: dict[str, bytes]  # all that the components may import, by relative path
    sources: dict[str, bytes]  # by the file name in a code object, for tracebacks
    numpy_errors: dict[str, Any]
    torch_settings: bytes | None  # pickled apart, since loading them imports PyTorch
    installed_hashes: dict[str, str]  # of the components that come from installed packages
    contents: bytes  # the definitions and the Variables


def _user_modules() -> Modules:
    modules = {name: module for name, module in list(sys.modules.items()) if name == "__main__" or user_file(name)}
    # multiprocessing gives the main module a second name.
    return {name: module for name, module in modules.items() if module.__name__ == name}


def _named_variables(definitions: list[Definition], modules: Modules) -> Variables:
    """The global variables that the components name. The user may also have changed those of an installed package."""
    variables: Variables = {}
    _, named = find_state([[*definition.members, *definition.options.values()] for definition in definitions])
    for space, key in named:
        name = space.get("__name__", "")
        is_global = name in sys.modules and vars(sys.modules[name]) is space
        if not is_global or key not in space or key.startswith("__") or name.startswith("hearsay."):
            continue
        if name in modules or (not callable(space[key]) and can_pickle(space[key], modules)):
            variables.setdefault(name, {})[key] = space[key]
    return variables


def _modules_needed_whole(pickled: Pickled, modules: Modules) -> set[str]:
    """The modules in which the code may look up any name."""
    needed = set(pickled.modules)
    for function in [item for item in pickled.code if isinstance(item, types.FunctionType)]:
        if not {"globals", "eval", "exec"}.isdisjoint(names_in(function.__code__)):
            needed.add(function.__module__)
        packages = list(accumulate(function.__module__.split("."), "{}.{}".format))  # for relative imports
        for name in imports_in(function.__code__):
            needed |= {name, *(f"{package}.{name.lstrip('.')}" for package in packages)}
    return needed & modules.keys()


def _dump(definitions: list[Definition], variables: Variables, modules: Modules) -> Pickled:
    """Adds to `variables` until they contain all that the pickled code needs."""
    whole: set[str] = set()
    while True:
        pickled = dump_by_value((definitions, variables), modules)
        count = sum(map(len, variables.values()))
        for name in _modules_needed_whole(pickled, modules) - whole:
            whole.add(name)
            for key, value in list(vars(modules[name]).items()):
                if not key.startswith("__") and can_pickle(value, modules):
                    variables.setdefault(name, {})[key] = value
        # pickle, which saves checkpoints, finds a class by its name.
        for item in pickled.code:
            is_global = item is vars(modules[item.__module__]).get(item.__name__)
            if is_global:
                variables.setdefault(item.__module__, {})[item.__name__] = item
        if sum(map(len, variables.values())) == count:
            return pickled


def _label(definition: Definition) -> str:
    return f'{definition.kind} "{definition.name}"'


def _refuse(definitions: list[Definition], variables: Variables, modules: Modules, error: Exception) -> NoReturn:
    data = [(key, value) for space in variables.values() for key, value in space.items() if not callable(value)]
    culprit = next((f"the variable `{key}`" for key, value in data if not can_pickle(value, modules)), "an object")
    raise InputError(
        f"{', '.join(map(_label, definitions))}: cannot be sent to the executor, because {culprit} cannot be pickled "
        f"({error}): create it inside your function or class"
    ) from error


def _hash_installed(definitions: list[Definition], modules: set[str]) -> dict[str, str]:
    """Installed code travels by name, so the receiver must check that it has the same."""
    installed = [each for each in definitions if getattr(each.target, "__module__", "__main__") not in modules]
    return {_label(definition): hash_code([definition.target], []) for definition in installed}


def _pack_module(name: str, module: types.ModuleType) -> _PackedModule:
    file = user_file(name)
    source = file.read_bytes() if file else None
    return _PackedModule(source, module.__package__, hasattr(module, "__path__"), set(vars(module)))


def _pack_torch_settings() -> bytes | None:
    if torch := sys.modules.get("torch"):
        return pickle.dumps({name: getattr(torch, f"get_{name}")() for name in _TORCH_SETTINGS})
    return None


def pack(definitions: list[Definition], hashes: list[str]) -> bytes:
    """`hashes` are those of the definitions' code as the study started."""
    codes = [definition.read_code() for definition in definitions]
    frozen = [
        dataclasses.replace(definition, code=dataclasses.replace(code, hash=code_hash, files={}))
        for definition, code, code_hash in zip(definitions, codes, hashes, strict=True)
    ]
    modules = _user_modules()
    variables = _named_variables(definitions, modules)
    try:
        pickled = _dump(frozen, variables, modules)
    except PICKLING_ERRORS as error:
        _refuse(definitions, variables, modules, error)
    functions = [item.__code__ for item in pickled.code if isinstance(item, types.FunctionType)]
    packed = _PackedComponents(
        modules={name: _pack_module(name, module) for name, module in modules.items()},
        files={place: text for code in codes for place, text in code.files.items()},
        sources={code.co_filename: source_of(code) for code in functions},
        numpy_errors=dict(np.geterr()),
        torch_settings=_pack_torch_settings(),
        installed_hashes=_hash_installed(definitions, set(modules)),
        contents=pickled.contents,
    )
    return pickle.dumps(packed)


def _write(file: Path, text: bytes) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text)
    return str(file)


def _make_module(name: str, packed: _PackedModule, folder: Path) -> types.ModuleType:
    def report_missing(key: str) -> NoReturn:
        # After an AttributeError, `getattr` with a default would silently give another value than on the sender.
        if key in packed.names and not key.startswith("__"):
            raise InputError(f"{name}.{key} was not sent to the worker: create it inside your function or class")
        raise AttributeError(f"module {name!r} has no attribute {key!r}")

    module = types.ModuleType(name)
    vars(module).update(__package__=packed.package, __getattr__=report_missing)
    if packed.is_package:
        module.__path__ = [str(folder.joinpath(*name.split(".")))]
    if packed.source is not None:
        module.__file__ = _write(folder / ".modules" / f"{name}.py", packed.source)
    return module


def _prepare_interpreter(packed: _PackedComponents, folder: Path) -> None:
    np.seterr(**packed.numpy_errors)
    if packed.torch_settings and importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        torch.set_num_threads(1)
        for name, value in pickle.loads(packed.torch_settings).items():
            if getattr(torch, f"get_{name}")() != value:  # a setter may import much of PyTorch
                getattr(torch, f"set_{name}")(value)
    for name, source in packed.sources.items():
        linecache.cache[name] = (len(source), None, source.decode(errors="replace").splitlines(keepends=True), name)
    for place, text in packed.files.items():
        _write(folder / place, text)
    for name in sorted(packed.modules):
        sys.modules[name] = _make_module(name, packed.modules[name], folder)
        parent, _, child = name.rpartition(".")
        if parent in packed.modules:
            setattr(sys.modules[parent], child, sys.modules[name])
    importlib.invalidate_caches()


@contextmanager
def unpacked(packed_bytes: bytes, folder: Path) -> Iterator[list[Definition]]:
    """Fresh copies of the definitions and their variables. It replaces modules, so use it in a process of its own."""
    packed: _PackedComponents = pickle.loads(packed_bytes)
    _prepare_interpreter(packed, folder)
    sys.path.insert(0, str(folder))
    try:
        definitions, variables = load(packed.contents)
        for name, values in variables.items():
            vars(importlib.import_module(name)).update(values)
        for label, code_hash in _hash_installed(definitions, set(packed.modules)).items():
            if code_hash != packed.installed_hashes[label]:
                raise InputError(
                    f"{label} is different on a worker: install the same version of its package there, and do not "
                    "change its classes in your script"
                )
        yield definitions
    finally:
        sys.path.remove(str(folder))
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(folder)) and name != "__main__":
                del sys.modules[name]
