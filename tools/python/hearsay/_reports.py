"""Finds what an algorithm's classes log and publish, so that they need not declare it."""

import dis
import itertools
import math
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple


class Log(NamedTuple):
    """How a logged number becomes a metric: its rule over the nodes, and each node's value until it logs one."""

    over: str = "mean"
    initial: float = math.nan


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


def uses_name(classes: Sequence[type], name: str) -> bool:
    return any(name in code.co_names for code in _methods_code(classes))


def _logged_names(classes: Sequence[type]) -> Iterator[str]:
    """The names in calls such as `round.log("name", value)`, on an argument of a method other than `self`."""
    for code in _methods_code(classes):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for owner, method, first in zip(steps, steps[1:], steps[2:], strict=False):
            is_on_round = owner.opname != "LOAD_GLOBAL" and owner.opname != "LOAD_ATTR" and owner.argval != "self"
            if is_on_round and method.argval == "log" and first.opname == "LOAD_CONST" and isinstance(first.argval, str):
                yield first.argval


def list_logs(classes: Sequence[type], declared: Mapping[str, str | Log]) -> list[tuple[str, str, float]]:
    logs = {name: Log(rule) if isinstance(rule, str) else Log(*rule) for name, rule in declared.items()}
    for name, log in logs.items():
        if log.over not in ("mean", "sum", "min", "max"):
            raise ValueError(f'logs["{name}"] must be "mean", "sum", "min" or "max", but is {log.over!r}')
    for name in _logged_names(classes):
        logs.setdefault(name, Log())
    return [(name, log.over, float(log.initial)) for name, log in logs.items()]
