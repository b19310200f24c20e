"""Carrier sensing with binary exponential backoff. The built-in rule `csma` gives the same events."""

from typing import Any

import hearsay


@hearsay.access
def backoff(
    sensing: hearsay.Sensing, random: hearsay.Random, state: dict[str, Any], window: int = 16, max_window: int = 1024
) -> int:
    if sensing.has_collided:
        state["window"] = min(2 * state["window"], max_window)
    elif sensing.has_sent and not sensing.has_finished:
        state["window"] = window
        return 0  # keep the channel until the message ends
    elif "counter" not in state:
        state["window"] = window

    if "counter" not in state:
        state["counter"] = random.below(state["window"])
    elif not sensing.was_busy:
        state["counter"] = max(state["counter"] - 1, 0)
    if sensing.was_busy or state["counter"] > 0:
        return 1
    del state["counter"]
    return 0
