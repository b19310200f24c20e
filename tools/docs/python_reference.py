"""Prints docs/reference/python.md from the package's docstrings. It reads the source, so it needs no build."""

import ast
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).resolve().parents[1] / "python" / "hearsay"

INTRODUCTION = """# Python reference

This page is generated from the docstrings of the package `hearsay`. For examples, start with
[Run scenarios from Python](../how-to/python.md).

The functions that register a component are decorators, as in `@hearsay.compressor`. Their `name` is the component's
name in a scenario. If it is optional, it defaults to the name of the decorated function or class."""

SECTIONS = {
    "Running studies": "run analyze load Results Run open_problem Problem read_trace replay callback",
    "Algorithm classes": "algorithm _Node Peer Server Client EdgeServer _Reactive AsyncPeer Protocol Log",
    "Handler arguments": "Step _Exchanging Round Rows ServerRound ClientRound Addressee _Actions Turn Node",
    "Parameter and value types": "Schedule Compressor Optimizer Aggregator Random Timer Adjacency",
    "Models and data": "model DataShape Loss objective partition regularizer",
    "Learning components": "compressor Tensor optimizer schedule aggregator selection Choice metric Moment",
    "Network components": "topology weights activation erasure distribution motion access Sensing",
    "Caching components": "placement scheme Caches delivery SymbolCaches channel",
    "Errors and version": "InputError Mismatch __version__",
}

# These classes are not exported, but users call their members.
INTERNAL_TITLES = {
    "_Node": "Common algorithm members",
    "_Reactive": "Event handlers",
    "_Exchanging": "Exchange members",
    "_Actions": "Event actions",
    "Step": "Step",
    "Addressee": "Addressee",
}


class Entry(NamedTuple):
    """A function, a class or a variable."""

    name: str
    node: ast.stmt
    docstring: str


def read_entries(body: list[ast.stmt]) -> Iterator[Entry]:
    """Yields what a module or a class defines. A variable's docstring is the string that follows it."""
    for node, following in pairwise([*body, ast.Pass()]):
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            assigned = read_entries(node.body)
            yield from (entry for entry in assigned if ast.unparse(entry.node).startswith("self."))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield Entry(node.name, node, ast.get_docstring(node) or "")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            docstring = ast.get_docstring(ast.Module([following], [])) or ""
            yield Entry(ast.unparse(target).removeprefix("self."), node, docstring)


def read_module(name: str) -> list[ast.stmt]:
    (file,) = PACKAGE.glob(f"{name}.py*")
    return ast.parse(file.read_text(encoding="utf-8")).body


def read_package() -> dict[str, Entry]:
    """Returns the names in `__all__` and the internal classes."""
    entries: dict[str, Entry] = {}
    exported: list[str] = []
    for node in read_module("__init__"):
        if isinstance(node, ast.ImportFrom) and node.module:
            defined = {entry.name: entry for entry in read_entries(read_module(node.module.removeprefix("hearsay.")))}
            entries |= {alias.asname or alias.name: defined[alias.name] for alias in node.names}
            entries |= {name: defined[name] for name in INTERNAL_TITLES if name in defined}
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            exported = ast.literal_eval(node.value)
    return {name: entries[name] for name in [*exported, *INTERNAL_TITLES]}


def signature(entry: Entry) -> str:
    """A function's name and arguments, without `self` and annotations. Anything else has only its name."""
    node = entry.node
    if not isinstance(node, ast.FunctionDef) or any("property" in ast.unparse(each) for each in node.decorator_list):
        return entry.name
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = [each for each in ast.unparse(node.args).split(", ") if each not in ("self", "/")]
    return f"{entry.name}({', '.join(arguments)})"


def wrap(paragraph: str) -> str:
    return textwrap.fill(paragraph, 120, break_long_words=False, break_on_hyphens=False)


class Reference:
    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries

    def title(self, name: str) -> str:
        if name in INTERNAL_TITLES:
            return INTERNAL_TITLES[name]
        has_lower_case_twin = name != name.lower() and name.lower() in self.entries
        return f"class `{name}`" if has_lower_case_twin else f"`{name}`"

    def link(self, name: str) -> str:
        anchor = self.title(name).replace("`", "").replace(" ", "-").lower()
        text = INTERNAL_TITLES.get(name, f"`{name}`")
        return f"[{text}](#{anchor})"

    def link_if_public(self, match: re.Match[str]) -> str:
        return self.link(match[1]) if match[1] in self.entries else match[0]

    def paragraphs(self, entry: Entry, full_name: str) -> list[str]:
        """The docstring, with a link for each class that it names in backticks."""
        if not entry.docstring:
            raise SystemExit(f"hearsay.{full_name} has no docstring")
        text = re.sub(r"`([A-Z]\w+)`", self.link_if_public, entry.docstring)
        return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]

    def class_blocks(self, node: ast.ClassDef) -> Iterator[str]:
        """Links to the base classes, and a table in which members with the same docstring share a row."""
        bases = [ast.unparse(base).partition("[")[0] for base in node.bases]
        if links := [self.link(base) for base in bases if base in self.entries]:
            yield f"Inherits: {', '.join(links)}."
        rows: dict[str, list[str]] = {}
        for member in read_entries(node.body):
            if not member.name.startswith("_"):
                description = " ".join(self.paragraphs(member, f"{node.name}.{member.name}")).replace("|", r"\|")
                rows.setdefault(description, []).append(f"`{signature(member)}`")
        if rows:
            lines = [f"| {', '.join(members)} | {description} |" for description, members in rows.items()]
            yield "\n".join(["| Member | Description |", "|---|---|", *lines])

    def blocks(self) -> Iterator[str]:
        yield INTRODUCTION
        for section, names in SECTIONS.items():
            yield f"## {section}"
            for name in names.split():
                entry = self.entries[name]
                yield f"### {self.title(name)}"
                if isinstance(entry.node, ast.FunctionDef):
                    yield wrap(f"`{signature(entry)}`")
                yield from map(wrap, self.paragraphs(entry, name))
                if isinstance(entry.node, ast.ClassDef):
                    yield from self.class_blocks(entry.node)


def main() -> None:
    entries = read_package()
    listed = {name for names in SECTIONS.values() for name in names.split()}
    if differing := sorted(listed ^ set(entries)):
        raise SystemExit(f"SECTIONS and hearsay.__all__ differ in these names: {', '.join(differing)}")
    print("\n\n".join(Reference(entries).blocks()))


if __name__ == "__main__":
    main()
