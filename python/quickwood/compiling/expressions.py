"""Rewrites a game's expressions as calls of operations, and works out those that are constant."""

import ast
import builtins
import contextlib
import functools
import itertools
import operator
from abc import ABC, abstractmethod
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from quickwood.compiling import arithmetic, comparisons, containers, guards, protocols, sequences
from quickwood.compiling.kinds import Guess, stand_in
from quickwood.compiling.layouts import is_atom
from quickwood.compiling.operations import Operation
from quickwood.compiling.shapes import is_number
from quickwood.compiling.syntax import UnsupportedError, call, known, load, placed, store, value_of
from quickwood.compiling.vocabulary import looping

if TYPE_CHECKING:
    from quickwood.compiling.program import Program

OPERATORS = {
    ast.Add: "add",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.LShift: "lshift",
    ast.Mod: "mod",
    ast.Mult: "mul",
    ast.Pow: "pow",
    ast.RShift: "rshift",
    ast.Sub: "sub",
}
_COMPARISONS: dict[type, tuple[Any, Operation]] = {
    ast.Eq: (operator.eq, comparisons.equal),
    ast.NotEq: (operator.ne, comparisons.unequal),
    ast.Lt: (operator.lt, comparisons.ordered("lt")),
    ast.LtE: (operator.le, comparisons.ordered("le")),
    ast.Gt: (operator.gt, comparisons.ordered("gt")),
    ast.GtE: (operator.ge, comparisons.ordered("ge")),
    ast.Is: (operator.is_, comparisons.identical),
    ast.In: (lambda item, items: item in items, comparisons.within),
}
_NEGATIONS = {ast.IsNot: ast.Is, ast.NotIn: ast.In}
_UNARY = {
    ast.USub: (operator.neg, arithmetic.negative),
    ast.Invert: (operator.invert, arithmetic.inverted),
}
_SHORT = 8  # a constant tuple up to this long is written out, and a longer one is a table
_MISSING = object()


def folded(function: Any, *nodes: ast.expr) -> ast.Constant | None:
    """The result for known arguments, unless it fails or the game could change it in place."""
    if all(isinstance(node, ast.Constant) for node in nodes):
        with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
            made = function(*map(value_of, nodes))
            if not isinstance(made, list | dict | set | np.ndarray):
                return known(made)
    return None


