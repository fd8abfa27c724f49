"""Rewrites calls: of the game's own functions, of classes, of methods, and of libraries."""

import ast
import collections
import dataclasses
import inspect
import random
from abc import ABC
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from quickwood.compiling import arithmetic, guards, library, sequences
from quickwood.compiling.expressions import Expressions, folded
from quickwood.compiling.kinds import is_written, stand_in
from quickwood.compiling.layouts import is_atom
from quickwood.compiling.operations import Operation
from quickwood.compiling.shapes import field_names, is_number
from quickwood.compiling.syntax import (
    UnsupportedError,
    as_definition,
    assigned_in,
    call,
    definition_of,
    free_in,
    known,
    load,
    locals_of,
    own_nodes,
    placed,
    store,
    value_of,
)
from quickwood.compiling.vocabulary import PURE, REWRITES, Inline, dtype_of, sort_in_place

_DATA = (tuple, list, set, frozenset, dict, range, collections.deque, np.ndarray)
_RANDOM = (
    "compiled code has no random generator: make this a chance state, and list its outcomes in "
    "chance_outcomes(), or work the result out from the seed by arithmetic"
)


@dataclasses.dataclass(eq=False)
class Closure:
    """A function within a function. It gets the variables that it reads as further arguments."""

    definition: ast.FunctionDef
    owner: "Calls"

    def captures(self) -> list[str]:
        names: set[str] = set()
        waiting = [self]
        while waiting:
            for name in free_in(waiting.pop().definition) - names:
                names.add(name)
                if isinstance(inner := self.owner.known.get(name), Closure):
                    waiting.append(inner)
        return sorted(names & self.owner.variables)


def _is_data(value: object) -> bool:
    return is_number(value) or is_atom(value) or isinstance(value, _DATA)


def _is_random(function: Any) -> bool:
    owner = getattr(function, "__self__", None)
    generators = (random.Random, np.random.RandomState, np.random.Generator)
    module = getattr(function, "__module__", None) or ""
    return isinstance(owner, generators) or module.startswith(("random", "numpy.random", "secrets"))


