"""A pickler that stores the user's code by value, and keeps what cloudpickle alone would lose."""

import importlib
import importlib.util
import io
import pickle
import random
import sys
import types
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce, singledispatch
from typing import Any

import numpy as np

from hearsay import _core

Modules = Mapping[str, types.ModuleType]
Reference = tuple[str, ...]  # a module, and then the names of attributes
PICKLING_ERRORS = (pickle.PicklingError, TypeError, AttributeError, RuntimeError)


@dataclass
class Pickled:
    contents: bytes = b""
    code: list[Any] = field(default_factory=list)  # the user's functions and classes in it
    modules: set[str] = field(default_factory=set)  # the user's modules that it holds as objects


def _references(modules: Modules) -> dict[int, Reference]:
    """The objects that the receiver has its own of, by id."""
    references: dict[int, Reference] = {
        id(random.random.__self__): ("random", "random", "__self__"),  # type: ignore[attr-defined]
        id(np.random.mtrand._rand): ("numpy.random.mtrand", "_rand"),
    }
    if torch := sys.modules.get("torch"):
        references[id(torch.default_generator)] = ("torch", "default_generator")
    own = {name: module for name, module in list(sys.modules.items()) if name.startswith("hearsay.")}
    for name, module in own.items():
        for key, value in vars(module).items():
            if isinstance(value, dict | list | ContextVar):
                references[id(value)] = (name, key)
    for name, module in {**own, **modules}.items():
        references[id(module)] = (name,)
        references[id(vars(module))] = (name, "__dict__")
    return references


def _make_cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _make_generic(registry: dict[type, Callable[..., Any]]) -> Any:
    generic = singledispatch(registry[object])
    for cls, function in registry.items():
        generic.register(cls, function)
    return generic


def _make_view(base: Any, shape: Any, dtype: Any, offset: int, strides: Any, is_writable: bool) -> Any:
    view = np.ndarray(shape, dtype, base, offset, strides)
    view.flags.writeable = is_writable and view.flags.writeable
    return view


def _reduce_view(item: Any) -> Any:
    """A copy of a view would not follow its base, and its other strides would change the rounding of sums."""
    if type(item) is np.ndarray and type(item.base) is np.ndarray and item.size > 0 and not item.dtype.hasobject:
        if not (item.base.flags.c_contiguous or item.base.flags.f_contiguous):
            return NotImplemented
        offset = item.ctypes.data - item.base.ctypes.data
        return _make_view, (item.base, item.shape, item.dtype, offset, item.strides, item.flags.writeable)
    torch = sys.modules.get("torch")
    is_tensor_view = torch is not None and type(item) is torch.Tensor and item._base is not None
    if is_tensor_view and not item.requires_grad and item.dtype == item._base.dtype:
        return item._base.as_strided, (tuple(item.shape), item.stride(), item.storage_offset())
    return NotImplemented


def _reduce_decorated(item: Any, modules: Modules) -> Any:
    """The results of these decorators hold locks or weak references, or are pickled by name."""
    if isinstance(item, cached_property):
        return cached_property, (item.func,), {"attrname": item.attrname}
    if hasattr(type(item), "cache_info") and item.__module__ in modules:
        return _make_cached, (item.__wrapped__, item.cache_parameters())
    if isinstance(item, types.FunctionType) and item.__module__ in modules and "dispatch" in vars(item):
        return _make_generic, (dict(vars(item)["registry"]),)
    return NotImplemented


def _import_cloudpickle() -> Any:
    if importlib.util.find_spec("cloudpickle") is None:
        raise _core.InputError(
            "sending your own components to an executor needs cloudpickle, here and on the workers: "
            "run `pip install cloudpickle`"
        )
    return importlib.import_module("cloudpickle")


def dump_by_value(value: Any, modules: Modules) -> Pickled:
    """`modules` are the user's. The receiver must have modules of the same names, which may be empty."""
    cloudpickle = _import_cloudpickle()
    references = _references(modules)
    pickled = Pickled()

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc,name-defined]
        def persistent_id(self, item: Any) -> Reference | None:
            if isinstance(item, types.ModuleType) and item.__name__ in modules:
                pickled.modules.add(item.__name__)
            return references.get(id(item))

        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, type | types.FunctionType) and item.__module__ in modules:
                pickled.code.append(item)
            for reduced in (_reduce_view(item), _reduce_decorated(item, modules)):
                if reduced is not NotImplemented:
                    return reduced
            return super().reducer_override(item)

    file = io.BytesIO()
    pickler = Pickler(file)
    # A function must share its globals with its module, as it does here.
    pickler.globals_ref.update({id(vars(module)): vars(module) for module in modules.values()})
    added = modules.keys() - cloudpickle.list_registry_pickle_by_value()
    for name in added:
        cloudpickle.register_pickle_by_value(modules[name])
    try:
        pickler.dump(value)
    finally:
        for name in added:
            cloudpickle.unregister_pickle_by_value(modules[name])
    pickled.contents = file.getvalue()
    return pickled


def can_pickle(value: Any, modules: Modules) -> bool:
    try:
        dump_by_value(value, modules)
    except PICKLING_ERRORS:
        return False
    return True


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, reference: Reference) -> Any:
        return reduce(getattr, reference[1:], importlib.import_module(reference[0]))


def load(contents: bytes) -> Any:
    return _Unpickler(io.BytesIO(contents)).load()