class Expressions(ABC):
    """`visit` gives either a known value or finished syntax, and `value` always the latter."""

    def __init__(self, program: "Program", function: FunctionType, bound: dict[str, Any]) -> None:
        """`function` supplies the globals, and `bound` the variables whose values are known."""
        self.program, self.function, self.known = program, function, bound
        self.variables: set[str] = set()
        self.namespace: dict[str, Any] = {"__name__": __name__}
        self.line = function.__code__.co_firstlineno  # of the innermost syntax in hand
        self.only_read: ast.expr | None = None  # the node that `items` is about to visit
        # The names of the calls that stand for generators, and the variables that each captures.
        self.generators: dict[str, list[str]] = {}
        self._numbers = itertools.count()

    @abstractmethod
    def variable(self, name: str) -> ast.expr: ...

    @abstractmethod
    def assigning(self, name: str, value: ast.expr) -> ast.expr: ...

    def temporary(self) -> str:
        return f"_qw_{next(self._numbers)}"

    def named(self, value: object) -> ast.Name:
        name = f"_qw_global_{len(self.namespace)}"
        self.namespace[name] = value
        return load(name)

    def do(self, operation: Operation, *arguments: ast.expr) -> ast.expr:
        """A call with arguments that have been visited."""
        return ast.Call(self.named(operation), list(map(self.written, arguments)), [])

    def visit(self, node: ast.expr) -> ast.expr:
        outer, self.line = self.line, getattr(node, "lineno", self.line)
        rewrite = getattr(self, f"_visit_{type(node).__name__.lower()}", None)
        if rewrite is None:
            raise UnsupportedError(
                "text cannot be built in compiled code: keep numbers, and make text in render()"
                if isinstance(node, ast.JoinedStr)
                else "this kind of expression cannot be compiled here: write it as a plain loop"
            )
        made: ast.expr = placed(rewrite(node), node)
        self.line = outer
        return made

    def value(self, node: ast.expr) -> ast.expr:
        return self.written(self.visit(node))

    def written(self, node: ast.expr) -> ast.expr:
        """Syntax that makes a known value."""
        if not isinstance(node, ast.Constant):
            return node
        value: Any = node.value
        if value is None or value is ... or type(value) in (bool, float):
            return known(value)
        if isinstance(value, int):
            if not -(2**127) <= value < 2**127:
                raise UnsupportedError("this integer passes 128 bits: split it, or use an array")
            return (
                known(int(value)) if abs(value) < 2**63 else self.do(protocols.number(int(value)))
            )
        if is_number(value):
            return self.do(protocols.number(value))
        if is_atom(value):
            return self.do(sequences.atom(value))
        if isinstance(value, range | slice):
            make = protocols.make_range if isinstance(value, range) else protocols.make_slice
            return self.do(make, *map(known, (value.start, value.stop, value.step)))
        if type(value) is tuple and len(value) <= _SHORT and _is_flat(value):
            return self.do(sequences.make_tuple, *map(known, value))
        if isinstance(value, np.dtype) or (isinstance(value, type) and np.dtype(value) != object):
            return self.named(np.dtype(value))
        return self.do(self.program.table(value))

    def test(self, node: ast.expr) -> ast.expr:
        """A boolean, which may be known."""
        if isinstance(node, ast.BoolOp):
            decisive, tests = isinstance(node.op, ast.Or), []
            for operand in node.values:
                test = self.test(operand)
                if not isinstance(test, ast.Constant):
                    tests.append(test)
                elif test.value is decisive:
                    return ast.BoolOp(node.op, [*tests, test]) if tests else test
            if len(tests) > 1:
                return ast.BoolOp(node.op, tests)
            return tests[0] if tests else known(not decisive)
        made = self.visit(node)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return made
        if self.is_generator(made):
            return known(True)
        return folded(bool, made) or placed(self.do(sequences.truth, made), node)

    def is_generator(self, made: ast.expr) -> bool:
        return isinstance(made, ast.Call) and getattr(made.func, "id", None) in self.generators

    def items(self, node: ast.expr) -> ast.expr:
        """Visits what is only read, for which a constant will do in place of a new list."""
        self.only_read = node
        return self.visit(node)

    def _visit_constant(self, node: ast.Constant) -> ast.expr:
        return node

    def _visit_name(self, node: ast.Name) -> ast.expr:
        if node.id in self.known:
            return known(self.known[node.id])
        if node.id in self.variables:
            return self.variable(node.id)
        cells = dict(
            zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True)
        )
        if node.id in cells:
            return known(cells[node.id].cell_contents)
        found = self.function.__globals__.get(node.id, getattr(builtins, node.id, _MISSING))
        if found is _MISSING:
            raise UnsupportedError(f"the name {node.id!r} is not defined")
        return known(found)

    def _visit_namedexpr(self, node: ast.NamedExpr) -> ast.expr:
        return self.assigning(node.target.id, self.value(node.value))

    def _visit_attribute(self, node: ast.Attribute) -> ast.expr:
        return self.attribute(self.visit(node.value), node.attr)

    def attribute(self, owner: ast.expr, name: str) -> ast.expr:
        if not isinstance(owner, ast.Constant):
            return self.do(self.program.member(name, None), load("_qw_depth"), owner)
        if name.startswith("__") and not name.endswith("__"):
            name = "_" + self.function.__qualname__.split(".")[-2:][0].lstrip("_") + name
        try:
            return known(getattr(owner.value, name))
        except AttributeError as error:
            raise UnsupportedError(str(error)) from None

    def _visit_subscript(self, node: ast.Subscript) -> ast.expr:
        read = self.visit if isinstance(node.slice, ast.Slice) else self.items
        return self.subscript(read(node.value), self.visit(node.slice))

    def subscript(self, owner: ast.expr, at: ast.expr) -> ast.expr:
        if not isinstance(at, ast.Constant):
            return self.do(protocols.get, owner, at)
        key: Any = at.value
        if isinstance(owner, ast.Constant) and not isinstance(key, slice):
            with contextlib.suppress(LookupError, TypeError):
                return known(value_of(owner)[key])
        if isinstance(key, slice):
            operation = protocols.get_known((key.start, key.stop, key.step))
        else:
            operation = protocols.get_known(key) if isinstance(key, int | str) else protocols.get
        return folded(operator.getitem, owner, at) or self.do(operation, owner, at)

    def _visit_slice(self, node: ast.Slice) -> ast.expr:
        bounds = [self.visit(each or known(None)) for each in (node.lower, node.upper, node.step)]
        return folded(slice, *bounds) or self.do(protocols.make_slice, *bounds)

    def _spread(self, items: list[ast.expr]) -> ast.expr:
        """The tuple for a display with `*` in it."""
        parts: list[ast.expr] = [
            call(sequences.freeze, item.value)
            if isinstance(item, ast.Starred)
            else ast.Tuple([item])
            for item in items
        ]
        return functools.reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), parts)

    def _visit_tuple(self, node: ast.Tuple) -> ast.expr:
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return self.visit(self._spread(node.elts))
        items = list(map(self.visit, node.elts))
        return folded(lambda *made: made, *items) or self.do(sequences.make_tuple, *items)

    def _empty(self, kind: type) -> ast.expr:
        return self.do(self.program.tentative(sequences.empty(kind, Guess())))

    def _visit_list(self, node: ast.List) -> ast.expr:
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return self.visit(call(sequences.collect, self._spread(node.elts)))
        if node is self.only_read and node.elts:
            return self._visit_tuple(ast.Tuple(node.elts))
        items = list(map(self.visit, node.elts))
        return self.do(sequences.make_list, *items) if items else self._empty(list)

    def _visit_set(self, node: ast.Set) -> ast.expr:
        if not node.elts:
            return self._empty(set)
        only_read, items = node is self.only_read, self.visit(ast.Tuple(node.elts))
        constant = folded(lambda given: tuple(set(given)), items) if only_read else None
        return constant or self.do(containers.make_set, items)

    def _visit_dict(self, node: ast.Dict) -> ast.expr:
        if not node.keys:
            return self._empty(dict)
        keys = [self.visit(key) for key in node.keys if key is not None]
        values = list(map(self.visit, node.values))
        names = tuple(value_of(key) for key in keys if isinstance(key, ast.Constant))
        fixed = len(set(names)) == len(keys) and all(isinstance(name, str) for name in names)
        if len(keys) == len(values):
            if fixed:
                return self.do(sequences.make_record(stand_in(dict, names)), *values)
            made = [self.do(sequences.make_tuple, *pair) for pair in zip(keys, values, strict=True)]
            return self.do(containers.make_dict, self.do(sequences.make_list, *made))
        if not (fixed and node.keys[0] is None and len(keys) == len(values) - 1):
            raise UnsupportedError("copy the dict with dict(), and then set its items")
        copied = self.do(containers.make_dict, values[0])
        return self.do(protocols.replaced(*names), copied, *values[1:]) if names else copied

    def _visit_listcomp(self, node: Any) -> ast.expr:
        made: Any = self._visit_generatorexp(node)
        del self.generators[made.func.id]
        return made  # type: ignore[no-any-return]

    def _visit_generatorexp(self, node: Any) -> ast.expr:
        return self.visit(looping(node, ast.Expr(ast.Yield(node.elt)), [], []))

    def _visit_setcomp(self, node: ast.SetComp) -> ast.expr:
        return self.visit(call(containers.make_set, ast.ListComp(node.elt, node.generators)))

    def _visit_dictcomp(self, node: ast.DictComp) -> ast.expr:
        pairs = ast.ListComp(ast.Tuple([node.key, node.value]), node.generators)
        return self.visit(call(containers.make_dict, pairs))

    def _visit_ifexp(self, node: ast.IfExp) -> ast.expr:
        test = self.test(node.test)
        if isinstance(test, ast.Constant):
            return self.visit(node.body if test.value else node.orelse)
        return ast.IfExp(test, self.value(node.body), self.value(node.orelse))

    def _visit_boolop(self, node: ast.BoolOp) -> ast.expr:
        first, others = self.visit(node.values[0]), node.values[1:]
        rest = ast.BoolOp(node.op, others) if len(others) > 1 else others[0]
        decisive = isinstance(node.op, ast.Or)
        if test := folded(bool, first):
            return first if test.value is decisive else self.visit(rest)
        name = self.temporary()
        tested = self.do(sequences.truth, ast.NamedExpr(store(name), self.written(first)))
        if decisive:
            return ast.IfExp(tested, load(name), self.value(rest))
        return ast.IfExp(tested, self.value(rest), load(name))

    def _visit_unaryop(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            test = self.test(node.operand)
            return folded(operator.not_, test) or ast.UnaryOp(ast.Not(), test)
        if isinstance(node.op, ast.UAdd):
            return self.visit(node.operand)
        (function, operation), operand = _UNARY[type(node.op)], self.visit(node.operand)
        return folded(function, operand) or self.do(operation, operand)

    def _visit_binop(self, node: ast.BinOp, masked: bool = False) -> ast.expr:
        """`masked` says that only the low 64 bits of the result matter, so that it may wrap."""
        if (name := OPERATORS.get(type(node.op))) is None:
            raise UnsupportedError("write the product as the sum of an elementwise one")
        masked = masked and name in arithmetic.RING
        right = self._operand(node.right, masked and name != "lshift")
        left = self._operand(node.left, masked or _is_mask(name, right))
        operation = protocols.binary(name, wide=self.program.wide, masked=masked)
        if name == "add" and self.program.has_arrays:
            operation = guards.adding(operation)
        return folded(getattr(operator, name), left, right) or self.do(operation, left, right)

    def _operand(self, node: ast.expr, masked: bool) -> ast.expr:
        if masked and isinstance(node, ast.BinOp):
            return placed(self._visit_binop(node, masked), node)  # type: ignore[no-any-return]
        return self.visit(node)

    def _visit_compare(self, node: ast.Compare) -> ast.expr:
        left, links = self.visit(node.left), []
        for position, (sign, operand) in enumerate(zip(node.ops, node.comparators, strict=True)):
            kind = _NEGATIONS.get(type(sign), type(sign))
            right = later = self.items(operand) if kind is ast.In else self.visit(operand)
            if position + 1 < len(node.ops) and not isinstance(right, ast.Constant):
                name = self.temporary()
                right, later = ast.NamedExpr(store(name), right), load(name)
            function, operation = _COMPARISONS[kind]
            link = folded(function, left, right) or self.do(operation, left, right)
            if type(sign) in _NEGATIONS:
                link = folded(operator.not_, link) or ast.UnaryOp(ast.Not(), link)
            links.append(link)
            left = later
        if len(links) == 1:
            return links[0]
        return ast.BoolOp(ast.And(), [self.do(sequences.truth, link) for link in links])


def _is_flat(items: tuple[Any, ...]) -> bool:
    """Whether nothing in a tuple needs memory of its own."""
    return all(
        _is_flat(item) and len(item) <= _SHORT
        if type(item) is tuple
        else is_number(item) or is_atom(item) or item is ... or isinstance(item, slice)
        for item in items
    )


def _is_mask(name: str, node: ast.expr) -> bool:
    """Whether `x <name> node` depends only on the low 64 bits of x."""
    if not (isinstance(node, ast.Constant) and type(number := node.value) is int):
        return False
    if name == "mod":
        return 0 < number <= 2**64 and number.bit_count() == 1
    return name == "and_" and 0 <= number < 2**64
