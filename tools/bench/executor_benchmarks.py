"""The cost of sending runs to an executor."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import workloads
from table import row
from timing import Simulator


def _seconds_per_run(run_many: Callable[[int], object], runs: int) -> float:
    """The slope between few and many runs, which leaves out the start of the processes."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        run_many(count)
        return time.perf_counter() - start

    few, many = (min(seconds(count) for _ in range(3)) for count in (runs // 10, runs))
    return (many - few) / (runs - runs // 10)


def _compare(name: str, executor: Any, runs: int) -> None:
    import hearsay

    scenario = workloads.small_scenario() | {"stop": {"rounds": 10}}

    def empty_jobs(count: int) -> None:
        for future in [executor.submit(abs, time.perf_counter_ns()) for _ in range(count)]:
            future.result()

    local = _seconds_per_run(lambda count: hearsay.run(scenario | {"repeats": count}, threads=1), runs)
    remote = _seconds_per_run(lambda count: hearsay.run(scenario | {"repeats": count}, executor=executor), runs)
    overhead, empty = remote - local, _seconds_per_run(empty_jobs, runs)
    times = f"{overhead * 1e3:.2g} ms", f"An empty job: {empty * 1e3:.2g} ms"
    row(f"Time that {name} adds to a run", *times, f"{overhead / empty:.1f} × as long", "≤ 20 ms", overhead <= 0.02)


def executors(hearsay: Simulator, scale: int) -> None:
    from distributed import Client

    with ProcessPoolExecutor(1) as pool:
        _compare("a process pool", pool, 500 * scale)
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        _compare("Dask", client.get_executor(), 500 * scale)