class Calls(Expressions, ABC):
    own: set[str]  # the variables of this function, without those that it captures

    def _visit_lambda(self, node: ast.Lambda) -> ast.expr:
        return known(Closure(as_definition(node), self))

    def _visit_call(self, node: ast.Call) -> ast.expr:
        if any(keyword.arg is None for keyword in node.keywords):
            raise UnsupportedError("`**` cannot be compiled: name each argument")
        given, named = node.args, {str(keyword.arg): keyword.value for keyword in node.keywords}
        if not isinstance(node.func, ast.Attribute):
            callee = self.visit(node.func)
        elif (ones := self._count_of_ones(node)) is not None:
            return ones
        else:
            owner = self.visit(node.func.value)
            if not isinstance(owner, ast.Constant):
                return self._method(node.func, owner, given, named)
            callee = self.attribute(owner, node.func.attr)
            if _is_data(owner.value) and inspect.isbuiltin(value_of(callee)):
                return self._method(node.func, owner, given, named)
        if not isinstance(callee, ast.Constant):
            raise UnsupportedError("which function this calls must be known: choose it with `if`")
        return self._known(callee.value, given, named, node)

    def _count_of_ones(self, node: ast.Call) -> ast.expr | None:
        match node:
            case ast.Call(
                ast.Attribute(ast.Call(ast.Name("bin"), [number]), "count"), [ast.Constant("1")]
            ):
                return self.visit(call(arithmetic.bit_count, number))
        return None

    def _method(
        self,
        node: ast.Attribute,
        owner: ast.expr,
        given: list[ast.expr],
        named: dict[str, ast.expr],
    ) -> ast.expr:
        if node.attr == "sort":
            return self.visit(_rewritten("sort", sort_in_place, [node.value, *given], named))
        if node.attr == "astype" and len(given) == 1:
            given = [dtype_of(given[0])]
        arguments = [*map(self.visit, given), *self._keywords(named)]
        member = self.program.member(node.attr, tuple(named))
        return self.do(member, load("_qw_depth"), owner, *arguments)

    def _keywords(self, named: dict[str, ast.expr]) -> list[ast.expr]:
        return [
            self.visit(dtype_of(node) if key == "dtype" else node) for key, node in named.items()
        ]

    def _known(
        self, callee: Any, given: list[ast.expr], named: dict[str, ast.expr], node: ast.Call
    ) -> ast.expr:
        name = getattr(callee, "__name__", type(callee).__name__)
        if isinstance(callee, Operation):
            return self.do(callee, *map(self.visit, given))
        if isinstance(callee, Inline):
            callee = Closure(placed(callee.definition, known_line(self.line)), self)
            self.only_read = given[0]
        if _is_random(callee):
            raise UnsupportedError(_RANDOM)
        if callee is super and not given and self.function.__code__.co_argcount:
            return self._super()
        if any(isinstance(each, ast.Starred) for each in given) and callee is not zip:
            if named or isinstance(callee, Closure):
                raise UnsupportedError("`*` cannot be compiled in this call: name each argument")
            arguments = self.visit(ast.Tuple(given))
            return self.do(self.program.unpacking(callee), load("_qw_depth"), arguments)
        hashable = isinstance(callee, collections.abc.Hashable)
        if hashable and callee in PURE and not named and (made := self._folded(callee, given)):
            return made
        if hashable and callee in REWRITES:
            made = _rewritten(name, REWRITES[callee], given, named)
            kept = callee in (enumerate, zip) and node is not self.only_read
            return self.visit(call(sequences.collect, made) if kept else made)
        if isinstance(callee, type) and field_names(callee):
            return self._construct(callee, given, named)
        module = getattr(callee, "__module__", None) or type(callee).__module__
        if module.split(".")[0] in ("numpy", "math") and not isinstance(callee, type):
            operation = library.stock(callee, len(given) + len(named), tuple(named))
            return self.do(operation, *map(self.visit, given), *self._keywords(named))
        if isinstance(callee, MethodType):
            if name == "_replace" and not given:
                return self.visit(REWRITES[dataclasses.replace](known(callee.__self__), **named))
            return self._known(callee.__func__, [known(callee.__self__), *given], named, node)
        if hasattr(callee, "cache_info") or hasattr(callee, "py_func"):  # functools, and Numba
            return self._known(callee.__wrapped__, given, named, node)
        if isinstance(callee, FunctionType | Closure):
            return self._own(callee, given, named)
        raise UnsupportedError(
            "print() cannot be compiled: take it out, or move it to render()"
            if callee is print
            else f"{name}() cannot be compiled: write it with numbers, tuples, lists and arrays"
        )

    def _folded(self, function: Any, given: list[ast.expr]) -> ast.expr | None:
        simple = (ast.Constant, ast.Name, ast.Attribute, ast.BinOp, ast.UnaryOp, ast.Subscript)
        if not all(isinstance(each, simple) for each in given):
            return None
        return folded(function, *map(self.visit, given))

    def _super(self) -> ast.expr:
        first = self.visit(load(self.function.__code__.co_varnames[0]))
        made = folded(super, self.visit(load("__class__")), first)
        if made is None:
            raise UnsupportedError("super() works only in the game's own methods")
        return made

    def _construct(self, kind: Any, given: list[ast.expr], named: dict[str, ast.expr]) -> ast.expr:
        names, signature = field_names(kind), inspect.signature(kind)
        maker = "__new__" if issubclass(kind, tuple) else "__init__"
        special = any(is_written(kind, name) for name in (maker, "__post_init__"))
        if special or tuple(signature.parameters) != names:
            raise UnsupportedError(f"{kind.__name__} must take its fields, and do nothing else")
        factories = {
            field.name: call(field.default_factory)
            for field in getattr(kind, "__dataclass_fields__", {}).values()
            if field.default_factory is not dataclasses.MISSING
        }
        make = sequences.make_record(kind if issubclass(kind, tuple) else stand_in(kind, names))
        first, arguments, keywords = self._in_order(given, named)
        bound = _rewritten(kind.__name__, signature.bind, arguments, keywords).arguments
        defaults = {name: known(each.default) for name, each in signature.parameters.items()}
        rest = {n: self.visit(each) for n, each in (defaults | factories).items() if n not in bound}
        made = self.do(make, *((rest | bound)[name] for name in names))
        return self.do(guards.last, *first, made) if first else made

    def _in_order(
        self, given: list[ast.expr], named: dict[str, ast.expr]
    ) -> tuple[list[ast.expr], list[ast.expr], dict[str, ast.expr]]:
        """Assignments that work out arguments in the order written, and then the arguments."""
        first: list[ast.expr] = []
        made = list(map(self.visit, [*given, *named.values()]))
        calls = any(isinstance(n, ast.Call) for each in named.values() for n in ast.walk(each))
        for at, argument in enumerate(made if calls and len(named) > 1 else ()):
            if not isinstance(argument, ast.Constant):
                first.append(ast.NamedExpr(store(name := self.temporary()), argument))
                made[at] = load(name)
        return first, made[: len(given)], dict(zip(named, made[len(given) :], strict=True))

    def _own(self, callee: Any, given: list[ast.expr], named: dict[str, ast.expr]) -> ast.expr:
        inner = isinstance(callee, Closure)
        definition = callee.definition if inner else definition_of(callee)
        signature = _signature(definition, None if inner else callee)
        first, arguments, keywords = self._in_order(given, named)
        bound = _rewritten(definition.name, signature.bind, arguments, keywords).arguments
        for name, parameter in signature.parameters.items():
            if name not in bound:
                bound[name] = self.visit(parameter.default)
        fixed = {
            name: each.value
            for name, each in bound.items()
            if isinstance(each, ast.Constant) and not _is_data(each.value)
            if name not in assigned_in(definition)
        }
        if any(isinstance(each, Closure) for each in fixed.values()):
            raise UnsupportedError("a lambda cannot be passed on: use a method or a plain function")
        passed = {name: each for name, each in bound.items() if name not in fixed}
        for name in (captures := callee.captures() if inner else []):
            if callee.owner is not self and name in self.own:
                raise UnsupportedError(f"two functions here have a variable {name!r}: rename one")
            passed[name] = self.variable(name)
        function = self.program.function(callee, definition, tuple(passed), fixed)
        made: Any = self.do(function, load("_qw_depth"), *passed.values())
        if first:
            return self.do(guards.last, *first, made)
        if any(map(_makes_generator, own_nodes(definition))):
            self.generators[made.func.id] = captures
        return made  # type: ignore[no-any-return]


