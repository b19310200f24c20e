"""Parallel runs of Python code in forked processes, which inherit the user's definitions and the loaded data."""

import multiprocessing
import pickle
import signal
import sys
import traceback
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

Job = Callable[[int, Callable[[float], bool]], int]


# Set when a model is built that asks PyTorch for several threads.
needs_threads = ContextVar("needs_threads", default=False)
# Set by the `hearsay` command.
is_command = ContextVar("is_command", default=False)


@contextmanager
def restoring_torch_threads() -> Iterator[None]:
    """Restores PyTorch's thread count afterwards, since a model sets it from its scenario."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 0
    outer_need = needs_threads.set(False)
    try:
        yield
    finally:
        needs_threads.reset(outer_need)
        if torch and torch.get_num_threads() != before:
            torch.set_num_threads(before)


def can_fork() -> bool:
    """A GPU's driver does not survive a fork, and nor do the threads of some libraries."""
    torch = sys.modules.get("torch")
    has_gpu = torch is not None and torch.cuda.is_available()
    has_own_threads = needs_threads.get() or "jax" in sys.modules or "tensorflow" in sys.modules
    return not (has_gpu or has_own_threads or multiprocessing.current_process().daemon)


def should_fork(workers: int) -> bool:
    """With one thread, `hearsay.run` does not fork, so that the caller can observe the runs' side effects."""
    return can_fork() and (workers > 1 or is_command.get())


class WorkerTraceback(Exception):
    """The cause of an exception that comes from another process."""


def picklable(error: Exception) -> Exception:
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        plain = RuntimeError(f"{type(error).__name__}: {error}")
        plain.__notes__ = getattr(error, "__notes__", [])
        return plain
    return error


class _Pool:
    """Each job gets a new process, so none sees what another has changed."""

    def __init__(self, workers: int, job: Job) -> None:
        self._context = multiprocessing.get_context("fork")
        self._job = job
        self._is_stopping: Any = self._context.RawValue("b", False)
        self._progress: Any = self._context.RawArray("d", workers)
        self.free_slots = list(range(workers))
        self.running: dict[Connection, tuple[BaseProcess, int]] = {}
        self.tally: Counter[int] = Counter()

    def progress(self) -> float:
        return float(self.tally.total() + sum(self._progress))

    def _work(self, number: int, slot: int, to_parent: Connection) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):  # the parent handles these and stops its workers cleanly
            signal.signal(stop, signal.SIG_IGN)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # the parent's thread pool does not survive the fork
        with suppress(OSError):
            sys.stdin = open(0, closefd=False)  # noqa: SIM115 (for a debugger)

        def report_progress(part: float) -> bool:
            self._progress[slot] = part
            return not self._is_stopping.value

        try:
            to_parent.send((self._job(number, report_progress), ""))
        except Exception as error:
            to_parent.send((picklable(error), traceback.format_exc()))

    def start(self, number: int) -> None:
        slot = self.free_slots.pop()
        from_worker, to_parent = self._context.Pipe(duplex=False)
        process = self._context.Process(target=self._work, args=(number, slot, to_parent))
        process.start()
        to_parent.close()
        self.running[from_worker] = process, slot

    def _receive(self, from_worker: Connection) -> tuple[int | Exception, str]:
        process, slot = self.running.pop(from_worker)
        try:
            outcome: tuple[int | Exception, str] = from_worker.recv()
        except EOFError:
            message = "A run's process was terminated: it crashed or ran out of memory. Finished runs are kept."
            outcome = BrokenProcessPool(message), ""
        from_worker.close()
        process.join()
        self._progress[slot] = 0
        self.free_slots.append(slot)
        return outcome

    def collect(self, seconds: float) -> None:
        """Waits up to `seconds` for jobs to end, and re-raises their exceptions."""
        ready = wait(list(self.running), seconds)
        for from_worker in [connection for connection in self.running if connection in ready]:
            result, worker_traceback = self._receive(from_worker)
            if isinstance(result, Exception):
                raise result from WorkerTraceback(worker_traceback) if worker_traceback else None
            self.tally[result] += 1

    def stop(self) -> None:
        self._is_stopping.value = True
        for from_worker in list(self.running):
            self._receive(from_worker)


def run_jobs(count: int, workers: int, job: Job, watch: Callable[[float], bool]) -> Counter[int]:
    """Like run_jobs in sim/run/job_pool.hpp. An exception has the worker's traceback as its cause."""
    pool = _Pool(workers, job)
    waiting = deque(range(count))
    try:
        while (waiting or pool.running) and watch(pool.progress()):
            while waiting and pool.free_slots:
                pool.start(waiting.popleft())
            pool.collect(0.1)
    finally:
        pool.stop()
    return pool.tally
