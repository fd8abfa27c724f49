"""Reads and builds syntax trees. In them, a `Constant` may hold any value that is known already."""

import ast
import copy
import functools
import inspect
import linecache
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from quickwood.errors import CompileError

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.FunctionDef, ast.Lambda, *COMPREHENSIONS)


class UnsupportedError(Exception):
    """Advice on a piece of syntax. The statement that holds it adds the line."""


def pointing(filename: str, line: int, advice: str) -> str:
    return f"{filename}:{line}: {advice}\n    {linecache.getline(filename, line).strip()}"


def known(value: Any) -> ast.Constant:
    return ast.Constant(value)


def value_of(node: ast.AST) -> Any:
    assert isinstance(node, ast.Constant)
    return node.value


def call(function: Any, *arguments: ast.expr) -> ast.Call:
    return ast.Call(known(function), list(arguments), [])


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def define(parameters: list[str] | ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    made: Any = ast.parse("def function(): pass").body[0]
    if isinstance(parameters, ast.arguments):
        made.args = parameters
    else:
        made.args.args = list(map(ast.arg, parameters))
    made.body = body
    del made.lineno, made.end_lineno, made.col_offset, made.end_col_offset
    return made  # type: ignore[no-any-return]


def as_definition(node: ast.Lambda) -> ast.FunctionDef:
    made = ast.copy_location(define(node.args, [ast.Return(node.body)]), node)
    return ast.fix_missing_locations(made)


def placed(made: Any, like: ast.AST) -> Any:
    """Gives a new tree the line of the source that it stands for."""
    if not hasattr(made, "lineno") and hasattr(like, "lineno"):
        made = ast.fix_missing_locations(ast.copy_location(copy.copy(made), like))
    return made


def _lines_of(code: CodeType) -> tuple[list[str], int]:
    """Source that holds `code`, and the number of its first line."""
    if code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        return sys.orig_argv[-len(sys.argv)].splitlines(keepends=True), 1
    return inspect.getsourcelines(code)


@functools.lru_cache(maxsize=64)
def definition_of(function: FunctionType) -> ast.FunctionDef:
    code = function.__code__
    try:
        lines, first = _lines_of(code)
        opening = "if True:\n" if lines[0].strip() and lines[0][0].isspace() else ""
        tree = ast.parse("\n" * (first - 1 - bool(opening)) + opening + "".join(lines))
    except (OSError, SyntaxError):
        tree = ast.parse("")
    found = [
        as_definition(node) if isinstance(node, ast.Lambda) else node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", ()), node][0].lineno == code.co_firstlineno
    ]
    if len(found) != 1:
        raise CompileError(
            f"the source of {function.__qualname__}() cannot be found in {code.co_filename}: "
            "define it with `def`, in a file or a notebook"
        )
    nodes = list(ast.walk(found[0]))
    variables = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    for block in (getattr(node, field, None) for node in nodes for field in ("body", "orelse")):
        if isinstance(block, list):
            block[:] = [made for each in block for made in _hoisted(each, variables)]
    return found[0]


def _hoisted(statement: ast.stmt, variables: set[str]) -> Iterator[ast.stmt]:
    """Gives the defaults of a nested function variables, so that each is worked out once."""
    inner = statement.value if isinstance(statement, ast.Assign) else statement
    if isinstance(inner, ast.FunctionDef | ast.Lambda):
        lists: list[Any] = [inner.args.defaults, inner.args.kw_defaults]
        for defaults in lists:
            for at, default in enumerate(defaults):
                if default and any(
                    isinstance(each, (ast.Call, ast.List, ast.Set, ast.Dict, *COMPREHENSIONS))
                    or getattr(each, "id", None) in variables
                    for each in ast.walk(default)
                ):
                    name = f"_qw_default_{default.lineno}_{default.col_offset}"
                    defaults[at] = placed(load(name), default)
                    yield placed(ast.Assign([store(name)], default), default)
    yield statement


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a scope, down to the scopes within it."""
    stack = list(ast.iter_child_nodes(scope))
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, _SCOPES):
            stack += ast.iter_child_nodes(node)


def assigned_in(scope: ast.AST) -> set[str]:
    return {
        node.id if isinstance(node, ast.Name) else node.name
        for node in own_nodes(scope)
        if isinstance(node, ast.FunctionDef)
        or (isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    }


def locals_of(scope: ast.AST) -> set[str]:
    return assigned_in(scope) | {node.arg for node in own_nodes(scope) if isinstance(node, ast.arg)}


def free_in(scope: ast.AST) -> set[str]:
    """The names that a scope reads from those around it."""
    names = set()
    for node in own_nodes(scope):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, _SCOPES):
            names |= free_in(node)
    names -= locals_of(scope)
    if isinstance(scope, COMPREHENSIONS):  # whose first iterable is read outside it
        names |= free_in(ast.Expression(scope.generators[0].iter))
    return names