def _makes_generator(node: ast.AST) -> bool:
    returned = node.value if isinstance(node, ast.Return) else None
    return isinstance(node, ast.Yield | ast.YieldFrom) or isinstance(returned, ast.GeneratorExp)


def known_line(line: int) -> ast.AST:
    return ast.Pass(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)


def inherited(closure: Closure) -> dict[str, Any]:
    """The known variables around a closure that it can see."""
    hidden = locals_of(closure.definition)
    return {name: value for name, value in closure.owner.known.items() if name not in hidden}


def _rewritten(name: str, rewrite: Callable[..., Any], given: Any, named: Any) -> Any:
    try:
        return rewrite(*given, **named)
    except TypeError:
        raise UnsupportedError(f"{name}() cannot be compiled with these arguments") from None


def _signature(definition: ast.FunctionDef, function: FunctionType | None) -> inspect.Signature:
    """With syntax for defaults."""
    form, parameter = definition.args, inspect.Parameter
    if form.vararg or form.kwarg:
        raise UnsupportedError(f"{definition.name}() takes *args or **kwargs: name each parameter")
    names = [each.arg for each in form.posonlyargs + form.args]
    defaults: dict[str, Any] = dict(zip(names[::-1], form.defaults[::-1], strict=False))
    defaults |= {a.arg: d for a, d in zip(form.kwonlyargs, form.kw_defaults, strict=True) if d}
    if function is not None:
        given = inspect.signature(function, follow_wrapped=False).parameters
        defaults = {name: known(given[name].default) for name in defaults}
    kinds: dict[str, Any] = dict.fromkeys(names, parameter.POSITIONAL_OR_KEYWORD)
    kinds |= {each.arg: parameter.KEYWORD_ONLY for each in form.kwonlyargs}
    return inspect.Signature(
        [parameter(n, kind, default=defaults.get(n, parameter.empty)) for n, kind in kinds.items()]
    )
