"""Makes every run start from the same state of the interpreter, whichever runs its process has made before.

Each run gets the users' variables as they were before the study, and random generators that are seeded from its own
seed. So results do not depend on the number of processes, and repeats are independent of one another.
"""

import hashlib
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hearsay import _file_reads
from hearsay._definitions import definitions
from hearsay._hashing import find_state
from hearsay._snapshots import Snapshot, Variable, load_changes, save_changes, snapshots_of


class _Generator:
    """One interface to the generators of Python, NumPy and PyTorch."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator
        self._before = self.state()

    @staticmethod
    def is_one(value: Any) -> bool:
        torch = sys.modules.get("torch")
        is_of_python = isinstance(value, random.Random) and not isinstance(value, random.SystemRandom)
        is_of_numpy = isinstance(value, np.random.Generator | np.random.RandomState)
        return is_of_python or is_of_numpy or (torch is not None and isinstance(value, torch.Generator))

    def state(self) -> Any:
        if isinstance(self._generator, np.random.Generator):
            return self._generator.bit_generator.state
        return self._generator.getstate() if hasattr(self._generator, "getstate") else self._generator.get_state()

    def set_state(self, state: Any) -> None:
        if isinstance(self._generator, np.random.Generator):
            self._generator.bit_generator.state = state
        elif hasattr(self._generator, "setstate"):
            self._generator.setstate(state)
        else:
            self._generator.set_state(state)

    def seed(self, *key: object) -> None:
        seed = int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:4])
        if isinstance(self._generator, np.random.Generator):
            self.set_state(type(self._generator.bit_generator)(seed).state)
        elif hasattr(self._generator, "manual_seed"):
            self._generator.manual_seed(seed)
        else:
            self._generator.seed(seed)

    def restore(self) -> None:
        self.set_state(self._before)


@dataclass
class _ReachableState:
    """The state that some code refers to, in an order that depends only on the code."""

    objects: list[Any] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    generators: list[_Generator] = field(default_factory=list)


class Isolation:
    """Lasts for one study. Implements Interpreter of sim/config/registry.hpp."""

    def __init__(self) -> None:
        self._seed = 0
        self._snapshots: dict[object, Snapshot] = {}
        self._of_classes: set[object] = set()  # keys of the snapshots whose changes are discarded
        self._generators: dict[int, _Generator] = {}
        self._by_component: dict[tuple[str, str], _ReachableState] = {}
        self._in_use = _ReachableState()

    def _generator(self, value: Any) -> _Generator:
        if id(value) not in self._generators:
            self._generators[id(value)] = _Generator(value)
        return self._generators[id(value)]

    def undo_run(self) -> None:
        for snapshot in self._snapshots.values():
            snapshot.collect()
            snapshot.restore()

    def _watch(self, kind: str, name: str) -> _ReachableState:
        definition = definitions[kind, name]
        objects, variables = find_state([*definition.members, *definition.options.values()])
        found: dict[object, Snapshot] = {(id(space), key): Variable(space, key) for space, key in variables}
        for value in objects:
            found |= snapshots_of(value)
            if isinstance(value, type):
                self._of_classes.update(map(id, vars(value).values()))
        snapshots = [self._snapshots.setdefault(key, snapshot) for key, snapshot in found.items()]
        generators = [self._generator(value) for value in objects if _Generator.is_one(value)]
        return _ReachableState(objects, snapshots, generators)

    def begin_run(self, seed: int) -> None:
        self.undo_run()
        self._seed = seed
        torch = sys.modules.get("torch")
        self._in_use = _ReachableState(generators=[self._generator(module) for module in (random, np.random)])
        for number, generator in enumerate(self._in_use.generators):
            generator.seed(seed, number)
        if torch:
            self._generator(torch.default_generator).seed(seed, "torch")
        _file_reads.begin_run()

    def begin_component(self, kind: str, name: str) -> None:
        if (kind, name) not in self._by_component:
            self._by_component[kind, name] = self._watch(kind, name)
        reach = self._by_component[kind, name]
        for number, generator in enumerate(reach.generators):
            generator.seed(self._seed, kind, name, number)
        self._in_use.objects += reach.objects
        self._in_use.snapshots += reach.snapshots
        self._in_use.generators += reach.generators

    def save_state(self) -> bytes:
        torch = sys.modules.get("torch")
        states = [generator.state() for generator in self._in_use.generators]
        changes = save_changes(self._in_use.snapshots, self._in_use.objects)
        return pickle.dumps((states, torch and torch.get_rng_state().numpy(), changes))

    def load_state(self, saved: bytes) -> None:
        states, of_torch, changes = pickle.loads(saved)
        load_changes(changes, self._in_use.snapshots, self._in_use.objects)
        for generator, state in zip(self._in_use.generators, states, strict=True):
            generator.set_state(state)
        if of_torch is not None and (torch := sys.modules.get("torch")):
            torch.set_rng_state(torch.from_numpy(of_torch))

    def files_read(self) -> list[str]:
        return _file_reads.read_in_run()

    def close(self, keeps_changes: bool) -> None:
        """Restores generators and classes. Other variables may keep what the runs in this process have written."""
        self.undo_run()
        for key, snapshot in self._snapshots.items():
            if keeps_changes and key not in self._of_classes:
                snapshot.finish()
        for generator in self._generators.values():
            generator.restore()
        _file_reads.end_study()


_open: list[Isolation] = []


def current() -> Isolation:
    return _open[-1]


@contextmanager
def isolated_runs(keeps_changes: bool = True) -> Iterator[None]:
    """Must surround every call that may build a run."""
    _open.append(Isolation())
    try:
        yield
    finally:
        _open.pop().close(keeps_changes)
