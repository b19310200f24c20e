"""An executor's worker: it passes each run to a child process, which keeps the study's input files.

A run holds the interpreter's lock and seeds the global random generators. In the worker's own process it would disturb
the worker's other threads. A run that crashes would also take the worker with it.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import weakref
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from hearsay import _core
from hearsay._definitions import definitions
from hearsay._isolation import isolated_runs
from hearsay._processes import picklable
from hearsay._transfer import unpacked

_IDLE_SECONDS = 60  # after which a child process ends


@dataclass
class Assignment:
    """One run. Its inputs are named by their hashes."""

    task: bytes
    inputs: list[str]
    components: str | None
    attached: dict[str, bytes]  # the inputs that the worker may not have yet
    files: dict[str, bytes]  # of the result folder, by relative path
    directory: str


@dataclass
class Reply:
    """Has `start` and `files` after a run, or `error`. With neither, the worker lacks an input."""

    cached: set[str]  # the inputs that the worker already had
    start: int | None = None  # RunStart of tools/runner/run_task.hpp
    files: dict[str, bytes] = field(default_factory=dict)
    error: Exception | None = None
    traceback: str = ""


def describe_program() -> str:
    """Must be the same on every machine. Pickled code is valid for only one minor version of Python."""
    return (
        f"hearsay {_core.version} (build {_core.sources_hash:.8}) on Python {sys.version_info[0]}.{sys.version_info[1]}"
    )


def _perform(assignment: Assignment, runner: _core.TaskRunner, folder: Path) -> Reply:
    needed = {*assignment.inputs, *filter(None, [assignment.components])}
    reply = Reply({digest for digest in needed if (folder / digest).exists()})
    for digest in assignment.attached.keys() - reply.cached:
        (folder / digest).write_bytes(assignment.attached[digest])
    if needed - reply.cached - assignment.attached.keys():
        return reply
    out = folder / "results"
    shutil.rmtree(out, ignore_errors=True)
    for name, contents in assignment.files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(contents)
    with suppress(OSError):  # with a shared disk, the user's code finds its files by the same relative paths
        os.chdir(assignment.directory)
    with ExitStack() as stack:
        definitions.clear()
        if assignment.components:
            received = stack.enter_context(unpacked((folder / assignment.components).read_bytes(), folder / "code"))
            definitions.update({(definition.kind, definition.name): definition for definition in received})
        stack.enter_context(isolated_runs(keeps_changes=False))
        copies = [str(folder / digest) for digest in assignment.inputs]
        reply.start = runner.perform(assignment.task, copies, list(definitions.values()), str(out))
    reply.files = {file.relative_to(out).as_posix(): file.read_bytes() for file in out.rglob("*") if file.is_file()}
    return reply


def _end_with_parent(parent: int, folder: Path) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def serve() -> None:
    """The child process. Its arguments are its connection, its folder and its parent."""
    connection, folder, parent = Connection(int(sys.argv[1])), Path(sys.argv[2]), int(sys.argv[3])
    threading.Thread(target=_end_with_parent, args=(parent, folder), daemon=True).start()
    runner = _core.TaskRunner()
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while connection.poll(_IDLE_SECONDS):
            assignment = pickle.loads(connection.recv_bytes())
            try:
                reply = _perform(assignment, runner, folder)
            except Exception as error:
                reply = Reply(set(), error=picklable(error), traceback=traceback.format_exc())
            sys.stdout.flush()
            connection.send(reply)
    shutil.rmtree(folder, ignore_errors=True)


def _stop(process: subprocess.Popen[bytes], folder: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked process leaves it to its parent
        process.kill()
        process.wait()
        shutil.rmtree(folder, ignore_errors=True)


class _ChildProcess:
    def __init__(self, study: str) -> None:
        self._owner = study, os.getpid()
        folder = tempfile.mkdtemp(prefix="hearsay-worker-")
        self._connection, other_end = Pipe()
        arguments = map(str, (other_end.fileno(), folder, os.getpid()))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from hearsay._worker import serve; serve()", *arguments],
            stdin=subprocess.DEVNULL,
            pass_fds=[other_end.fileno()],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        other_end.close()
        self.close = weakref.finalize(self, _stop, self._process, folder, os.getpid())
        _children.add(self)

    def serves(self, study: str) -> bool:
        return self._owner == (study, os.getpid()) and self._process.poll() is None

    def ask(self, assignment: bytes) -> bytes:
        try:
            self._connection.send_bytes(assignment)
            return self._connection.recv_bytes()
        except (EOFError, ConnectionError):
            status = self._process.wait()
            self.close()
            raise ChildProcessError(
                f"its process ended with status {status}: it crashed or ran out of memory"
            ) from None


_of_thread = threading.local()
_children: weakref.WeakSet[_ChildProcess] = weakref.WeakSet()


def stop_study(study: str) -> None:
    """Ends the study's child processes, if its workers are threads of this process."""
    for child in list(_children):
        if child.serves(study):
            child.close()


def perform_run(program: str, study: str, attempt: str, assignment: bytes) -> bytes:
    """What an executor is given. Returns a pickled Reply. `attempt` keeps Dask from reusing an earlier result."""
    if program != describe_program():
        message = f"a worker has {describe_program()}, but this machine has {program}: install the same on both"
        return pickle.dumps(Reply(set(), error=_core.InputError(message)))
    child: _ChildProcess | None = getattr(_of_thread, "child", None)
    if child is None or not child.serves(study):
        if child is not None:
            child.close()
        child = _of_thread.child = _ChildProcess(study)
    return child.ask(assignment)
