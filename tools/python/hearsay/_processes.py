"""Runs with Python code, side by side in forked processes, which inherit the users' definitions and the loaded data."""

import multiprocessing
import pickle
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Job = Callable[[int, Callable[[float], bool]], int]


# Set when a model is built that asks PyTorch for several threads.
needs_threads = ContextVar("needs_threads", default=False)


@contextmanager
def own_threads() -> Iterator[None]:
    """A model sets PyTorch's threads as its scenario says. This gives the caller's number back afterwards."""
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


class _Crew:
    """What the workers share."""

    inherited: "_Crew"  # in a worker

    def __init__(self, count: int, workers: int, job: Job) -> None:
        self.context = multiprocessing.get_context("fork")
        self.count = count
        self.job = job
        self.next_number: Any = self.context.Value("q", 0)
        self.is_stopping: Any = self.context.RawValue("b", False)
        self.done: Any = self.context.RawArray("d", workers)

    def join(self) -> None:
        _Crew.inherited = self
        for stop in (signal.SIGINT, signal.SIGTERM):  # the study hears these, and stops its workers in good order
            signal.signal(stop, signal.SIG_IGN)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # the parent's pool of threads is not there

    def take_number(self) -> int | None:
        with self.next_number.get_lock():
            self.next_number.value += 1
            number: int = self.next_number.value - 1
        return number if number < self.count and not self.is_stopping.value else None


def _raise_for_the_parent(error: Exception) -> None:
    """Not every exception survives pickling."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        plain = RuntimeError(f"{type(error).__name__}: {error}")
        plain.__notes__ = getattr(error, "__notes__", [])
        raise plain from error
    raise error


def _work(worker: int) -> Counter[int]:
    crew = _Crew.inherited
    finished = 0
    tally: Counter[int] = Counter()

    def goes_on(part: float) -> bool:
        crew.done[worker] = finished + part
        return not crew.is_stopping.value

    while (number := crew.take_number()) is not None:
        try:
            tally[crew.job(number, goes_on)] += 1
        except Exception as error:
            _raise_for_the_parent(error)
        finished += 1
    return tally


def run_jobs(count: int, workers: int, job: Job, watch: Callable[[float], bool]) -> Counter[int]:
    """As run_jobs of tools/study/job_pool.hpp. An exception comes with the worker's traceback as its cause."""
    crew = _Crew(count, workers, job)
    with ProcessPoolExecutor(workers, crew.context, crew.join) as pool:
        try:
            futures = [pool.submit(_work, worker) for worker in range(workers)]
            while watch(sum(crew.done)):
                ended, running = wait(futures, 0.1, FIRST_EXCEPTION)
                tally = sum((future.result() for future in ended), Counter[int]())
                if not running:
                    return tally
            return Counter()
        except BrokenProcessPool as error:
            error.add_note(
                "A run crashed or ran out of memory. Finished runs are kept; to see it fail, use one thread."
            )
            raise
        finally:
            crew.is_stopping.value = True
