"""Caching schemes and placements that users write as one function."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hearsay._functions import Call, Decorator, Name, decorate

Term = tuple[int, int]
_MAX_PACKETS = 10**6


@dataclass(frozen=True)
class Caches:
    """The input of a caching scheme."""

    users: int
    """The number of users."""
    files: int
    """The number of files."""
    packets: int
    """The number of packets per file."""
    holders: tuple[frozenset[int], ...]
    """For each packet, the set of users that cache that packet of every file."""
    coded: tuple[tuple[tuple[Term, ...], ...], ...]
    """For each user, the cached XORs. Each is a tuple of (file, packet) pairs."""


def describe_caches(files: int, packets: int, held: list[list[int]], coded: list[list[list[Term]]]) -> Caches:
    holders: list[set[int]] = [set() for _ in range(packets)]
    for user, own in enumerate(held):
        for packet in own:
            holders[packet].add(user)
    xors = tuple(tuple(map(tuple, cache)) for cache in coded)
    return Caches(len(held), files, packets, tuple(map(frozenset, holders)), xors)


def _read_term(term: Any, caches: Caches) -> Term:
    try:
        file, packet = map(operator.index, term)
    except (TypeError, ValueError):
        raise TypeError(f"a message must be a list of (file, packet), but one item is {term!r:.80}") from None
    if file not in range(caches.files) or packet not in range(caches.packets):
        raise ValueError(
            f"there is no packet {packet} of file {file}: "
            f"files are numbered from 0 to {caches.files - 1}, and packets from 0 to {caches.packets - 1}"
        )
    return file, packet


def _send(function: Call, demands: list[int], caches: Caches) -> list[list[Term]] | None:
    messages = function(demands, caches)
    if messages is None:
        return None
    if not isinstance(messages, Iterable):
        raise TypeError(f"a scheme must return a list of messages, but returned {messages!r:.80}")
    return [[_read_term(term, caches) for term in message] for message in messages]


def scheme(name: Name = None) -> Decorator:
    """Registers `f(demands, caches)` for `algorithm.scheme`. `caches` is a `Caches`.

    It returns the messages, each a list of (file, packet) to XOR, or None for unsupported demands.
    """
    return decorate(name, "scheme", ["demands", "caches"], _send)


def _place(function: Call, users: int, files: int) -> list[list[int]]:
    result = function(users, files)
    try:
        packets = [sorted(set(map(operator.index, holders))) for holders in islice(result, _MAX_PACKETS + 1)]
    except TypeError as error:
        raise TypeError(f"a placement must return a set of users for each packet, not {result!r:.80}") from error
    if not 0 < len(packets) <= _MAX_PACKETS:
        raise ValueError(f"a placement must have from 1 to {_MAX_PACKETS} packets")
    for packet, holders in enumerate(packets):
        if holders and (holders[0] < 0 or holders[-1] >= users):
            raise ValueError(f"packet {packet} is cached by {holders!r:.80}, but users are numbered 0 to {users - 1}")
    return packets


def placement(name: Name = None) -> Decorator:
    """Registers `f(users, files)` for `problem.placement`. It returns the set of users that cache each packet.

    All files are split into the same number of equal packets.
    """
    return decorate(name, "placement", ["users: int", "files: int"], _place)
