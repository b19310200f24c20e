"""Which files the users' code opens for reading, as Python's audit hooks show."""

import inspect
import os
import sys
from collections import defaultdict
from pathlib import Path
from types import FrameType
from typing import Any

from hearsay._hashing import is_installed, user_file

_SYSTEM_FOLDERS = tuple(Path(folder) for folder in ("/proc", "/sys", "/dev", "/etc", os.path.dirname(os.__file__)))


class _Reads:
    def __init__(self) -> None:
        self.in_run: dict[str, None] | None = None  # in order; None outside a run
        self.written_in_run: set[str] = set()
        self.on_import: defaultdict[Path, dict[Path, None]] = defaultdict(dict)  # by the module's file
        self.has_begun_study = False


_reads = _Reads()


def _is_data(path: Path, opener: FrameType | None) -> bool:
    """A Python file is data where the user's code reads it or gives it to `runpy`. Imports are hashed as code."""
    module = opener.f_globals.get("__name__", "") if opener else ""
    is_code = path.suffix in (".py", ".pyc") and module != "runpy" and user_file(module) is None
    return not (is_code or is_installed(path) or any(path.is_relative_to(folder) for folder in _SYSTEM_FOLDERS))


def _importing_files(frame: FrameType | None) -> list[Path]:
    """The user modules that are being imported. Files that a library reads on import are ignored."""
    files: list[Path] = []
    while frame:
        if frame.f_globals.get("__package__") == __package__:
            break
        if frame.f_code.co_name == "<module>":
            file = Path(frame.f_code.co_filename).absolute()
            if is_installed(file) and not files:
                break
            # A main script later reads results, which its components do not depend on.
            if frame.f_globals.get("__name__") != "__main__" or not _reads.has_begun_study:
                files.append(file)
        frame = frame.f_back
    return files


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    name = os.fsdecode(arguments[0])
    path = Path(name).absolute()
    hook = inspect.currentframe()
    opener = hook.f_back if hook else None
    if not _is_data(path, opener):
        return
    # The mode r+, which np.memmap has by default, counts as reading.
    is_input = not arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
    if _reads.in_run is None:
        for module in _importing_files(opener) if is_input else []:
            _reads.on_import[module][path] = None
    elif is_input:
        _reads.in_run[name] = None
    else:
        _reads.written_in_run.add(name)


sys.addaudithook(_on_event)


def read_on_import(modules: list[Path]) -> list[Path]:
    return [path for module in modules for path in _reads.on_import.get(module, ()) if path.is_file()]


def begin_run() -> None:
    _reads.in_run = {}
    _reads.written_in_run = set()


def read_in_run() -> list[str]:
    """A file that the run also writes is a log or a cache, not an input."""
    return [name for name in _reads.in_run or () if name not in _reads.written_in_run and not os.path.isdir(name)]


def end_study() -> None:
    _reads.in_run = None
    _reads.has_begun_study = True
