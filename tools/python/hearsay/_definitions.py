"""Descriptions of user-defined components, as passed to the simulator."""

import inspect
import json
import types
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hearsay import _core
from hearsay._code import Code, SourceModule, find_calling_module, read_code

if not _core.supports_numpy_2 and int(np.__version__.partition(".")[0]) >= 2:
    raise ImportError(
        "hearsay was built with a pybind11 before 2.12, which garbles the arrays of NumPy 2: "
        "build it again with pybind11 2.12 or later, or install numpy<2"
    )

PLAIN_FORMS: dict[Any, str] = {float: "float", int: "int", bool: "bool", str: "str"}


class Parameter(NamedTuple):
    name: str
    form: str
    default: str  # as JSON; empty if the key is required


@dataclass
class Definition:
    kind: str
    name: str
    form: str  # which of the bindings builds it
    target: Any
    parameters: list[Parameter]
    members: list[Any]  # what its hash covers, besides its files
    bind: Callable[[dict[str, Any]], Callable[..., Any]] | None = None  # from the parameters to what the binding calls
    options: dict[str, Any] = field(default_factory=dict)
    caveat: str = ""
    home: SourceModule | None = field(default_factory=find_calling_module)
    code: Code | None = None  # set on a worker, which does not have the files

    @property
    def description(self) -> str:
        return str(self.target.__doc__ or "Written in Python").strip().splitlines()[0].rstrip(".")

    def read_code(self) -> Code:
        """Called as a study starts, since a notebook's variables change between studies."""
        return self.code or read_code([*self.members, self.options, self.parameters], self.home)


definitions: dict[tuple[str, str], Definition] = {}


def define(definition: Definition) -> None:
    if definition.name in _core.built_in_names(definition.kind):
        raise ValueError(f'"{definition.name}" is a built-in {definition.kind}: choose another name')
    definitions[definition.kind, definition.name] = definition


def parameter(name: str, form: str, default: Any) -> Parameter:
    plain = default.item() if isinstance(default, np.generic) else default
    return Parameter(name, form, "" if plain is None else json.dumps(plain))


def _plain_form(argument: inspect.Parameter) -> str | None:
    is_postponed = argument.annotation in PLAIN_FORMS.values()  # `from __future__ import annotations`
    return str(argument.annotation) if is_postponed else PLAIN_FORMS.get(argument.annotation)


def _fits(argument: inspect.Parameter, given: str) -> bool:
    """Whether an argument at the position of an input is that input, rather than the first parameter."""
    name, _, form = given.partition(": ")
    if argument.default is not argument.empty:
        return argument.name == name or form == "any"
    return form == "any" or _plain_form(argument) in (None, form)


class Function:
    """A user's function. It takes the leading `inputs` that it needs, and its other annotated arguments are parameters.

    An input that is written with a type, as "nodes: int", may carry that annotation without becoming a parameter.
    One that is written as "x: any" is always taken.
    """

    def __init__(self, target: Callable[..., Any], inputs: Sequence[str], reserved: Collection[str] = ()) -> None:
        if hasattr(target, "state_dict") and not isinstance(target, type):
            raise TypeError("each run builds its own module: decorate the class, or a function that returns the module")
        self.target = target
        self.name = getattr(target, "__name__", type(target).__name__)
        self.parameters: list[Parameter] = []
        self._inputs = 0
        for place, argument in enumerate(inspect.signature(target).parameters.values()):
            form = _plain_form(argument)
            has_default = argument.default is not argument.empty
            may_be_input = place == self._inputs < len(inputs) and argument.kind is not argument.KEYWORD_ONLY
            if argument.kind is argument.VAR_POSITIONAL:
                self._inputs = len(inputs)
            elif argument.kind is argument.VAR_KEYWORD:
                continue
            elif may_be_input and _fits(argument, inputs[place]):
                self._inputs += 1
            elif form and argument.name not in ("type", *reserved):
                self.parameters.append(parameter(argument.name, form, argument.default if has_default else None))
            elif form or not has_default:
                raise TypeError(
                    f"{self.name}: `{argument.name}` cannot be a parameter. The function is given "
                    f"({', '.join(inputs)}). Further arguments are annotated as float, int, bool or str, and are not "
                    f"named {', '.join(['type', *sorted(reserved)])}."
                )

    @property
    def members(self) -> list[Any]:
        is_plain = isinstance(self.target, types.FunctionType | type)
        return [self.target] if is_plain else [self.target, type(self.target)]

    def bind(self, values: dict[str, Any]) -> Callable[..., Any]:
        return lambda *inputs: self.target(*inputs[: self._inputs], **values)
