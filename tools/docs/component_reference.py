"""Splits the output of `hearsay list --markdown` into one page for each kind of component.

Usage: build/hearsay list --markdown | python3 tools/docs/component_reference.py docs/reference/components
"""

import argparse
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

# A key is described once for its kind if this many components have the same description.
MINIMUM_SHARING = 3

KINDS = {
    "access": "Rules for when a node may send on a shared medium",
    "accountant": "Methods that compute a run's privacy guarantee",
    "activation": "Rules for which links are active in each round",
    "aggregator": "Rules that combine the vectors from several nodes",
    "algorithm": "Learning methods, protocols and delivery methods for caching",
    "allocation": "Rules that divide a bit budget among the nodes",
    "attack": "What Byzantine nodes send",
    "bandwidth": "Traces of a rate that changes over time",
    "channel": "Broadcast channels for caching",
    "churn": "Models of how nodes leave and return",
    "compressor": "Compression of the vectors that a node sends",
    "data": "Data sets and data file formats",
    "demands": "Models of which files the users of a cache request",
    "distribution": "Random durations, such as latencies and compute times",
    "erasure": "Models of message loss",
    "fault": "Scripted drops, outages and partitions",
    "layer": "Layers of the built-in neural network",
    "medium": "Models of how messages travel between nodes",
    "metric": "Values that a run reports",
    "motion": "Models of how nodes move",
    "noise": "Noise that is added to vectors",
    "optimizer": "Optimizers for a node's gradient steps",
    "partition": "Rules that divide the data among the nodes",
    "placement": "Rules for what each user caches",
    "problem": "Learning, averaging and caching problems",
    "regularizer": "Penalty terms of the objective",
    "schedule": "Values that change by round, such as step sizes",
    "scheme": "Rules for which XOR messages a caching server sends",
    "selection": "Rules for which clients take part in a round",
    "server": "Optimizers for the server's update",
    "topology": "Communication graphs",
    "weights": "Rules for the mixing matrix",
}

INDEX_INTRODUCTION = """# Component reference

A component is an object with a `type`, such as `{"type": "ring", "nodes": 8}`. Each page below lists the components of
one kind, with their keys and defaults. [Scenario keys](scenario.md) lists the keys of the scenario itself, and
[Scenario files](../scenarios.md) explains how to write values.

These pages are generated from `hearsay list --markdown`. In a terminal, `hearsay list NAME` shows one component."""

SCENARIO_INTRODUCTION = """# Scenario keys

[Scenario files](../scenarios.md) explains how to write values. For "a type of" something, see the
[component reference](index.md)."""


class Row(NamedTuple):
    key: str
    takes: str
    default: str
    meaning: str

    @property
    def top_key(self) -> str:
        return re.split(r"[.\[]", self.key)[0]


class Component(NamedTuple):
    name: str
    description: str
    rows: list[Row]


def sections(text: str, marker: str) -> tuple[str, dict[str, str]]:
    """Returns the text before the first heading of this level, and the text under each heading."""
    before, *rest = re.split(rf"(?m)^{marker} `?(.*?)`?\n", text)
    return before.strip(), dict(zip(rest[::2], rest[1::2], strict=True))


def read_rows(text: str) -> list[Row]:
    return [Row(*cells) for cells in re.findall(r"(?m)^\| `(.*?)` \| (.*?) \| (.*?) \| (.*) \|$", text)]


def read_component(name: str, text: str, earlier: list[Component]) -> Component:
    """The listing refers to an earlier component for a long list of nested keys. This puts those keys back."""
    rows = []
    for row in read_rows(text):
        if reference := re.fullmatch(r"(.*)\. Its keys are as for `(.*)`", row.meaning):
            owner = next(each for each in reversed(earlier) if each.name == reference[2])
            rows.append(row._replace(meaning=reference[1]))
            rows += [each for each in owner.rows if each.key.startswith((f"{row.key}.", f"{row.key}[]."))]
        else:
            rows.append(row)
    return Component(name, text.strip().split("\n\n")[0], rows)


