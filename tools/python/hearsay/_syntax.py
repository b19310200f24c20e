"""Code as text that is the same under every version of Python. Comments, docstrings and layout do not count."""

import ast
import dis
import linecache
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


def _is_left_out(node: object, parent: ast.AST) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_empty_text = isinstance(parent, ast.JoinedStr) and isinstance(node, ast.Constant) and node.value == ""
    return is_docstring or is_empty_text


def _describe(node: object) -> str:
    """Unlike `ast.dump`, it leaves out empty fields, which new versions add."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = []
    for name, value in sorted(ast.iter_fields(node)):
        values = value if isinstance(value, list) else [] if value is None else [value]
        if kept := [_describe(item) for item in values if not _is_left_out(item, node)]:
            fields.append(f"{name}={','.join(kept)}")
    return f"{type(node).__name__}({';'.join(fields)})"


@lru_cache(maxsize=256)
def syntax_of(source: bytes) -> bytes:
    return _describe(ast.parse(source)).encode()


def _code_inside(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_inside(constant)


def names_in(code: types.CodeType) -> list[str]:
    """The names that the code, or a function nested in it, may look up."""
    return sorted({name for part in _code_inside(code) for name in part.co_names})


def imports_in(code: types.CodeType) -> set[str]:
    """The modules that the code, or a function nested in it, may import."""
    names: set[str] = set()
    for part in _code_inside(code):
        module = ""
        for step in dis.get_instructions(part):
            if step.opname == "IMPORT_NAME":
                names.add(module := step.argval)
            elif step.opname == "IMPORT_FROM":
                names.add(f"{module}.{step.argval}")
    return names


@lru_cache(maxsize=4096)
def _instructions_of(code: types.CodeType) -> bytes:
    steps = []
    for step in dis.get_instructions(code):
        operand = sorted(map(repr, step.argval)) if isinstance(step.argval, frozenset) else step.argval
        steps.append(f"{step.opname} {_instructions_of(operand) if isinstance(operand, types.CodeType) else operand!r}")
    return "\n".join(steps).encode()


def _first_line(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return min([node.lineno, *(decorator.lineno for decorator in decorators)])


@lru_cache(maxsize=256)
def _functions_in(source: bytes) -> dict[tuple[int, bytes], bytes]:
    """The syntax of each function, by its first line and its instructions."""
    tree = ast.parse(source)
    by_line: dict[int, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            by_line[_first_line(node)] = by_line.get(_first_line(node), "") + _describe(node)
    functions: dict[tuple[int, bytes], bytes] = {}
    lambdas: dict[int, int] = {}
    for code in _code_inside(compile(tree, "", "exec", dont_inherit=True)):
        line = code.co_firstlineno
        lambdas[line] = lambdas.get(line, 0) + (code.co_name == "<lambda>")  # several may share a line
        place = lambdas[line] if code.co_name == "<lambda>" else 0
        functions[line, _instructions_of(code)] = f"{code.co_name} {place} {by_line.get(line)}".encode()
    return functions


def source_of(code: types.CodeType) -> bytes:
    """The source of the code's file or notebook cell; empty if there is none."""
    file = Path(code.co_filename)
    return file.read_bytes() if file.is_file() else "".join(linecache.getlines(code.co_filename)).encode()


def syntax_of_function(code: types.CodeType) -> bytes:
    """Falls back on its instructions if it has no source, or if that was edited after it was imported."""
    with suppress(SyntaxError, KeyError):
        return _functions_in(source_of(code))[code.co_firstlineno, _instructions_of(code)]
    return _instructions_of(code)
