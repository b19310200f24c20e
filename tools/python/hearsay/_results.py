"""Result folders and traces as NumPy arrays."""

import html
import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay import _core, _plots
from hearsay._definitions import definitions
from hearsay._isolation import isolated_runs
from hearsay._processes import restoring_torch_threads

PathLike = str | os.PathLike[str]
Columns = dict[str, NDArray[Any]]
_ALL_EVENTS = 2**63


def _with_arrays(values: dict[str, Any]) -> dict[str, Any]:
    """Lists of numbers become arrays, and null becomes NaN."""

    def convert(value: Any) -> Any:
        if isinstance(value, list) and not any(isinstance(item, str) for item in value):
            return np.array(value, dtype=float)
        return np.nan if value is None else value

    return {name: convert(value) for name, value in values.items()}


def _as_cells(values: dict[str, Any]) -> dict[str, Any]:
    return {key: json.dumps(value) if isinstance(value, list | dict) else value for key, value in values.items()}


def _describe_run(entry: dict[str, Any]) -> dict[str, Any]:
    """The cells that say which run a row is from, and how far it can be trusted."""
    remarks = [entry[key] for key in ("reason", "shortfall") if key in entry] + entry.get("cautions", [])
    names = {"run": entry["id"], "variant": entry["variant"], "seed": entry["seed"]}
    parameters = _as_cells(entry["parameters"] | entry.get("tuned", {}))
    return names | parameters | {"status": entry["status"], "remarks": "; ".join(remarks)}


class Run:
    """One run of a study."""

    def __init__(self, entry: dict[str, Any], folder: Path, owner: object) -> None:
        self.id: str = entry["id"]
        """The run's folder name under `runs/`."""
        self.variant: str = entry["variant"]
        """The variant's name."""
        self.parameters: dict[str, Any] = entry["parameters"]
        """The swept values."""
        self.tuned: dict[str, Any] = entry.get("tuned", {})
        """The values that tuning chose."""
        self.seed: int = entry["seed"]
        """The random seed."""
        self.status: str = entry["status"]
        """The outcome: "ok", "diverged" or "stalled"."""
        self.fingerprint: str = entry["fingerprint"]
        """The hash that identifies the run's execution."""
        self.metrics = {
            name: np.load(folder / value) if isinstance(value, str) and value.endswith(".npy") else value
            for name, value in _with_arrays(entry["metrics"]).items()
        }
        """The final values, including `model` and `states` if recorded."""
        self.analysis = _with_arrays(entry["analysis"])
        """The theoretical values and notes."""
        self.trace = folder / entry["trace"] if entry["trace"] else None
        """The trace's path, or None."""
        self._folder = folder / "runs" / self.id
        self._owner = owner

    @cached_property
    def curves(self) -> Columns:
        """Each metric at each recorded point."""
        stored = json.loads((self._folder / "result.json").read_bytes())
        if isinstance(stored["rows"], str):
            return dict(zip(stored["columns"], np.load(self._folder / "curves.npy").T, strict=True))
        return {
            name: np.array([row[at] if at < len(row) else None for row in stored["rows"]], dtype=float)
            for at, name in enumerate(stored["columns"])
            if name not in ("model", "states")
        }

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status}>"


class Results:
    """A result folder. It prints as the table of final values. A notebook displays it as the report."""

    def __init__(self, folder: PathLike, text: str, owner: object = None) -> None:
        self.folder = Path(folder).absolute()
        """The folder's path."""
        self.summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_bytes())
        """The contents of `summary.json`."""
        self.runs = [Run(entry, self.folder, owner) for entry in self.summary["runs"]]
        """A list with one `Run` per run."""
        self.comparisons = [_with_arrays(entry) for entry in self.summary.get("comparisons", [])]
        """The statistical comparisons, as a list of dicts."""
        self.slopes = [_with_arrays(entry) for entry in self.summary.get("slopes", [])]
        """The fitted slopes, as a list of dicts."""
        self._text = text
        self._owner = owner

    @cached_property
    def metrics(self) -> Columns:
        """The columns of `metrics.csv`."""
        tables = []
        for run in self.runs:
            rounds = run.curves["rounds"]
            labels = {"run": run.id, "variant": run.variant, "seed": run.seed, "round": rounds}
            labels |= _as_cells(run.parameters)
            tables.append({key: np.full(len(rounds), value) for key, value in labels.items()} | run.curves)
        names = dict.fromkeys(name for table in tables for name in table)
        return {
            name: np.concatenate([table.get(name, np.full(len(table["run"]), np.nan)) for table in tables])
            for name in names
        }

    def to_pandas(self, *, final: bool = False) -> Any:
        """A DataFrame with one row per recorded point, or per run with `final`.

        It includes swept and tuned values, `status` and `remarks`. Failed runs are included.
        """
        import pandas

        runs = pandas.DataFrame([_describe_run(entry) for entry in self.summary["runs"]])
        if final:
            numbers = [{key: value for key, value in run.metrics.items() if np.ndim(value) == 0} for run in self.runs]
            return runs.join(pandas.DataFrame(numbers))
        points = pandas.concat(
            [pandas.DataFrame(run.curves, index=[at] * len(run.curves["rounds"])) for at, run in enumerate(self.runs)]
        )
        return runs.join(points).reset_index(drop=True)

    def plot(self, y: str | Sequence[str], x: str = "rounds", *, ax: Any = None, **keys: Any) -> Any:
        """Draws the report's means, 95% bands and failed runs, and returns the matplotlib axes.

        `x` is a metric, or for final values a swept key or "variant". `keys` are those of `plots`, except `panels`.
        """
        choice = json.dumps({"y": y, "x": x} | keys, default=lambda value: np.asarray(value).tolist())
        return _plots.draw(json.loads(_core.describe_plot(os.fspath(self.folder), choice)), ax)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        page = html.escape((self.folder / "report.html").read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{page}" sandbox width="100%" height="720" style="border: 0"></iframe>'


def load(folder: PathLike) -> Results:
    """Rebuilds the summary of a result folder, and returns its `Results`."""
    return Results(folder, _core.describe(os.fspath(folder)))


def read_trace(path: PathLike, *, first: int = 1, last: int | None = None, payloads: bool = False) -> Columns:
    """Returns a trace's events as columns. The column `peer` is -1 for events without a peer.

    `payloads` adds the column "payload", with a list of arrays for each message and None for other events. If the trace
    stores no payloads, the run is executed again.
    """
    until = _ALL_EVENTS if last is None else last
    if payloads:
        with restoring_torch_threads(), isolated_runs():
            columns = _core.read_events(os.fspath(path), first, until, True, list(definitions.values()))
        columns["payload"] = np.fromiter(columns["payload"], dtype=object)
    else:
        columns = _core.read_events(os.fspath(path), first, until, False, [])
    columns["kind"] = np.array(_core.event_kinds, dtype=object)[columns["kind"]]
    return columns


def replay(path: PathLike, *, event: int | None = None) -> list[dict[str, Any]]:
    """Replays a trace up to `event`, and returns each node's named state. Raises `Mismatch` if the run differs."""
    with restoring_torch_threads(), isolated_runs():
        states = _core.replay(os.fspath(path), list(definitions.values()), _ALL_EVENTS if event is None else event)
    return [_with_arrays(state) for state in json.loads(states)]
