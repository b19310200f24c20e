"""The hearsay command, with --import."""

import importlib
import importlib.util
import runpy
import signal
import sys
from contextlib import suppress
from pathlib import Path

from hearsay import _core
from hearsay._code import source_module_of
from hearsay._definitions import Definition, definitions
from hearsay._isolation import isolated_runs
from hearsay._processes import is_command
from hearsay._scenarios import ReachedRun, only_defining


def _import_file(file: Path) -> dict[str, object]:
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    return vars(module)


def _import_named(name: str) -> dict[str, object]:
    """Returns the module's globals."""
    is_file = name.endswith(".py")
    sys.path.insert(0, str(Path(name).resolve().parent if is_file else Path.cwd()))
    if is_file and Path(name).is_file():
        return _import_file(Path(name))
    if not is_file and importlib.util.find_spec(name.partition(".")[0]):
        return vars(importlib.import_module(name))
    print(f"hearsay: --import {name}: there is no such file or module: check the path", file=sys.stderr)
    raise SystemExit(2)


def _import_bundled(name: str, folder: Path) -> None:
    """Runs a main script as its author did, but stops at its first study."""
    sys.path.insert(0, str(folder))
    del sys.argv[1:]
    before = only_defining.set(True)
    with suppress(ReachedRun):
        if name.endswith(".py") and "/" in name:
            runpy.run_module(name.removesuffix(".py").replace("/", "."), run_name="__main__", alter_sys=True)
        elif name.endswith(".py"):
            runpy.run_path(str(folder / name), run_name="__main__")
        elif (folder / f"{name}.py").is_file() and (name in sys.stdlib_module_names or "." in name):
            _import_file(folder / f"{name}.py")
        else:
            importlib.import_module(name)
    only_defining.reset(before)


def _load(name: str, bundle_folder: str) -> list[Definition]:
    """Imports a file or a module, and returns what is newly defined."""
    known = set(definitions)
    home = None
    if bundle_folder:
        _import_bundled(name, Path(bundle_folder).absolute())
    elif home := source_module_of(_import_named(name)):
        home.import_word = name
    new = [definition for key, definition in definitions.items() if key not in known]
    for definition in new:
        definition.home = home or definition.home
    return new


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    is_command.set(True)
    with isolated_runs():
        return _core.main(sys.argv[1:], _load)


if __name__ == "__main__":
    sys.exit(main())