def by_top_key(rows: Iterable[Row]) -> dict[str, tuple[Row, ...]]:
    groups: dict[str, tuple[Row, ...]] = {}
    for row in rows:
        groups[row.top_key] = (*groups.get(row.top_key, ()), row)
    return groups


def shared_keys(components: list[Component]) -> dict[str, tuple[Row, ...]]:
    """Maps each key that enough components share to its most common rows."""
    counts = Counter(group for component in components for group in by_top_key(component.rows).values())
    shared: dict[str, tuple[Row, ...]] = {}
    for group, count in counts.most_common():
        if count >= MINIMUM_SHARING:
            shared.setdefault(group[0].key, group)
    return dict(sorted(shared.items()))


def wrap(text: str) -> str:
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def link_kinds(takes: str) -> str:
    return re.sub(rf"(?<=type of )({'|'.join(KINDS)})\b", r"[\1](\1.md)", takes)


def table(rows: Iterable[Row]) -> str:
    lines = [f"| `{row.key}` | {link_kinds(row.takes)} | {row.default} | {row.meaning} |" for row in rows]
    return "\n".join(["| Key | Takes | Default | Meaning |", "|---|---|---|---|", *lines])


def component_blocks(component: Component, shared: dict[str, tuple[Row, ...]]) -> Iterator[str]:
    own: list[Row] = []
    names = []
    for key, group in by_top_key(component.rows).items():
        common = shared.get(key, ())
        has_same_keys = [row.key for row in group] == [row.key for row in common]
        if has_same_keys and group[0] == common[0]:
            differing = [row for row in group if row not in common]
            notes = ["required"] if group[0].default == "required" else []
            notes += [f"`{row.key}` as above" for row in differing]
            names.append(f"`{key}` ({', '.join(notes)})" if notes else f"`{key}`")
            own += differing
        else:
            own += group
    yield f"## `{component.name}`"
    yield component.description
    if own:
        yield table(own)
    if names:
        yield wrap(f"[Shared keys](#shared-keys): {', '.join(names)}.")


def kind_blocks(kind: str, introduction: str, components: list[Component]) -> Iterator[str]:
    shared = shared_keys(components)
    yield f"# {kind.capitalize()}"
    yield wrap(f"{KINDS[kind]}. {introduction}")
    for component in components:
        yield from component_blocks(component, shared)
    if shared:
        yield "## Shared keys"
        yield "A component takes only the shared keys that its section names."
        yield table(row for group in shared.values() for row in group)


def scenario_blocks(rows: list[Row]) -> Iterator[str]:
    groups = by_top_key(rows)
    yield SCENARIO_INTRODUCTION
    yield table(group[0] for group in groups.values())
    for key, (_, *nested) in groups.items():
        if nested:
            yield f"## `{key}`"
            yield table(nested)


def index_blocks() -> Iterator[str]:
    lines = [f"| [{kind}]({kind}.md) | {summary} |" for kind, summary in KINDS.items()]
    yield INDEX_INTRODUCTION
    yield "\n".join(["| Kind | Contents |", "|---|---|", *lines])


def make_pages(listing: str) -> dict[str, str]:
    _, kinds = sections(listing, "##")
    if "scenario" not in kinds:
        raise SystemExit("The input must be the whole output of `hearsay list --markdown`.")
    pages = {"index": index_blocks(), "scenario": scenario_blocks(read_rows(kinds.pop("scenario")))}
    if differing := sorted(set(kinds) ^ set(KINDS)):
        raise SystemExit(f"KINDS in {__file__} and the input differ in these kinds: {', '.join(differing)}")
    components: list[Component] = []
    for kind, text in kinds.items():
        introduction, texts = sections(text, "###")
        first = len(components)
        for name, body in texts.items():
            components.append(read_component(name, body, components))
        pages[kind] = kind_blocks(kind, introduction, components[first:])
    return {f"{name}.md": "\n\n".join(blocks) + "\n" for name, blocks in pages.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to write the pages")
    folder = parser.parse_args().folder
    pages = make_pages(sys.stdin.buffer.read().decode())
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in pages.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
