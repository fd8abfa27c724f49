"""The functions of Python and NumPy that have forms of their own in compiled code.

Each rewrites a call: it takes the arguments' syntax, and gives the syntax of the same result.
"""

import ast
import collections
import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from quickwood.compiling import arithmetic, arrays, containers, library, protocols, sequences
from quickwood.compiling.operations import Operation, cast_to, routine
from quickwood.compiling.sequences import collect
from quickwood.compiling.syntax import UnsupportedError, call, define, known, load, store

Node = ast.expr
_NONE, _FALSE, _ZERO, _EMPTY = known(None), known(False), known(0), known(())
_ITEM, _OTHER, _RESULT = "_qw_item", "_qw_other", "_qw_result"


@dataclasses.dataclass(eq=False)
class Inline:
    """A function that stands for an expression, and reads the variables around it."""

    definition: ast.FunctionDef


def looping(
    over: Any, inner: ast.stmt, before: list[ast.stmt], after: list[ast.stmt], **given: Node
) -> Node:
    """The loops of the comprehension `over`, around `inner`, as a call."""
    for clause in reversed(over.generators):
        for test in reversed(clause.ifs):
            inner = ast.If(test, [inner], [])
        source = load("_qw_source") if clause is over.generators[0] else clause.iter
        inner = ast.For(clause.target, source, [inner], [])
    definition = define(["_qw_source", *given], [*before, inner, *after])
    return call(Inline(definition), over.generators[0].iter, *given.values())


def _each(element: Node, items: Node, *tests: Node) -> ast.GeneratorExp:
    return ast.GeneratorExp(element, [ast.comprehension(store(_ITEM), items, list(tests), 0)])


def _generator(items: Node) -> ast.GeneratorExp:
    return items if isinstance(items, ast.GeneratorExp) else _each(load(_ITEM), items)


def _applied(function: Node) -> Node:
    return ast.Call(function, [load(_ITEM)], [])


def _is_none(node: Node) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _search(stop_at: bool, items: Node) -> Node:
    over = _generator(items)
    test = over.elt if stop_at else ast.UnaryOp(ast.Not(), over.elt)
    inner = ast.If(test, [ast.Return(known(stop_at))], [])
    return looping(over, inner, [], [ast.Return(known(not stop_at))])


def _next(items: Node, default: Node | None = None) -> Node:
    made_here = isinstance(items, ast.GeneratorExp | ast.Call)
    if not made_here:
        raise UnsupportedError("next() needs its generator written in the call: or use a list")
    over = _generator(items)
    if default is None:
        return looping(over, ast.Return(over.elt), [], [ast.Raise()])
    return looping(over, ast.Return(over.elt), [], [ast.Return(load(_OTHER))], **{_OTHER: default})


def _sum(items: Node, start: Node = _ZERO) -> Node:
    over = _generator(items)
    inner = ast.Assign([store(_RESULT)], ast.BinOp(load(_RESULT), ast.Add(), over.elt))
    return looping(over, inner, [], [ast.Return(load(_RESULT))], **{_RESULT: start})


def _ranked(operation: Operation, items: Node, key: Node, *more: Node) -> Node:
    """`operation(items, their ranks, *more)`"""
    ranks = load(_OTHER) if _is_none(key) else _each(_applied(key), load(_OTHER))
    body = ast.Return(call(operation, load(_OTHER), ranks, *more))
    return call(Inline(define([_OTHER], [body])), items)


def _extreme(name: str, *given: Node, key: Node = _NONE, default: Node | None = None) -> Node:
    if len(given) > 1 and _is_none(key):
        return functools.reduce(functools.partial(call, containers.better(name)), given)
    items = call(collect, given[0] if len(given) == 1 else ast.Tuple(list(given)))
    if default is None:
        return _ranked(containers.extreme(name), items, key)
    best = _ranked(containers.extreme(name), load(_RESULT), key)
    body = ast.Return(ast.IfExp(load(_RESULT), best, default))
    return call(Inline(define([_RESULT], [body])), items)


def sort_in_place(items: Node, *, key: Node = _NONE, reverse: Node = _FALSE) -> Node:
    return _ranked(containers.sort, items, key, reverse)


def _sorted(items: Node, *, key: Node = _NONE, reverse: Node = _FALSE) -> Node:
    return _ranked(containers.in_order, call(collect, items), key, reverse)


def _zip(*given: Node, strict: Node = _FALSE) -> Node:
    if len(given) == 1 and isinstance(given[0], ast.Starred):
        return call(protocols.transposed, given[0].value, strict)
    return call(protocols.zipped, strict, *given)


def _product(*given: Node, repeat: Node | None = None) -> Node:
    if repeat is not None and not isinstance(repeat, ast.Constant):
        raise UnsupportedError("write the number of repeats as a constant")
    given *= 1 if repeat is None else repeat.value  # type: ignore[operator]
    names = [f"{_ITEM}{position}" for position in range(len(given))]
    clauses = [ast.comprehension(store(n), g, [], 0) for n, g in zip(names, given, strict=True)]
    return ast.ListComp(ast.Tuple(list(map(load, names))), clauses)


def _dict(given: Node | None = None, **fields: Node) -> Node:
    if given is None:
        return ast.Dict(list(map(known, fields)), list(fields.values()))
    return _replace(call(containers.make_dict, given), **fields)


def _replace(record: Node, /, **fields: Node) -> Node:
    return call(protocols.replaced(*fields), record, *fields.values()) if fields else record


def _making(operation: Operation, blank: Node) -> Callable[..., Node]:
    return lambda items=None: blank if items is None else call(operation, items)


