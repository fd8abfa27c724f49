"""Equality, order and membership, for values of any type."""

import functools
from typing import Any

from numba import types
from numba.core import cgutils

from quickwood.compiling import arithmetic
from quickwood.compiling.kinds import (
    ATOM,
    BOOL,
    NONE,
    Never,
    Type,
    is_array,
    is_scalar,
    is_sequence,
    is_tuple,
    kind_of,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    literal,
    refusal,
    routine,
)
from quickwood.compiling.sequences import (
    characters,
    is_none,
    item_at,
    iterable,
    length,
    pairs,
    present,
    sliced,
    truth,
)

_FALSE = Emitted(BOOL, lambda *_: cgutils.false_bit)


@literal
def equal(*pair: Type) -> Any:
    first, second = pair
    if any(isinstance(each, Never) for each in pair):
        return _FALSE
    if NONE in pair:
        return lambda a, b: is_none(a) and is_none(b)
    if isinstance(first, types.Optional):
        return lambda a, b: is_none(b) if is_none(a) else equal(present(a), b)
    if isinstance(second, types.Optional):
        return lambda a, b: equal(b, a)
    if any(map(is_array, pair)) or all(map(is_scalar, pair)):
        return arithmetic.comparison("eq")
    if any(map(is_scalar, pair)):
        return _FALSE
    if not all(map(is_sequence, pair)):
        return None
    if all(map(is_tuple, pair)):
        return Emitted(BOOL, _equal_records) if len(first) == len(second) else _FALSE
    kinds = {kind_of(each) for each in pair}
    if kinds == {set}:
        return lambda a, b: length(a) == length(b) and subset(a, b)
    if kinds == {dict}:
        return lambda a, b: length(a) == length(b) and subset(pairs(a), pairs(b))
    return _equal_items if len(kinds) == 1 or not kinds & {list, set, dict} else _FALSE


def _equal_records(code: Code, first: Value, second: Value) -> Any:
    made = cgutils.true_bit
    for a, b in zip(code.items(first), code.items(second), strict=True):
        made = code.builder.and_(made, code.call(truth, code.call(equal, a, b)).ir)
    return made


@routine
def _equal_items(first: Any, second: Any) -> Any:
    if length(first) != length(second):
        return False
    for at in range(length(first)):  # noqa: SIM110
        if not truth(equal(item_at(first, at), item_at(second, at))):
            return False
    return True


@literal
def unequal(*pair: Type) -> Any:
    return arithmetic.comparison("ne") if any(map(is_array, pair)) else lambda a, b: not equal(a, b)


@literal
def identical(*pair: Type) -> Any:
    if NONE not in pair and not all(map(is_scalar, pair)):
        raise refusal("`is` works with None, booleans and enums: compare other values by ==")
    return equal


@functools.cache
def ordered(name: str) -> Operation:
    """`operator.<name>`, for one of lt, le, gt and ge."""
    compare = arithmetic.comparison(name)

    def in_order(first: Any, second: Any) -> Any:
        for at in range(min(length(first), length(second))):
            if not truth(equal(item_at(first, at), item_at(second, at))):
                return made(item_at(first, at), item_at(second, at))
        return compare(length(first), length(second))

    def choose(*pair: Type) -> Any:
        if not all(map(is_sequence, pair)):
            return compare
        if {kind_of(each) for each in pair} & {set, dict}:
            return {"le": subset, "ge": superset}.get(name)
        return in_order

    made = Operation(choose)
    return made


@routine
def find(items: Any, wanted: Any) -> Any:
    """The first position of an item, or -1."""
    for at, item in enumerate(iterable(items)):
        if truth(equal(item, wanted)):
            return at
    return -1


@routine
def find_key(mapping: Any, wanted: Any) -> Any:
    for at, (key, _) in enumerate(pairs(mapping)):
        if truth(equal(key, wanted)):
            return at
    return -1


@literal
def within(wanted: Type, of: Type) -> Any:
    if is_array(of):
        return lambda wanted, array: equal(array, wanted).any()
    if kind_of(of) is dict:
        return lambda wanted, mapping: find_key(mapping, wanted) >= 0
    if of == ATOM:
        return _in_text
    if not is_tuple(of):
        return lambda wanted, items: find(items, wanted) >= 0

    def emit(code: Code, value: Value, items: Value) -> Any:
        found = [code.call(truth, code.call(equal, item, value)).ir for item in code.items(items)]
        return functools.reduce(code.builder.or_, found, cgutils.false_bit)

    return Emitted(BOOL, emit)


@routine
def _in_text(part: Any, text: Any) -> Any:
    for start in range(length(text) - length(part) + 1):
        if equal(sliced(characters(text), slice(start, start + length(part))), characters(part)):
            return True
    return False


@routine
def subset(items: Any, others: Any) -> Any:
    for item in iterable(items):  # noqa: SIM110
        if not within(item, others):
            return False
    return True


@routine
def superset(items: Any, others: Any) -> Any:
    return subset(others, items)
