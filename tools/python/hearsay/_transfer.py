"""Pickles the user's components for a machine that does not have their files.

Functions and classes travel by value, with the variables that they refer to. The receiver rebuilds each of the user's
modules around them, and does not run its top-level code, which may read files or start a study.
"""

import dataclasses
import importlib
import importlib.util
import io
import linecache
import pickle
import random
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

import numpy as np

from hearsay import _core
from hearsay._definitions import Definition
from hearsay._hashing import find_state, user_file
from hearsay._syntax import imports_in, source_of

Reference = tuple[str, ...]  # a module, and then the names of attributes


@dataclass
class PackedComponents:
    modules: dict[str, bytes | None]  # the source of each of the user's modules; None for a notebook
    files: dict[str, bytes]  # all that the components may import, by relative path
    sources: dict[str, bytes]  # by the file name in a code object, for tracebacks
    uses_torch: bool
    contents: bytes  # the definitions, and the variables of each module


def _user_modules() -> dict[str, types.ModuleType]:
    modules = {name: module for name, module in list(sys.modules.items()) if name == "__main__" or user_file(name)}
    # multiprocessing gives the main module a second name.
    return {name: module for name, module in modules.items() if module.__name__ == name}


def _references(modules: dict[str, types.ModuleType]) -> dict[int, Reference]:
    """The objects that the receiver has its own of, by id."""
    references: dict[int, Reference] = {
        id(random.random.__self__): ("random", "random", "__self__"),  # type: ignore[attr-defined]
        id(np.random.mtrand._rand): ("numpy.random.mtrand", "_rand"),
    }
    if torch := sys.modules.get("torch"):
        references[id(torch.default_generator)] = ("torch", "default_generator")
    own = {name: module for name, module in list(sys.modules.items()) if name.startswith("hearsay.")}
    for name, module in own.items():
        for key, value in vars(module).items():
            if isinstance(value, dict | list) or type(value).__name__ == "ContextVar":
                references[id(value)] = (name, key)
    for name, module in (own | modules).items():
        references[id(module)] = (name,)
        references[id(vars(module))] = (name, "__dict__")
    return references


def _cache_again(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _import_cloudpickle() -> Any:
    if importlib.util.find_spec("cloudpickle") is None:
        raise _core.InputError(
            "sending your own components to an executor needs cloudpickle, here and on the workers: "
            "run `pip install cloudpickle`"
        )
    return importlib.import_module("cloudpickle")


def _dump_by_value(value: Any, modules: dict[str, types.ModuleType]) -> bytes:
    cloudpickle = _import_cloudpickle()
    references = _references(modules)

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc,name-defined]
        def persistent_id(self, item: Any) -> Reference | None:
            return references.get(id(item))

        def reducer_override(self, item: Any) -> Any:
            if hasattr(type(item), "cache_info") and item.__module__ in modules:
                return _cache_again, (item.__wrapped__, item.cache_parameters())
            return super().reducer_override(item)

    file = io.BytesIO()
    pickler = Pickler(file)
    # A function must share its globals with its module, as it does here.
    pickler.globals_ref.update({id(vars(module)): vars(module) for module in modules.values()})
    added = modules.keys() - cloudpickle.list_registry_pickle_by_value()
    for name in added:
        cloudpickle.register_pickle_by_value(modules[name])
    try:
        pickler.dump(value)
    finally:
        for name in added:
            cloudpickle.unregister_pickle_by_value(modules[name])
    return file.getvalue()


def _reachable(definitions: list[Definition], modules: dict[str, types.ModuleType]) -> tuple[list[Any], dict[str, Any]]:
    """The objects that the components refer to, and the variables that they need from each module."""
    roots = [[*definition.members, *definition.options.values()] for definition in definitions]
    variables: dict[str, dict[str, Any]] = {}
    imported: set[str] = set()
    while True:
        objects, named = find_state([roots, variables])
        functions = [item for item in objects if isinstance(item, types.FunctionType)]
        # An import inside a function may use anything in the module.
        new = {name for function in functions for name in imports_in(function.__code__)} & modules.keys() - imported
        if not new:
            break
        imported |= new
        for name in new:
            variables[name] = {key: value for key, value in vars(modules[name]).items() if not key.startswith("__")}
    names = {id(vars(module)): name for name, module in modules.items()}
    for space, key in named:
        if id(space) in names and key in space and not key.startswith("__"):
            variables.setdefault(names[id(space)], {})[key] = space[key]
    # pickle, which saves checkpoints, finds a class by its name.
    for item in [item for item in objects if isinstance(item, type | types.FunctionType)]:
        if item.__module__ in modules and vars(modules[item.__module__]).get(item.__name__) is item:
            variables.setdefault(item.__module__, {})[item.__name__] = item
    return objects, variables


def pack(definitions: list[Definition], hashes: list[str]) -> bytes:
    """`hashes` are those of the definitions' code as the study started."""
    codes = [definition.read_code() for definition in definitions]
    frozen = [
        dataclasses.replace(definition, code=dataclasses.replace(code, hash=code_hash, files={}))
        for definition, code, code_hash in zip(definitions, codes, hashes, strict=True)
    ]
    modules = _user_modules()
    objects, variables = _reachable(definitions, modules)
    try:
        contents = _dump_by_value((frozen, variables), modules)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        names = ", ".join(f'{definition.kind} "{definition.name}"' for definition in definitions)
        raise _core.InputError(
            f"{names}: cannot be sent to the executor ({error}). Create open files, locks and connections inside "
            "your functions, not in global variables"
        ) from error
    functions = [item.__code__ for item in objects if isinstance(item, types.FunctionType)]
    packed = PackedComponents(
        modules={name: file.read_bytes() if (file := user_file(name)) else None for name in modules},
        files={place: text for code in codes for place, text in code.files.items()},
        sources={code.co_filename: source_of(code) for code in functions},
        uses_torch="torch" in sys.modules,
        contents=contents,
    )
    return pickle.dumps(packed)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, reference: Reference) -> Any:
        return reduce(getattr, reference[1:], importlib.import_module(reference[0]))


def _write(file: Path, text: bytes) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text)
    return str(file)


def _make_modules(packed: PackedComponents, folder: Path) -> None:
    for place, text in packed.files.items():
        _write(folder / place, text)
    for name, source in sorted(packed.modules.items()):
        module = sys.modules[name] = types.ModuleType(name)
        module.__path__ = [str(folder.joinpath(*name.split(".")))]
        if source is not None:
            module.__file__ = _write(folder / ".modules" / f"{name}.py", source)
        parent, _, child = name.rpartition(".")
        if parent in packed.modules:
            setattr(sys.modules[parent], child, module)


@contextmanager
def unpacked(packed_bytes: bytes, folder: Path) -> Iterator[list[Definition]]:
    """Fresh copies of the definitions and their variables. It replaces modules, so use it in a process of its own."""
    packed: PackedComponents = pickle.loads(packed_bytes)
    if packed.uses_torch and importlib.util.find_spec("torch"):
        importlib.import_module("torch").set_num_threads(1)
    for name, source in packed.sources.items():
        linecache.cache[name] = (len(source), None, source.decode(errors="replace").splitlines(keepends=True), name)
    _make_modules(packed, folder)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        definitions, variables = _Unpickler(io.BytesIO(packed.contents)).load()
        for name, values in variables.items():
            vars(sys.modules[name]).update(values)
        yield definitions
    finally:
        sys.path.remove(str(folder))
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(folder)) and name != "__main__":
                del sys.modules[name]
