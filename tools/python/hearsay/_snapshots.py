"""Snapshots of the user's variables, to undo one run's changes before the next."""

import copy
import pickle
import types
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from hearsay import _pickling

_MISSING = object()
_LARGEST_ARRAY = 16 << 20  # bytes; a larger one is data, and copying it would cost more than it protects


class Snapshot:
    """What one object or variable held before the study."""

    def restore(self) -> None:
        raise NotImplementedError

    def change(self) -> tuple[Any] | None:
        """For a checkpoint: the current contents, or None if they are unchanged."""
        raise NotImplementedError

    def put(self, contents: Any) -> None:
        """Sets the contents to a value from `change`."""
        raise NotImplementedError

    def collect(self) -> None:
        """Called after a run and before `restore`. Keeps the run's changes for the user to see later."""

    def finish(self) -> None:
        """After the study, and after `restore`: puts back what was collected."""


class Variable(Snapshot):
    """A global variable, or one of a closure."""

    def __init__(self, space: Any, name: str) -> None:
        self._space, self._name = space, name
        self._before = self._latest = self._get()

    def _get(self) -> Any:
        return self._space.get(self._name, _MISSING) if isinstance(self._space, dict) else self._space.cell_contents

    def put(self, contents: Any) -> None:
        if not isinstance(self._space, dict):
            self._space.cell_contents = contents
        elif contents is _MISSING:
            self._space.pop(self._name, None)
        else:
            self._space[self._name] = contents

    def change(self) -> tuple[Any] | None:
        return None if self._get() is self._before else (self._get(),)

    def restore(self) -> None:
        self.put(self._before)

    def collect(self) -> None:
        if self._get() is not self._before:
            self._latest = self._get()

    def finish(self) -> None:
        self.put(self._latest)


class _ClassAttributes(Snapshot):
    def __init__(self, cls: type) -> None:
        self._cls = cls
        self._before = dict(vars(cls))

    def restore(self) -> None:
        for name in vars(self._cls).keys() - self._before.keys():
            delattr(self._cls, name)
        for name, value in self._before.items():
            if vars(self._cls).get(name, _MISSING) is not value:
                setattr(self._cls, name, value)

    def change(self) -> tuple[Any] | None:
        members = vars(self._cls).items()
        changed = {name: value for name, value in members if value is not self._before.get(name, _MISSING)}
        return (changed,) if changed else None

    def put(self, contents: Any) -> None:
        for name, value in contents.items():
            setattr(self._cls, name, value)


class _Array(Snapshot):
    def __init__(self, array: Any) -> None:
        self._array = array
        self._before = self._latest = array.copy()

    def restore(self) -> None:
        self.put(self._before)

    def change(self) -> tuple[Any] | None:
        return None if self._array.tobytes() == self._before.tobytes() else (self._array.copy(),)

    def put(self, contents: Any) -> None:
        self._array[...] = contents

    def collect(self) -> None:
        if self.change():
            self._latest = self._array.copy()

    def finish(self) -> None:
        self.put(self._latest)


class _Container(Snapshot):
    """A list, a deque, a set or a dict. In the end it has what every run has added."""

    def __init__(self, container: Any) -> None:
        self._container = container
        self._before = copy.copy(container)
        self._collected = copy.copy(container)

    def put(self, contents: Any) -> None:
        self._container.clear()
        if isinstance(contents, dict):
            for key, value in contents.items():
                self._container[key] = value
        elif isinstance(contents, set):
            self._container.update(contents)
        else:
            self._container.extend(contents)

    def restore(self) -> None:
        self.put(self._before)

    def change(self) -> tuple[Any] | None:
        def members(container: Any) -> list[int]:
            return list(map(id, [*container, *container.values()] if isinstance(container, dict) else container))

        return None if members(self._container) == members(self._before) else (copy.copy(self._container),)

    def collect(self) -> None:
        now = self._container
        if isinstance(now, set):
            self._collected.update(now)
        elif isinstance(now, dict):
            for key, value in now.items():
                if value is not self._before.get(key, _MISSING):
                    earlier = None if key in self._before else self._collected.get(key)
                    are_lists = isinstance(earlier, list) and isinstance(value, list)
                    self._collected[key] = earlier + value if are_lists else value
        elif len(now) >= len(self._before) and all(a is b for a, b in zip(now, self._before, strict=False)):
            self._collected.extend(list(now)[len(self._before) :])
        else:
            self._collected = copy.copy(now)

    def finish(self) -> None:
        self.put(self._collected)


def snapshots_of(value: Any) -> dict[object, Snapshot]:
    """By a key that is the same whenever the same state is reached."""
    if isinstance(value, list | deque | set | dict):
        return {id(value): _Container(value)}
    if isinstance(value, np.ndarray) and value.flags.writeable and value.nbytes <= _LARGEST_ARRAY:
        return {id(value): _Array(value)}
    if isinstance(value, type):
        return {id(value): _ClassAttributes(value)}
    if isinstance(value, types.FunctionType):
        return {id(cell): Variable(cell, "") for cell in value.__closure__ or ()}
    return {}


def save_changes(snapshots: list[Snapshot], objects: list[Any]) -> dict[int, bytes]:
    """The pickled changes, by snapshot index. `objects` existed before the study, and are saved as references."""
    places = {id(value): place for place, value in enumerate(objects)}
    saved = {}
    for place, snapshot in enumerate(snapshots):
        if change := snapshot.change():
            # The code recreates values that cannot be pickled, such as open files.
            with suppress(pickle.PicklingError, TypeError, AttributeError):
                saved[place] = _pickling.dumps(change[0], places)
    return saved


def load_changes(saved: dict[int, bytes], snapshots: list[Snapshot], objects: list[Any]) -> None:
    for place, contents in saved.items():
        snapshots[place].put(_pickling.load(objects, contents))
