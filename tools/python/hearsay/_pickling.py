"""Pickling for checkpoints. Objects that are rebuilt on loading are stored as references."""

import io
import pickle
from collections.abc import Mapping, Sequence
from typing import Any


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, keys_by_id: Mapping[int, str | int], protocol: int | None) -> None:
        super().__init__(file, protocol)
        self._keys_by_id = keys_by_id

    def persistent_id(self, value: Any) -> str | int | None:
        return self._keys_by_id.get(id(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, state: bytes, objects: Mapping[str, Any] | Sequence[Any]) -> None:
        super().__init__(io.BytesIO(state))
        self._objects = objects

    def persistent_load(self, key: Any) -> Any:
        return self._objects[key]


def dumps(value: Any, keys_by_id: Mapping[int, str | int], protocol: int | None = None) -> bytes:
    file = io.BytesIO()
    _Pickler(file, keys_by_id, protocol).dump(value)
    return file.getvalue()


def save(cls: type, attributes: Any, parameters: dict[str, Any]) -> bytes | str:
    """Returns a node's attributes as bytes, or else an error message."""
    # Schedules, compressors and the clients' initial model are rebuilt from the scenario.
    keys = {id(value): key for key, value in parameters.items() if not isinstance(value, float | int | str)}
    try:
        return dumps(attributes, keys, protocol=4)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        return f"pickle cannot save an attribute of {cls.__name__} ({error}): keep plain data in self"


def load(objects: Mapping[str, Any] | Sequence[Any], state: bytes) -> Any:
    return _Unpickler(state, objects).load()


def save_state(state: dict[str, Any]) -> bytes:
    """A compressor's or an optimizer's state at one node, which the simulator holds between calls."""
    return pickle.dumps(state, protocol=4) if state else b""


def load_state(kept: bytes) -> dict[str, Any]:
    return dict(pickle.loads(kept)) if kept else {}
