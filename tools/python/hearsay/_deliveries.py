"""Caching deliveries that users write as a class with handlers."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from hearsay._functions import Call, Decorator, Name, decorate

Symbol = tuple[int, int]


@dataclass(frozen=True)
class SymbolCaches:
    """The input of a caching delivery."""

    users: int
    """The number of users."""
    ccdf: tuple[tuple[float, ...], ...]
    """The channel's complementary CDF, by user and level."""
    holders: Mapping[int, tuple[frozenset[int], ...]]
    """The users that cache each symbol, by requested file and symbol."""


@lru_cache(maxsize=4096)
def _members(users: int) -> frozenset[int]:
    return frozenset(user for user in range(users.bit_length()) if users >> user & 1)


def describe_symbols(ccdf: list[list[float]], holders: list[int], starts: dict[int, list[int]]) -> SymbolCaches:
    """`holders` has a bit mask for each packet, and `starts` the packets' first symbols in each file."""
    by_file = {}
    for file, edges in starts.items():
        symbols: list[frozenset[int]] = []
        for users, (first, end) in zip(holders, pairwise(edges), strict=True):
            symbols += [_members(users)] * (end - first)
        by_file[file] = tuple(symbols)
    return SymbolCaches(len(ccdf), tuple(map(tuple, ccdf)), by_file)


class Driver:
    """Calls the handlers of one run's delivery, and checks what they return."""

    def __init__(self, construct: Call, demands: list[int], caches: SymbolCaches) -> None:
        self._caches = caches
        self.delivery = construct(demands, caches)
        if not callable(getattr(self.delivery, "send", None)):
            raise TypeError("a delivery needs a method send(self) that returns a list of (file, symbol)")

    def send(self) -> list[Symbol] | None:
        terms = self.delivery.send()
        if terms is None:
            return None
        if not isinstance(terms, Iterable):
            raise TypeError(f"send must return a list of (file, symbol) or None, but returned {terms!r:.80}")
        symbols: dict[Symbol, None] = {}
        for term in terms:
            symbol = self._read_symbol(term)
            if symbol in symbols:
                raise ValueError(f"{symbol} is in the XOR twice, and would cancel itself: list it once")
            symbols[symbol] = None
        return list(symbols)

    def on_feedback(self, symbols: list[Symbol], heard: int) -> None:
        if hasattr(self.delivery, "on_feedback"):
            self.delivery.on_feedback(symbols, _members(heard))

    def rebuilt(self) -> dict[str, Any]:
        """What a checkpoint need not hold."""
        return {"caches": self._caches, "holders": self._caches.holders}

    def _read_symbol(self, term: Any) -> Symbol:
        try:
            file, symbol = map(operator.index, term)
        except (TypeError, ValueError):
            raise TypeError(f"send must return a list of (file, symbol), but one item is {term!r:.80}") from None
        if file not in self._caches.holders:
            raise ValueError(f"no user demands file {file}: send symbols of the demanded files")
        if symbol not in range(count := len(self._caches.holders[file])):
            raise ValueError(f"file {file} has no symbol {symbol}: symbols are numbered from 0 to {count - 1}")
        return file, symbol


def _start(construct: Call, demands: list[int], caches: SymbolCaches) -> Driver:
    return Driver(construct, demands, caches)


def delivery(name: Name = None) -> Decorator:
    """Registers a class `cls(demands, caches)` as a caching `algorithm`. `caches` is a `SymbolCaches`.

    Its `send()` returns the next XOR as a list of (file, symbol), or None. Its optional `on_feedback(xor, heard)`
    receives each XOR and the set of users that received it.
    """
    return decorate(name, "algorithm", ["demands", "caches"], _start, form="delivery", reserved=["symbol_size"])


def _draw_levels(function: Call, use: int, random: object, state: dict[Any, Any], users: int, levels: int) -> list[int]:
    result = function(use, random, state)
    heard = list(result) if isinstance(result, Iterable) else None
    if heard is None or len(heard) != users:
        raise ValueError(
            f"a channel must return a number of levels for each of the {users} users, but returned {result!r:.80}"
        )
    for count in heard:
        if count not in range(levels + 1):
            raise ValueError(f"a user's number of levels must be an integer from 0 to {levels}, but is {count!r:.80}")
    return [int(count) for count in heard]


def channel(name: Name = None) -> Decorator:
    """Registers `f(use, random, state)` for `network.channel`. It returns how many levels each user receives.

    The dict `state` persists between uses. The scenario specifies the long-run means as `ccdf`.
    """
    return decorate(name, "channel", ["use: int", "random", "state"], _draw_levels, reserved=["ccdf", "duration"])
