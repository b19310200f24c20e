"""Finds what an algorithm's classes log and publish, so that they need not declare it."""

import dis
import itertools
import math
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple


class Log(NamedTuple):
    """Specifies how a logged value becomes a metric, as in `Log("mean", initial=0)`."""

    over: str = "mean"
    """How the nodes' latest values are combined: "mean", "sum", "min" or "max"."""
    initial: float = math.nan
    """A node's value until it logs one. A plot's `target` requires this."""


def _with_inner_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner_code(constant)


def _methods_code(classes: Sequence[type]) -> Iterator[types.CodeType]:
    for base in itertools.chain.from_iterable(cls.__mro__ for cls in classes):
        for member in vars(base).values():
            if isinstance(member, types.FunctionType) and not base.__module__.startswith("hearsay."):
                yield from _with_inner_code(member.__code__)


def _calls(classes: Sequence[type]) -> Iterator[tuple[str, object]]:
    """For each call such as `round.log("name", ...)`: the method, and its first argument if that is a constant."""
    for code in _methods_code(classes):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for owner, method, first in zip(steps, steps[1:], steps[2:], strict=False):
            is_on_variable = owner.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and owner.argval != "self"
            if is_on_variable and method.opname in ("LOAD_METHOD", "LOAD_ATTR"):
                yield method.argval, first.argval if first.opname == "LOAD_CONST" else None


def calls_any(classes: Sequence[type], *methods: str) -> bool:
    return any(method in methods for method, _ in _calls(classes))


def list_logs(classes: Sequence[type], declared: Mapping[str, str | Log]) -> list[tuple[str, str, float]]:
    logs = {name: Log(rule) if isinstance(rule, str) else Log(*rule) for name, rule in declared.items()}
    for name, log in logs.items():
        if log.over not in ("mean", "sum", "min", "max"):
            raise ValueError(f'logs["{name}"] must be "mean", "sum", "min" or "max", but is {log.over!r}')
    for method, first in _calls(classes):
        if method == "log" and isinstance(first, str):
            logs.setdefault(first, Log())
    return [(name, log.over, float(log.initial)) for name, log in logs.items()]
