"""Tests that a row-wise handler does not mix the rows of different nodes.

A sum or a norm without `axis=1` would let a node read other nodes' state without communicating. So a handler is
occasionally run again on a single row, with the same answers from its round, and must give the same result.
"""

import copy
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_SAME_FOR_ALL = ("t", "exchange", "at", "shared_random")


class _Differs(Exception):
    pass


class SpotCheck:
    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()

    def is_due(self, kind: str) -> bool:
        """At the first call of this kind, the second, the fourth, the eighth and so on."""
        self.calls[kind] += 1
        return self.calls[kind].bit_count() == 1


@contextmanager
def explaining_difference(what: str, node: int) -> Iterator[None]:
    try:
        yield
    except _Differs as difference:
        raise ValueError(
            f"this {what} is not row-wise: when node {node} runs alone, {difference}. "
            "Use axis=1 in sums and norms, and draw only from the random streams or seeds that hearsay provides."
        ) from None


def _row_of(value: Any, row: int) -> Any:
    return copy.deepcopy(value[row : row + 1]) if isinstance(value, np.ndarray | list) else value


def require_close(together: Any, alone: Any, what: str) -> None:
    if not isinstance(together, np.ndarray) or together.dtype.kind not in "biuf" or not np.isfinite(together).all():
        return
    # A matrix product may round differently for one row than for several.
    tolerance = 1e-3 * float(np.abs(together.astype(float)).max(initial=0)) + 1e-7
    if np.size(alone) != together.size or not np.allclose(np.ravel(alone), together.ravel(), rtol=0, atol=tolerance):
        raise _Differs(f"{what} differs")


class Recording:
    """A proxy for the round that records one row of every argument and result."""

    def __init__(self, rows: object, row: int) -> None:
        self._rows = rows
        self.row = row
        self._calls: deque[tuple[str, list[Any] | None, Any]] = deque()

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._rows, name)

        def keep(arguments: list[Any] | None, result: Any) -> Any:
            kept = copy.copy(result) if name in _SAME_FOR_ALL else _row_of(result, self.row)
            self._calls.append((name, arguments, kept))
            return result

        def call(*arguments: Any, **named: Any) -> Any:
            given = [_row_of(value, self.row) for value in (*arguments, *named.values())]
            return keep(given, member(*arguments, **named))

        return call if callable(member) else keep(None, member)


class _Replay:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def _next(self, name: str) -> tuple[list[Any], Any]:
        log = self._recording._calls
        if not log or log[0][0] != name:
            raise _Differs(f"it uses round.{name} in a different order")
        _, arguments, result = log.popleft()
        return arguments or [], result

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any, **named: Any) -> Any:
            recorded, result = self._next(name)
            for together, alone in zip(recorded, (*arguments, *named.values()), strict=False):
                require_close(together, alone, f"its argument to round.{name}")
            return result

        return call if callable(getattr(self._recording._rows, name)) else self._next(name)[1]


def require_row_wise(
    recording: Recording, together: dict[str, Any], run_alone: Callable[[object], dict[str, Any]]
) -> None:
    """`together` is the state that the recorded call left."""
    if any(np.shape(value)[:1] != np.shape(together["node"]) for value in together.values()):
        return  # the caller reports a wrong shape more clearly
    with explaining_difference("handler", together["node"][recording.row]):
        alone = run_alone(_Replay(recording))
        if recording._calls:
            raise _Differs(f"it does not use round.{recording._calls[0][0]}")
        for name, value in together.items():
            require_close(_row_of(value, recording.row), alone[name], f"self.{name}")
