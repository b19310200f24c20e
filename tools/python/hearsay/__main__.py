"""The hearsay command, with --import."""

import importlib
import importlib.util
import signal
import sys
from pathlib import Path

from hearsay import _core
from hearsay._components import Definition, definitions


def _load(name: str) -> list[Definition]:
    """Imports a file or a module, and returns what is newly defined."""
    known = set(definitions)
    is_file = name.endswith(".py")
    folder = Path(name).resolve().parent if is_file else Path.cwd()
    sys.path.insert(0, str(folder))
    if (
        is_file
        and Path(name).is_file()
        and (spec := importlib.util.spec_from_file_location(Path(name).stem, name))
        and spec.loader
    ):
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(spec.name, module)
        spec.loader.exec_module(module)
    elif not is_file and importlib.util.find_spec(name.partition(".")[0]):
        importlib.import_module(name)
    else:
        print(f"hearsay: --import {name}: there is no such file or module: check the path", file=sys.stderr)
        raise SystemExit(2)
    return [definition for key, definition in definitions.items() if key not in known]


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.main(sys.argv[1:], _load)


if __name__ == "__main__":
    sys.exit(main())
