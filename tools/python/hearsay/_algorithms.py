"""Registers the algorithms that users write as classes."""

import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from hearsay import _core
from hearsay._definitions import PLAIN_FORMS, Definition, Parameter, define, parameter
from hearsay._nodes import AsyncPeer, Client, EdgeServer, Peer, Protocol, Server, _Node, base_of
from hearsay._reports import Log, calls_any, list_logs

_MODEL_FORMS = {_core.Compressor: "compressor", _core.Aggregator: "aggregator", _core.Optimizer: "optimizer"}
_FORMS = PLAIN_FORMS | {_core.Schedule: "schedule"} | _MODEL_FORMS
_DEFAULTS = {"compressor": "none", "optimizer": "sgd", "aggregator": "mean"}
_NodeClass = TypeVar("_NodeClass", bound=type[_Node])


def _parameters(cls: type[_Node]) -> list[Parameter]:
    reserved = {"type", "on_missing", "deadline", "privacy"}
    if issubclass(cls, Peer | Server | Client):
        reserved |= {"wait_for", "on_late"}
    if issubclass(cls, Server | Client):
        reserved |= {"clients_per_round", "selection"}
    parameters = []
    for name, hint in typing.get_type_hints(cls).items():
        if name in ("needs_gradient", "conserves_sum", "x", "node", "nodes") or typing.get_origin(hint) is ClassVar:
            continue
        if issubclass(cls, Protocol) and hint in _MODEL_FORMS:
            raise TypeError(f"{cls.__name__}.{name} cannot be a parameter, since a Protocol has no model")
        if hint not in _FORMS or name in reserved:
            raise TypeError(
                f"{cls.__name__}.{name} cannot be a parameter. A parameter's type must be float, int, bool, str, "
                "Schedule, Compressor, Optimizer or Aggregator, and these names are reserved: "
                f"{', '.join(sorted(reserved))}. Set other state in start()."
            )
        parameters.append(parameter(name, _FORMS[hint], getattr(cls, name, _DEFAULTS.get(_FORMS[hint]))))
    return parameters


def _joint_parameters(classes: Sequence[type[_Node]]) -> list[Parameter]:
    joint: dict[str, tuple[Parameter, type]] = {}
    for cls in classes:
        for own in _parameters(cls):
            first, owner = joint.setdefault(own.name, (own, cls))
            if first != own:
                raise TypeError(
                    f"{owner.__name__} and {cls.__name__} share the parameter `{own.name}`: give it the same type and "
                    "default in both, or rename one"
                )
    return [own for own, _ in joint.values()]


def _protect_arrays(cls: type[_Node]) -> None:
    """With `self.m += g`, an array in the class would carry one node's state to the others, and to later runs."""
    for name, value in list(vars(cls).items()):
        if isinstance(value, np.ndarray):
            setattr(cls, name, np.broadcast_to(value, value.shape))  # a read-only view


def _form_of(cls: type, client: type | None, edge: type | None) -> str:
    forms: dict[tuple[type | None, ...], str] = {
        (Peer, None, None): "rounds",
        (Protocol, None, None): "protocol",
        (AsyncPeer, None, None): "asynchronous",
        (AsyncPeer, AsyncPeer, None): "asynchronous",
        (Server, Client, None): "server",
        (Server, Client, EdgeServer): "server",
    }
    kinds = tuple(each and (base_of(each) or object) for each in (cls, client, edge))
    if kinds not in forms:
        raise TypeError(
            f"{cls.__name__} must derive from hearsay.Peer, hearsay.AsyncPeer or hearsay.Protocol; or from "
            "hearsay.Server, with a subclass of hearsay.Client as in @hearsay.algorithm(name, client=...). "
            "An AsyncPeer's `client` must be an AsyncPeer, and a Server's `edge` must be a hearsay.EdgeServer"
        )
    return forms[kinds]


def _require_roles(own_classes: Sequence[type], roles: Sequence[type]) -> None:
    choosers = [cls for cls in own_classes if hasattr(cls, "role")]
    if roles and not choosers:
        raise TypeError("with `roles`, define role(self) to return the class that a node runs")
    if any(base_of(role) not in map(base_of, choosers) for role in roles):
        raise TypeError("each class in `roles` must derive from the same hearsay class as the one that defines `role`")
    if roles and any(getattr(cls, "row_wise", False) for cls in (*own_classes, *roles)):
        raise TypeError("a row-wise class represents many nodes, so it cannot have `roles`")


def _handles_links(cls: type) -> bool:
    handlers = ("on_link_up", "on_link_down")
    return any(getattr(cls, name, None) not in (None, getattr(Protocol, name)) for name in handlers)


def _traits(classes: Sequence[type[_Node]]) -> dict[str, Any]:
    def is_set(name: str) -> bool:
        return any(getattr(cls, name, False) for cls in classes)

    inherited = (None, Peer.is_enough, Server.is_enough)
    return {name: is_set(name) for name in ("conserves_sum", "shares_rounds", "runs_on_tiers")} | {
        "needs_gradient": bool(classes[0].needs_gradient),
        "has_own_condition": any(getattr(cls, "is_enough", None) not in inherited for cls in classes),
        "handles_reset": all(getattr(cls, "on_reset", None) is not Protocol.on_reset for cls in classes),
        "handles_links": any(map(_handles_links, classes)),
        "reads_weights": is_set("reads_weights") or calls_any(classes, "weight_of"),
        "is_proximal": is_set("is_proximal") or calls_any(classes, "proximal_step"),
        "all_reduces": issubclass(classes[0], Peer) and (is_set("all_reduces") or calls_any(classes, "all_reduce")),
        "sends_messages": is_set("sends_messages") or calls_any(classes, "send", "send_scalar", "to"),
        "publishes": is_set("publishes") or calls_any(classes, "publish"),
        "ends_run": is_set("ends_run") or calls_any(classes, "end_run", "finish", "mark_done"),
        "reliable_kinds": sorted({kind for cls in classes for kind in getattr(cls, "reliable_kinds", ())}),
    }


def algorithm(
    name: str,
    *,
    client: type[Client] | type[AsyncPeer] | None = None,
    edge: type[EdgeServer] | None = None,
    roles: Sequence[type[_Node]] = (),
    logs: Mapping[str, str | Log] | None = None,
) -> Callable[[_NodeClass], _NodeClass]:
    """Registers a subclass of `Peer`, `Server`, `AsyncPeer` or `Protocol` as the algorithm `name`.

    `client` is a server's client class, and `edge` is the class of a tree's middle nodes. `roles` lists the classes
    that a `role` method may return. `logs` maps logged names to a `Log`, or to "mean", "sum", "min" or "max".
    """

    def register(cls: _NodeClass) -> _NodeClass:
        form = _form_of(cls, client, edge)
        own_classes: list[type[_Node]] = [each for each in (cls, client, edge) if each is not None]
        _require_roles(own_classes, roles)
        classes = [*own_classes, *roles]
        parameters = _joint_parameters(classes)
        for each in classes if client is not None else ():
            _protect_arrays(each)
        options = {"main": cls, "client": client, "edge": edge, "roles": list(roles)} | _traits(classes)
        options["logs"] = list_logs(classes, logs or {})
        define(Definition("algorithm", name, form, cls, parameters, [cls], options=options))
        return cls

    return register
