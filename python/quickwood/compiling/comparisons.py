"""Equality, order and membership, for values of any type."""

import dataclasses
import functools
from typing import Any

from numba import types
from numba.core import cgutils

from quickwood.compiling import arithmetic, hashing
from quickwood.compiling.kinds import (
    ATOM,
    BOOL,
    NONE,
    Never,
    Seq,
    Type,
    is_array,
    is_integral,
    is_scalar,
    is_sequence,
    is_tuple,
    kind_of,
    names_of,
    origin_of,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    doubt,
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
    truth,
)
from quickwood.compiling.slicing import sliced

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
        return Emitted(BOOL, _equal_records) if _comparable(first, second) else _FALSE
    kinds = {kind_of(each) for each in pair}
    if kinds == {set}:
        return lambda a, b: length(a) == length(b) and subset(a, b)
    if kinds == {dict}:
        return lambda a, b: length(a) == length(b) and subset(pairs(a), pairs(b))
    return _equal_items if len(kinds) == 1 or not kinds & {list, set, dict} else _FALSE


def _comparable(*pair: Type) -> bool:
    """Whether two records can be equal."""
    for kind in filter(dataclasses.is_dataclass, map(origin_of, pair)):
        if kind.__eq__ is object.__eq__ or not all(f.compare for f in dataclasses.fields(kind)):
            raise refusal(f"{origin_of(pair[0]).__name__} does not compare all fields: name them")
    forms = {
        len(of) if issubclass(kind_of(of) or tuple, tuple) else (kind_of(of), *sorted(names_of(of)))
        for of in pair
    }
    return len(forms) == 1


def _equal_records(code: Code, first: Value, second: Value) -> Any:
    made, others = cgutils.true_bit, code.items(second)
    if kind_of(first.type) is dict:
        others = [others[names_of(second.type).index(name)] for name in names_of(first.type)]
    for a, b in zip(code.items(first), others, strict=True):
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


equal.stands_for("__eq__", operands=2)
unequal.stands_for("__ne__", operands=2)
_mistaken = doubt("`is` tells True from 1: compare by ==")


def _identical_numbers(first: Any, second: Any) -> Any:
    _mistaken(equal(first, second))
    return False


@literal
def identical(*pair: Type) -> Any:
    if NONE not in pair and not all(map(is_scalar, pair)):
        raise refusal("`is` works with None, booleans and enums: compare other values by ==")
    if NONE in pair:
        return lambda a, b: is_none(a) and is_none(b)
    return _identical_numbers if pair.count(BOOL) == 1 and ATOM not in pair else equal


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
        if all(map(is_tuple, pair)):
            _comparable(*pair)  # for its refusal
        if {kind_of(each) for each in pair} & {set, dict}:
            return {"le": subset, "ge": superset}.get(name)
        return in_order

    made = Operation(choose).stands_for("__lt__", "__le__", "__gt__", "__ge__", operands=2)
    return made


@routine
def _find_in_turn(items: Any, wanted: Any) -> Any:
    for at, item in enumerate(iterable(items)):
        if truth(equal(item, wanted)):
            return at
    return -1


@literal
def _same(*pair: Type) -> Any:
    if equal.result(*pair) == BOOL:
        return equal
    return lambda first, second: truth(equal(first, second))


_find_by_hash = hashing.finder(_same)


@literal
def find(of: Type, _: Type) -> Any:
    """The first position of an item, or of a dict's key, or else -1."""
    return _find_by_hash if isinstance(of, Seq) and kind_of(of) in (set, dict) else _find_in_turn


def _in_range(given: Any, numbers: Any) -> Any:
    at, rest = divmod(arithmetic.index(given) - numbers.start, numbers.step)
    return rest == 0 and 0 <= at < len(numbers)


@literal
def within(wanted: Type, of: Type) -> Any:
    if is_array(of):
        return lambda wanted, array: equal(array, wanted).any()
    if isinstance(of, types.RangeType) and is_integral(wanted) and wanted not in (ATOM, NONE):
        return _in_range
    if of == ATOM:
        return _in_text
    if not is_tuple(of) or kind_of(of) is dict:
        return lambda wanted, items: find(items, wanted) >= 0

    def emit(code: Code, value: Value, items: Value) -> Any:
        found = [code.call(truth, code.call(equal, item, value)).ir for item in code.items(items)]
        return functools.reduce(code.builder.or_, found, cgutils.false_bit)

    return Emitted(BOOL, emit)


within.stands_for("__contains__", operands=2)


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
