"""Sends a study's runs to an executor, and stores the files that come back."""

import concurrent.futures
import hashlib
import os
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hearsay import _isolation
from hearsay._definitions import definitions
from hearsay._processes import WorkerTraceback
from hearsay._transfer import pack
from hearsay._worker import Assignment, Reply, describe_program, perform_run, stop_study

_ATTEMPTS = 4  # for a run whose worker dies
_SMALL_INPUT = 64 << 10  # bytes; it goes with every run
_BYTES_SUBMITTED = 1 << 30  # limits the unfinished runs, each of which may hold a copy of the inputs
_FEWEST_SUBMITTED, _MOST_SUBMITTED = 4, 1000
_POLL_SECONDS = 0.02


class _Description(NamedTuple):
    run_id: str
    task: bytes
    input_paths: list[str]
    checkpoint_paths: list[str]
    component_hashes: dict[str, str]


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
    for name in set(sent) - set(files):
        (folder / name).unlink(missing_ok=True)


class Dispatcher:
    """Lasts for one study. Implements RunDelegate of tools/runner/study.hpp."""

    def __init__(self, executor: Executor, memory: Mapping[str, bytes], most_at_once: int) -> None:
        self._executor = executor
        self._inputs = _Inputs(memory)
        self._most_at_once = most_at_once
        self._study = uuid.uuid4().hex
        self.failure: Exception | None = None  # of the executor as a whole
        self._waiting: deque[_Job] = deque()
        self._submitted: list[tuple[Any, _Job]] = []

    def _has_room(self) -> bool:
        count = len(self._submitted)
        if self._most_at_once > 0:
            return count < self._most_at_once
        held = sum(job.sent_bytes for _, job in self._submitted)
        return count < _FEWEST_SUBMITTED or (count < _MOST_SUBMITTED and held < _BYTES_SUBMITTED)

    def _submit(self, job: _Job, run: _Description, folder: Path) -> None:
        job.run_id = run.run_id
        inputs = [self._inputs.add_file(path) for path in run.input_paths]
        components = self._inputs.add_components(run.component_hashes)
        attached = {
            digest: self._inputs.contents[digest]
            for digest in filter(None, [*inputs, components])
            if job.needs_all_inputs or self._inputs.should_attach(digest)
        }
        replaceable = [*run.checkpoint_paths, f"runs/{job.run_id}/files-read.json"]
        files = {name: (folder / name).read_bytes() for name in replaceable if (folder / name).exists()}
        assignment = pickle.dumps(Assignment(run.task, inputs, components, attached, files, os.getcwd()))
        job.sent_files, job.sent_bytes = tuple(files), len(assignment)
        try:
            future = self._executor.submit(perform_run, describe_program(), self._study, uuid.uuid4().hex, assignment)
        except concurrent.futures.BrokenExecutor as error:
            self.failure = error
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
            self.failure = error
            return None
        except Exception as error:  # errors of the run itself are in the reply
            self._retry(job, error)
            return None
        reply: Reply = pickle.loads(pickled)
        if reply.error is not None:
            raise reply.error from (WorkerTraceback(reply.traceback) if reply.traceback else None)
        self._inputs.kept_by_workers |= reply.cached
        if reply.start is None:
            job.needs_all_inputs = True
            self._waiting.appendleft(job)
        else:
            _store(folder, reply.files, job.sent_files)
        return reply.start

    def run(self, folder: str, count: int, describe: Callable[[int], tuple[Any, ...]]) -> list[int | None]:
        """Returns how each run began, or None for one that is left to this machine."""
        starts: list[int | None] = [None] * count
        self._waiting = deque(map(_Job, range(count)))
        try:
            while self._submitted or (self._waiting and self.failure is None):
                while self._waiting and self.failure is None and self._has_room():
                    job = self._waiting.popleft()
                    self._submit(job, _Description(*describe(job.number)), Path(folder))
                _wait_for_any([future for future, _ in self._submitted])
                for entry in [entry for entry in self._submitted if entry[0].done()]:
                    self._submitted.remove(entry)
                    starts[entry[1].number] = self._receive(*entry, Path(folder))
        finally:
            self._abandon(Path(folder))
        return starts

    def _abandon(self, folder: Path) -> None:
        """After an error or an interrupt, keeps the runs that have finished and cancels the others."""
        for future, job in self._submitted:
            if future.done():
                with suppress(Exception):  # the first error is the one to report
                    self._receive(future, job, folder)
            else:
                future.cancel()

    def close(self) -> None:
        stop_study(self._study)
