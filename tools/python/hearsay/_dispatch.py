"""Sends a study's runs to an executor, and stores the files that come back."""

import concurrent.futures
import hashlib
import os
import pickle
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from hearsay import _isolation
from hearsay._definitions import definitions
from hearsay._processes import WorkerTraceback
from hearsay._transfer import pack
from hearsay._worker import Assignment, Reply, describe_program, perform_run

_ATTEMPTS = 4  # for a run whose worker dies
_SMALL_INPUT = 64 << 10  # bytes; it goes with every run
_BYTES_SUBMITTED = 1 << 30  # limits the unfinished runs, each of which may hold a copy of the inputs
_FEWEST_SUBMITTED, _MOST_SUBMITTED = 4, 1000
_POLL_SECONDS = 0.02

# A run's id, its RunTask, the paths of its inputs and of its checkpoints, and the hash of each component that it uses.
Description = tuple[str, bytes, list[str], list[str], dict[str, str]]


class Executor(Protocol):
    """Its futures need `done`, `result` and `cancel`."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


@dataclass
class _Job:
    number: int
    failures: int = 0
    needs_all_inputs: bool = False
    run_id: str = ""
    sent_files: tuple[str, ...] = ()
    sent_bytes: int = 0


class _Inputs:
    """The data files and the components of a study, by hash."""

    def __init__(self, memory: Mapping[str, bytes]) -> None:
        self._memory = memory
        self._digests: dict[object, str] = {}
        self.contents: dict[str, bytes] = {}
        # Where every run gets a new process, as with submitit, no input ever enters this set.
        self.kept_by_workers: set[str] = set()

    def _add(self, key: object, read: Callable[[], bytes]) -> str:
        if key not in self._digests:
            contents = read()
            self._digests[key] = digest = hashlib.sha256(contents).hexdigest()
            self.contents[digest] = contents
        return self._digests[key]

    def add_file(self, path: str) -> str:
        return self._add(path, lambda: self._memory[path] if path in self._memory else Path(path).read_bytes())

    def add_components(self, hashes: Mapping[str, str]) -> str | None:
        def read() -> bytes:
            by_label = {f'{kind} "{name}"': definition for (kind, name), definition in definitions.items()}
            _isolation.current().undo_run()  # building the study's runs has called the user's code
            return pack([by_label[label] for label in hashes], list(hashes.values()))

        return self._add(tuple(hashes.items()), read) if hashes else None

    def should_attach(self, digest: str) -> bool:
        return len(self.contents[digest]) <= _SMALL_INPUT or digest not in self.kept_by_workers


def _wait_for_any(futures: list[Any]) -> None:
    if all(isinstance(future, concurrent.futures.Future) for future in futures):
        concurrent.futures.wait(futures, 1, concurrent.futures.FIRST_COMPLETED)
    elif not any(future.done() for future in futures):
        time.sleep(_POLL_SECONDS)


def _store(folder: Path, files: Mapping[str, bytes], sent: tuple[str, ...]) -> None:
    # A run with a result.json is complete.
    for name in sorted(files, key=lambda name: name.endswith("/result.json")):
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(f"{file.name}.{os.getpid()}.partial")
        partial.write_bytes(files[name])
        partial.replace(file)
    for name in sent - files.keys():
        (folder / name).unlink(missing_ok=True)


class Dispatcher:
    """Lasts for one study. Implements RunDelegate of tools/runner/study.hpp."""

    def __init__(self, executor: Executor, memory: Mapping[str, bytes], most_at_once: int) -> None:
        self._executor = executor
        self._inputs = _Inputs(memory)
        self._most_at_once = most_at_once
        self._study = uuid.uuid4().hex
        self._is_broken = False
        self._waiting: deque[_Job] = deque()
        self._submitted: list[tuple[Any, _Job]] = []

    def _has_room(self) -> bool:
        count = len(self._submitted)
        if self._most_at_once > 0:
            return count < self._most_at_once
        held = sum(job.sent_bytes for _, job in self._submitted)
        return count < _FEWEST_SUBMITTED or (count < _MOST_SUBMITTED and held < _BYTES_SUBMITTED)

    def _give_up_on_executor(self, error: Exception) -> None:
        if not self._is_broken:
            warnings.warn(f"the executor has failed, so the remaining runs are made here: {error}", stacklevel=6)
        self._is_broken = True

    def _submit(self, job: _Job, description: Description, folder: Path) -> None:
        job.run_id, task, paths, checkpoints, hashes = description
        inputs = [self._inputs.add_file(path) for path in paths]
        components = self._inputs.add_components(hashes)
        attached = {
            digest: self._inputs.contents[digest]
            for digest in filter(None, [*inputs, components])
            if job.needs_all_inputs or self._inputs.should_attach(digest)
        }
        replaceable = [*checkpoints, f"runs/{job.run_id}/files-read.json"]
        files = {name: (folder / name).read_bytes() for name in replaceable if (folder / name).exists()}
        assignment = pickle.dumps(Assignment(task, inputs, components, attached, files, os.getcwd()))
        job.sent_files, job.sent_bytes = tuple(files), len(assignment)
        try:
            future = self._executor.submit(perform_run, describe_program(), self._study, uuid.uuid4().hex, assignment)
        except concurrent.futures.BrokenExecutor as error:
            self._give_up_on_executor(error)
        else:
            self._submitted.append((future, job))

    def _retry(self, job: _Job, error: Exception) -> None:
        job.failures += 1
        if job.failures == _ATTEMPTS:
            raise RuntimeError(f"the executor lost run {job.run_id} {_ATTEMPTS} times: {error}") from error
        self._waiting.appendleft(job)

    def _receive(self, future: Any, job: _Job, folder: Path) -> int | None:
        """Returns how the run began, if it has finished."""
        try:
            pickled = future.result()
        except concurrent.futures.BrokenExecutor as error:
            self._give_up_on_executor(error)
            return None
        except Exception as error:  # errors of the run itself are in the reply
            self._retry(job, error)
            return None
        reply: Reply = pickle.loads(pickled)
        if reply.error is not None:
            raise reply.error from WorkerTraceback(reply.traceback) if reply.traceback else None
        self._inputs.kept_by_workers |= reply.cached
        if reply.start is None:
            job.needs_all_inputs = True
            self._waiting.appendleft(job)
        else:
            _store(folder, reply.files, job.sent_files)
        return reply.start

    def run(self, folder: str, count: int, describe: Callable[[int], Description]) -> list[int | None]:
        """Returns how each run began, or None for one that is left to this machine."""
        starts: list[int | None] = [None] * count
        self._waiting = deque(map(_Job, range(count)))
        try:
            while self._submitted or (self._waiting and not self._is_broken):
                while self._waiting and not self._is_broken and self._has_room():
                    job = self._waiting.popleft()
                    self._submit(job, describe(job.number), Path(folder))
                _wait_for_any([future for future, _ in self._submitted])
                for entry in [entry for entry in self._submitted if entry[0].done()]:
                    self._submitted.remove(entry)
                    starts[entry[1].number] = self._receive(*entry, Path(folder))
        finally:
            for future, _ in self._submitted:
                future.cancel()
        return starts