def dtype_of(node: Node) -> Node:
    return node if _is_none(node) else call(np.dtype, node)


def _filled(number: float) -> Callable[..., Node]:
    return lambda shape, dtype=_NONE: _full(shape, known(number), dtype)


def _full(shape: Node, fill_value: Node, dtype: Node = _NONE) -> Node:
    return call(arrays.full, _as_tuple(shape), fill_value, dtype_of(dtype))


def _as_tuple(node: Node) -> Node:
    return ast.Tuple(node.elts) if isinstance(node, ast.List) else node


_indices = routine(lambda shape: collect(np.ndindex(shape)))
_cells = routine(lambda array: collect(np.ndenumerate(array)))


def _full_like(a: Node, fill_value: Node, dtype: Node = _NONE) -> Node:
    return call(_full_like_array, call(arrays.as_array, a), fill_value, dtype_of(dtype))


@routine
def _full_like_array(array: Any, number: Any, dtype: Any) -> Any:
    return arrays.full(array.shape, number, arrays.dtype_for(array, dtype))


def _stack(given: Node, axis: Node = _ZERO, dtype: Node = _NONE) -> Node:
    return call(arrays.stack, given, axis, dtype_of(dtype))


def _joining(function: Any) -> Callable[..., Node]:
    """Numba joins only a tuple of arrays."""

    def rewrite(parts: Node, *more: Node, **options: Node) -> Node:
        parts = _as_tuple(parts)
        if isinstance(parts, ast.Tuple):
            parts = ast.Tuple([call(arrays.as_array, part) for part in parts.elts])
        operation = library.stock(function, 1 + len(more) + len(options), tuple(options))
        return call(operation, parts, *more, *options.values())

    return rewrite


def _number(kind: Any) -> Callable[..., Node]:
    return lambda number: call(arrays.as_dtype, number, known(np.dtype(kind)))


_SAME = {
    abs: arithmetic.absolute,
    bool: sequences.truth,
    copy.copy: protocols.shallow_copy,
    copy.deepcopy: protocols.deep_copy,
    divmod: arithmetic.divided,
    float: arithmetic.real,
    int: arithmetic.integer,
    iter: collect,
    len: sequences.length,
    math.ceil: arithmetic.whole(np.ceil),
    math.floor: arithmetic.whole(np.floor),
    math.trunc: arithmetic.integer,
    np.copy: arrays.copy,
    np.dtype: Operation(cast_to),
    range: protocols.make_range,
    reversed: containers.backwards,
    round: arithmetic.rounded,
    slice: protocols.make_slice,
}
_NUMBERS = (np.bool_, np.float32, np.float64, np.int8, np.int16, np.int32, np.int64)
_NUMBERS += (np.uint8, np.uint16, np.uint32, np.uint64)  # type: ignore[assignment]
_JOINS = (np.concatenate, np.hstack, np.vstack, np.dstack, np.column_stack)
_NO_ITEMS = ast.List([])

REWRITES: dict[Any, Callable[..., Node]] = {
    **{function: functools.partial(call, operation) for function, operation in _SAME.items()},
    **{kind: _number(kind) for kind in _NUMBERS},
    **{function: _joining(function) for function in _JOINS},
    all: functools.partial(_search, False),
    any: functools.partial(_search, True),
    collections.deque: _making(collect, _NO_ITEMS),
    dataclasses.replace: _replace,
    dict: _dict,
    enumerate: lambda iterable, start=_ZERO: call(protocols.enumerated, iterable, start),
    filter: lambda test, items: _each(
        load(_ITEM), items, load(_ITEM) if _is_none(test) else _applied(test)
    ),
    frozenset: lambda *items: call(containers.frozen, call(set, *items)),
    itertools.product: _product,
    list: _making(collect, _NO_ITEMS),
    map: lambda function, items: _each(_applied(function), items),
    max: functools.partial(_extreme, "gt"),
    min: functools.partial(_extreme, "lt"),
    next: _next,
    pow: lambda base, exp: ast.BinOp(base, ast.Pow(), exp),
    set: _making(containers.make_set, ast.Set([])),
    sorted: _sorted,
    sum: _sum,
    tuple: _making(sequences.freeze, _EMPTY),
    zip: _zip,
    np.array: lambda given, dtype=_NONE: call(arrays.make, given, dtype_of(dtype)),
    np.asarray: lambda a, dtype=_NONE: call(arrays.viewed, a, dtype_of(dtype)),
    np.clip: lambda a, a_min, a_max: call(np.minimum, call(np.maximum, a, a_min), a_max),
    np.diagonal: lambda a, offset=_ZERO: call(arrays.diagonal, a, offset),
    np.empty: _filled(0.0),
    np.empty_like: lambda a, dtype=_NONE: _full_like(a, _ZERO, dtype),
    np.full: _full,
    np.full_like: _full_like,
    np.ndenumerate: lambda arr: call(_cells, arr),
    np.ndindex: lambda *shape: call(_indices, shape[0] if len(shape) == 1 else ast.Tuple([*shape])),
    np.ones: _filled(1.0),
    np.ones_like: lambda a, dtype=_NONE: _full_like(a, known(1), dtype),
    np.stack: _stack,
    np.trace: lambda a, offset=_ZERO: call(arrays.trace, a, offset),
    np.zeros: _filled(0.0),
    np.zeros_like: lambda a, dtype=_NONE: _full_like(a, _ZERO, dtype),
}

# These are called at once where all their arguments are known.
PURE = {abs, bool, divmod, float, frozenset, int, isinstance, len, max, min, pow, range, round}
PURE |= {sum, tuple, type, np.dtype, *_NUMBERS}
