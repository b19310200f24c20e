"""From a file or a dict, with arrays and graphs in it, to a study."""

import hashlib
import io
import json
import os
import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from hearsay import _core
from hearsay._control import define_unnamed_callback
from hearsay._definitions import definitions
from hearsay._dispatch import Dispatcher, Executor
from hearsay._graphs import read_graph
from hearsay._isolation import isolated_runs
from hearsay._problems import Problem
from hearsay._processes import restoring_torch_threads
from hearsay._results import PathLike, Results, Run

Scenario = PathLike | Mapping[str, Any]


class Request:
    """A scenario as the simulator takes it: JSON, and the files that were given in memory."""

    def __init__(self, scenario: Scenario, changes: Mapping[str, Any] | None) -> None:
        self.definitions = list(definitions.values())
        self.memory: dict[str, bytes] = {}
        self.path = None if isinstance(scenario, Mapping) else os.fspath(scenario)
        self.text = json.dumps(self._plain(scenario, "")) if isinstance(scenario, Mapping) else ""
        self.sets = [f"{key}={json.dumps(self._plain(value, key))}" for key, value in (changes or {}).items()]

    def _keep(self, array: Any) -> str:
        file = io.BytesIO()
        np.save(file, np.ascontiguousarray(array), allow_pickle=False)
        path = f"memory:{hashlib.sha256(file.getbuffer()).hexdigest()[:16]}.npy"
        self.memory[path] = file.getvalue()
        return path

    def _plain(self, value: Any, key: str) -> Any:
        name = key.rpartition(".")[2]
        if name in ("data", "test_data") and (source := self._tensors(value, key)):
            return source
        is_array = hasattr(value, "__array__") and np.ndim(value) > 0
        if hasattr(value, "is_directed") or (is_array and name == "topology"):
            nodes, pairs, directed = read_graph(value)
            return {"type": "edges", "nodes": nodes, "edges": pairs.tolist(), "directed": directed}
        if is_array and name == "weights":
            return {"type": "matrix", "rows": np.asarray(value).tolist()}
        if is_array and name in ("features", "labels"):
            return self._keep(value)
        is_pair_of_arrays = isinstance(value, tuple) and len(value) == 2 and hasattr(value[0], "__array__")
        if is_pair_of_arrays and name in ("data", "test_data"):
            return {"type": "npy", "features": self._keep(value[0]), "labels": self._keep(value[1])}
        if isinstance(value, Mapping):
            return {
                child: self._listed(item, child) if name in ("sweep", "grid") else self._plain(item, child)
                for child, item in value.items()
            }
        if isinstance(value, list | tuple | range):
            return [self._plain(item, "") for item in value]
        if hasattr(value, "__array__"):
            return np.asarray(value).tolist()
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def _tensors(self, value: Any, key: str) -> Any:
        """The source `tensors`, if the value is a Dataset, or has one under "dataset" beside other keys."""
        others = dict(value) if isinstance(value, Mapping) else {"dataset": value}
        dataset = others.pop("dataset", None)
        if "torch" not in sys.modules or not isinstance(dataset, sys.modules["torch"].utils.data.Dataset):
            return None
        from hearsay._datasets import read_dataset

        inputs, names, labels = read_dataset(dataset, key)
        source = {"type": "tensors", "inputs": list(map(self._keep, inputs)), "labels": self._keep(labels)}
        return source | ({"names": names} if names else {}) | self._plain(others, "")

    def _listed(self, values: Any, key: str) -> Any:
        if isinstance(values, list | tuple):
            return [self._plain(value, key) for value in values]
        return self._plain(values, "")


class ReachedRun(BaseException):
    """Ends a bundle's script where it would start a study of its own."""


only_defining = ContextVar("only_defining", default=False)


class _TemporaryFolder:
    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="hearsay-")
        self.removal = weakref.finalize(self, _remove, self.path, os.getpid())


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker must not delete it during garbage collection
        shutil.rmtree(folder, ignore_errors=True)


def run(
    scenario: Scenario,
    *,
    set: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    threads: int = 0,
    trace: bool = False,
    force: bool = False,
    checkpoint: bool = False,
    resume: bool = False,
    callback: Callable[[dict[str, float]], object] | None = None,
    executor: Executor | None = None,
) -> Results:
    """Simulates a scenario. `set` maps dotted keys to values. Without `out`, the files last as long as the result.

    `checkpoint` and `resume` are the command's --checkpoint and --continue. `callback` is given each recorded point,
    and stops that run by returning True. The runs then stay in this process, unless `threads` says otherwise.

    `executor` is a `concurrent.futures.Executor` whose workers perform the runs. `threads` then limits the number of
    runs that are submitted at once.
    """
    if executor is not None and callback is not None:
        raise _core.InputError("`callback` runs in this process, so it cannot be used with `executor`: remove one")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"`executor` must be a concurrent.futures.Executor, not {type(executor).__name__}")
    if (checkpoint or resume) and out is None:
        raise _core.InputError("checkpoints are kept in the result folder: give `out`")
    if only_defining.get():
        raise ReachedRun
    if callback is not None:
        set = {**(set or {}), "record.callback": define_unnamed_callback(callback)}
        threads = threads or 1
    temporary = _TemporaryFolder() if out is None else None
    folder = temporary.path if temporary else os.fspath(out or ".")
    dispatcher: Dispatcher | None = None
    try:
        with restoring_torch_threads(), isolated_runs():
            request = Request(scenario, set)
            if executor is not None:
                dispatcher = Dispatcher(executor, request.memory, threads)
            text, cautions = _core.run(request, folder, threads, trace, force, checkpoint, resume, dispatcher)
    except BaseException as error:
        if temporary and any(Path(folder).glob("runs/*/result.json")):
            temporary.removal.detach()
            error.add_note(f"The finished runs are kept: to reuse them, pass out={folder!r}")
        raise
    finally:
        if dispatcher:
            dispatcher.close()
    if dispatcher and dispatcher.failure:
        cautions.append(f"the executor failed, so the remaining runs were made here: {dispatcher.failure}")
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    return Results(folder, text, temporary)


def analyze(scenario: Scenario, *, set: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
    """Analyzes without simulating. Returns each run's `variant`, `parameters`, `seed` and `analysis`."""
    with isolated_runs():
        runs: list[dict[str, Any]] = json.loads(_core.analyze(Request(scenario, set)))["runs"]
    return runs


def open_problem(source: Scenario | Run, *, set: Mapping[str, Any] | None = None) -> Problem:
    """The problem of a run, or of a scenario's first run."""
    request = Request(source._folder / "scenario.json" if isinstance(source, Run) else source, set)
    if isinstance(source, Run):
        stored = source._folder.parents[1].glob("inputs/*")
        request.memory |= {f"memory:{file.name}": file.read_bytes() for file in stored}
    with restoring_torch_threads(), isolated_runs():
        return Problem(*_core.open_problem(request))
