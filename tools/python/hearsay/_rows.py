"""The state of a row-wise algorithm: one object, and an array with a row for each node."""

from typing import Any

import numpy as np

from hearsay._nodes import Vector
from hearsay._row_check import Recording, SpotCheck, require_row_wise

_GIVEN = ("x", "node")


class StateTable:
    """Each array keeps the type and shape from `start`, so that results do not depend on how nodes are batched."""

    def __init__(self, instance: Any) -> None:
        self._instance = instance
        self._parameters = dict(vars(instance))
        self._constants = dict(self._parameters)
        self._arrays: dict[str, Vector] = {}
        self._spot_check = SpotCheck()

    def start(self, nodes: Vector, x: Vector) -> dict[str, Any]:
        """Returns the attributes that these nodes start with."""
        self._instance.__dict__ = self._parameters | {"node": nodes, "x": x}
        x.flags.writeable = False
        self._instance.start()
        if self._instance.x is not x:
            raise ValueError("a row-wise start() must not change self.x: set `problem.start` instead")
        for name, value in vars(self._instance).items():
            if name in _GIVEN or name in self._parameters:
                continue
            if isinstance(value, np.ndarray) and value.shape[:1] == nodes.shape:
                self._column(name, value[0])[nodes] = value
            elif isinstance(value, float | int | str | np.generic):
                self._constants[name] = value
            else:
                raise ValueError(
                    f"self.{name} must be a number that never changes, or an array with a row for each of the "
                    f"{len(nodes)} ready nodes. Keep other constants in the class."
                )
        return dict(vars(self._instance))

    def call(self, handler: str, rows: object, nodes: Vector, x: Vector) -> Any:
        """Returns the new x."""
        is_a_range = nodes[-1] - nodes[0] == len(nodes) - 1
        index = slice(nodes[0], nodes[-1] + 1) if is_a_range else nodes
        given = {name: array[index] for name, array in self._arrays.items()}
        x.flags.writeable = handler == "update"
        state = given | {"node": nodes, "x": x}
        if len(nodes) > 1 and self._spot_check.is_due(handler):
            after = self._run_checked(handler, rows, state)
        else:
            after = self._run(handler, rows, state)

        changed = {
            name: self._checked(name, after[name], before)
            for name, before in given.items()
            if after[name] is not before or not is_a_range
        }
        next_x = after["x"] if after["x"] is x else _unshared(after["x"])
        for name, value in changed.items():
            self._arrays[name][index] = value
        return next_x

    def row(self, node: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """For checkpoints: the node's own state, and the constants."""
        return {name: array[node] for name, array in self._arrays.items()}, self._constants

    def restore(self, node: int, row: tuple[dict[str, Any], dict[str, Any]]) -> None:
        for name, value in row[0].items():
            self._column(name, value)[node] = value
        self._constants = row[1]

    def _column(self, name: str, sample: Any) -> Vector:
        if name not in self._arrays:
            self._arrays[name] = np.zeros((self._parameters["nodes"], *np.shape(sample)), np.asarray(sample).dtype)
        return self._arrays[name]

    def _run(self, handler: str, rows: object, state: dict[str, Any]) -> dict[str, Any]:
        after = self._instance.__dict__ = self._constants | state
        if getattr(self._instance, handler)(rows) is not None:
            raise TypeError("a handler must not return a value: assign the new model to self.x")
        for name, value in after.items():
            if name not in state and self._constants.get(name, after) is not value:
                raise ValueError(f"self.{name} would be shared by all nodes: in start(), give it one row per node")
        return after

    def _run_checked(self, handler: str, rows: object, state: dict[str, Any]) -> dict[str, Any]:
        row = int(state["node"][0] + self._spot_check.calls[handler].bit_length()) % len(state["node"])
        alone = {name: array[row : row + 1].copy() for name, array in state.items()}
        recording = Recording(rows, row)
        after = self._run(handler, recording, state)
        together = {name: after[name] for name in state}
        require_row_wise(recording, together, lambda replay: self._run(handler, replay, alone))
        return after

    @staticmethod
    def _checked(name: str, value: Any, before: Vector) -> Vector:
        array = _unshared(value)
        if array.shape != before.shape or not np.can_cast(array.dtype, before.dtype, "same_kind"):
            raise ValueError(
                f"self.{name} must keep its type and shape from start(), {before.dtype} with the shape {before.shape}, "
                f"but is {array.dtype} with the shape {array.shape}"
            )
        return array


def _unshared(value: Any) -> Vector:
    """After `self.old = self.new`, a value may be a view of an array that is about to be overwritten."""
    array = np.asarray(value)
    return array if array.base is None else array.copy()
