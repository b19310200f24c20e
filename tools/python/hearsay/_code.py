"""The files that a user's component comes from."""

import ast
import inspect
import os
import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from hearsay._file_reads import read_on_import
from hearsay._hashing import hash_code, is_installed, user_file


@dataclass
class SourceModule:
    """A module whose import defines a component."""

    module: str
    file: Path
    is_main: bool = False
    import_word: str = ""  # the argument of --import

    @property
    def root(self) -> Path:
        """The folder from which it is imported."""
        depth = 0 if self.module == self.file.stem else self.module.count(".") + (self.file.name == "__init__.py")
        return self.file.parents[depth]

    @property
    def place(self) -> str:
        return self.file.relative_to(self.root).as_posix()


@dataclass
class Code:
    """Corresponds to Script in sim/config/registry.hpp."""

    hash: str
    module: str  # for a main script, its relative path
    import_word: str
    files: dict[str, bytes]
    environment: str


def source_module_of(names: dict[str, Any]) -> SourceModule | None:
    """Finds the module from its globals. Returns None for a notebook."""
    file = Path(names.get("__file__") or "").absolute()
    if not file.is_file():
        return None
    spec = names.get("__spec__")
    return SourceModule(spec.name if spec else file.stem, file, names["__name__"] == "__main__")


def find_calling_module() -> SourceModule | None:
    """The module of the code that is calling into this package."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return source_module_of(frame.f_globals) if frame else None


@lru_cache(maxsize=256)
def _imports_in(source: bytes) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]


def _imported_names(home: SourceModule) -> Iterator[str]:
    """The module's package, and each name that it may import, with the packages above them."""
    package = Path(home.place).parent.parts
    names = [".".join(package)]
    for node in _imports_in(home.file.read_bytes()):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        else:
            start = package[: len(package) - node.level + 1] if node.level > 0 else ()
            names += [".".join(filter(None, [*start, node.module, alias.name])) for alias in node.names]
    for name in filter(None, names):
        yield from accumulate(name.split("."), "{}.{}".format)


def _find_user_file(name: str, importer: SourceModule) -> Path | None:
    """Finds a module that is next to its importer, or that is elsewhere but not an installed library."""
    top = name.partition(".")[0]
    if top == __package__ or (is_installed(importer.file) and top != importer.module.partition(".")[0]):
        return None
    path = importer.root.joinpath(*name.split("."))
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None) or user_file(name)


def _user_files(home: SourceModule) -> dict[str, Path]:
    """The module's file and all user files that it imports, directly or not, by their paths in a bundle."""
    files = {home.place: home.file}
    waiting = [home]
    for importer in waiting:
        for name in _imported_names(importer):
            if (file := _find_user_file(name, importer)) and (found := SourceModule(name, file)).place not in files:
                files[found.place] = file
                waiting.append(found)
    return files


def _describe_environment() -> str:
    libraries = [f"{name} {sys.modules[name].__version__}" for name in ("numpy", "torch") if name in sys.modules]
    return ", ".join([f"Python {platform.python_version()}", *libraries])


def read_code(members: list[Any], home: SourceModule | None) -> Code:
    if home is None or not home.file.is_file():
        return Code(hash_code(members, []), "", "", {}, _describe_environment())
    files = _user_files(home)
    texts = {place: file.read_bytes() for place, file in files.items()}
    is_in_package = home.root != home.file.parent
    word = home.import_word or (home.module if is_in_package else os.path.relpath(home.file))
    module = home.place if home.is_main else home.module
    code_hash = hash_code(members, files.values(), read_on_import(list(files.values())))
    return Code(code_hash, module, word, texts, _describe_environment())
