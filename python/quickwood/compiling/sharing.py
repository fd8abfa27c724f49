"""Which of a function's values other names may refer to, and which of them it may change.

Compiled code holds a dataclass or a dict of fixed keys by value, and runs a generator to its end at
once. Either is the same as Python only while nothing else sees or changes what it is made of.
"""

import ast
from collections.abc import Callable, Iterable, Iterator

from quickwood.compiling.syntax import COMPREHENSIONS, assigned_in, own_nodes

_PICKING = {"get", "max", "min", "next", "pop", "popleft", "setdefault"}  # give an existing item
_STORING = {"add", "append", "appendleft", "insert", "setdefault"}
_READING = {"abs", "all", "any", "enumerate", "int", "len", "list", "max", "min", "range"}
_READING |= {"copy", "count", "get", "index", "set", "sorted", "sum", "tuple", "zip"}
_LOOPS = (ast.For, ast.While)


def name_called(node: ast.Call) -> str:
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "")


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


class Sharing:
    def __init__(
        self, function: ast.FunctionDef, callees: Callable[[ast.Call], list[ast.FunctionDef]]
    ) -> None:
        """`callees` gives the game's own functions that a call may be of."""
        self._callees = callees
        self._nodes = list(own_nodes(function))
        self._values: dict[str, list[ast.expr | None]] = {}  # None for one from elsewhere
        sources: dict[ast.AST, ast.expr | None] = {}
        for node in self._nodes:
            match node:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                    sources[target] = value
                case ast.AugAssign(target, sign, value):
                    sources[target] = ast.BinOp(target, sign, value)
        for node in self._nodes:
            match node:
                case ast.arg(name) | ast.Name(name, ast.Store()):
                    self._values.setdefault(name, []).append(sources.get(node))
        # Those that only ever get the result of a call, a display, a slice or an operator.
        self.made = {name for name, values in self._values.items() if all(map(_is_made, values))}

    def is_rebound(self, name: str) -> bool:
        return len(self._values.get(name, ())) > 1

    def is_fresh(self, name: str) -> bool:
        """Whether nothing else refers to the variable's value when it is assigned."""
        return name in self.made and all(map(self._is_new, self._values[name]))

    def is_private(self, name: str, line: int) -> bool:
        """Whether nothing else refers to it yet, at this line."""
        for loop in self._loops_around(line):
            if name not in assigned_in(loop):
                line = max(line, loop.end_lineno or line)
        kept = (each for node in self._nodes for each in _kept_by(node))
        return self.is_fresh(name) and not any(
            each.id == name and getattr(each, "lineno", line) <= line for each in kept
        )

    def changed_by(self, nodes: Iterable[ast.AST]) -> set[str]:
        """The variables whose values these nodes may change in place."""
        changed = {name for node in nodes for part in _changed_by(node) for name in _roots(part)}
        links = []
        for node in self._nodes:
            match node:
                case ast.Assign([target, *_], value) | ast.For(target, value):
                    if not (isinstance(node, ast.Assign) and _is_made(value)):
                        links.append((set(_roots(target)), set(_roots(value))))
        for _ in links:
            changed.update(*(one | other for one, other in links if changed & (one | other)))
        return changed

    def is_used_at_once(self, name: str, source: ast.expr) -> bool:
        """Whether the iterator that `source` makes is read once, before what it reads changes."""
        line = source.end_lineno or source.lineno
        later = [node for node in self._nodes if getattr(node, "lineno", 0) > line]
        uses = [
            each
            for node in later
            if isinstance(node, (ast.Name, ast.FunctionDef, ast.Lambda, *COMPREHENSIONS))
            for each in ast.walk(node)
            if isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Load)
        ]
        if len(uses) != 1:
            return not uses
        end = uses[0].lineno
        for loop in self._loops_around(end):
            if getattr(loop, "iter", None) is uses[0]:
                end = (loop.end_lineno or end) + 1
            elif loop.lineno > line:
                return False
        between = [node for node in later if getattr(node, "lineno", end) < end]
        stored = {n.id for n in between if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        return not names_in(source) & (self.changed_by(between) | stored) & self._values.keys()

    def _loops_around(self, line: int) -> list[ast.For | ast.While]:
        loops = [node for node in self._nodes if isinstance(node, _LOOPS)]
        return [loop for loop in loops if loop.lineno <= line <= (loop.end_lineno or line)]

    def _is_new(self, node: ast.expr | None) -> bool:
        if isinstance(node, ast.IfExp):
            return self._is_new(node.body) and self._is_new(node.orelse)
        if not isinstance(node, ast.Call):
            return _is_made(node)
        callees = (Sharing(callee, lambda _: []) for callee in self._callees(node))
        return name_called(node) not in _PICKING and all(each._gives_new() for each in callees)

    def _gives_new(self) -> bool:
        results = [node.value for node in self._nodes if isinstance(node, ast.Return)]
        return all(
            self.is_fresh(each.id) if isinstance(each, ast.Name) else self._is_new(each)
            for each in results
            if each is not None and not isinstance(each, ast.Constant)
        )


def _is_made(node: ast.expr | None) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_made(node.body) and _is_made(node.orelse)
    if isinstance(node, ast.Subscript):
        return isinstance(node.slice, ast.Slice)
    return isinstance(node, (ast.List, ast.Dict, ast.Set, ast.BinOp, ast.Call, *COMPREHENSIONS))


def _kept_by(node: ast.AST) -> Iterator[ast.Name]:
    """The variables whose values a node puts where they can be reached later."""
    match node:
        case ast.Assign(_, value) | ast.AugAssign(_, _, value) | ast.NamedExpr(_, value):
            yield from _held_in(value)
        case ast.AnnAssign(_, _, value) | ast.Yield(value) if value:
            yield from _held_in(value)
        case ast.For(_, ast.Tuple() | ast.List() as value):
            yield from _held_in(value)
        case ast.Call(_, given) if name_called(node) in _STORING:
            yield from _held_in(ast.Tuple(given))


def _held_in(node: ast.expr) -> Iterator[ast.Name]:
    parts: list[ast.expr] = []
    match node:
        case ast.Name():
            yield node
        case ast.Tuple(parts) | ast.List(parts) | ast.Dict(_, parts) | ast.BoolOp(_, parts):
            pass
        case ast.IfExp(_, one, other):
            parts = [one, other]
        case ast.BinOp(one, _, other):
            parts = [each for each in (one, other) if not isinstance(each, ast.Name)]
        case ast.Call(_, given, named):
            makes_record = name_called(node)[:1].isupper() or name_called(node).endswith("replace")
            parts = [*given[name_called(node) == "replace" :], *(each.value for each in named)]
            parts *= makes_record
    for part in parts:
        yield from _held_in(part)


def _changed_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Subscript(owner, _, ast.Store() | ast.Del()) | ast.AugAssign(owner):
            return [owner]
        case ast.Attribute(owner, _, ast.Store()):
            return [owner]
        case ast.Call(callee, given, named) if name_called(node) not in _READING:
            stores = name_called(node) in _STORING
            return [callee] if stores else [callee, *given, *(each.value for each in named)]
    return []


def _roots(node: ast.AST) -> Iterator[str]:
    """The variables of which an expression's value may be a part."""
    match node:
        case ast.Name(name):
            yield name
        case ast.Subscript(owner) | ast.Attribute(owner) | ast.Starred(owner):
            yield from _roots(owner)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _roots(child)
