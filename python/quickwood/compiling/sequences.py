"""Tuples, lists, sets and dicts. A set or a dict keeps its items in order of entry."""

import functools
import operator
from collections.abc import Hashable
from typing import Any

from numba import types
from numba.core import cgutils

from quickwood.compiling import arithmetic
from quickwood.compiling.arithmetic import index
from quickwood.compiling.conversions import retyped
from quickwood.compiling.kinds import (
    ATOM,
    ATOMS,
    BOOL,
    INT,
    LEAST_INT,
    NEVER,
    NONE,
    POINTER,
    WORD,
    Guess,
    Never,
    Seq,
    Type,
    is_array,
    is_integral,
    is_scalar,
    is_sequence,
    is_tuple,
    item_of,
    join,
    kind_of,
    names_of,
    record,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    cast_to,
    described,
    literal,
    refusal,
    routine,
)
from quickwood.compiling.pipeline import native
from quickwood.compiling.storage import Cells

CHANGES_GAME = (
    "this changes a value that belongs to the game, which all threads share: change a copy, and "
    "keep all that changes in the state"
)


def stored(item: Type) -> Type:
    """A list that starts as Nones is there to hold something else."""
    return ATOM if item == NONE else item


def common_item(of: Type) -> Type:
    if (item := item_of(of)) is None:
        if is_tuple(of):
            raise refusal(
                f"the items of {described(of)} differ in type: unpack it, or index it by a constant"
            )
        raise refusal(f"{described(of)} cannot be iterated over")
    return item


@functools.cache
def atom(value: Hashable) -> Operation:
    return Operation(lambda: Emitted(ATOM, lambda _: WORD(ATOMS.code(value))))


@functools.cache
def make_record(named: type | None) -> Operation:
    def choose(*items: Type) -> Emitted:
        of = record(items, named)
        return Emitted(of, lambda code, *values: code.tuple(of, values))

    return literal(choose)


make_tuple = make_record(None)


@literal
def make_list(*items: Type) -> Any:
    item = stored(item_of(record(items)))
    if item is None:  # such as [board, player], which is then never changed
        return make_tuple
    return Emitted(Seq(item), lambda code, *values: Cells.listing(code, item, values))


def empty(kind: type, guess: Guess | None = None) -> Operation:
    def choose() -> Emitted:
        item = guess.type if guess else NEVER
        return Emitted(Seq(item, kind), lambda code: Cells.listing(code, item, ()))

    return Operation(choose)


nothing = empty(list)


@functools.cache
def relabelled(kind: type) -> Operation:
    """A `Seq` as one of another kind, which shares its memory."""
    return Operation(lambda of: Emitted(Seq(of.item, kind), lambda _, value: value.ir))


_as_list, _as_tuple = relabelled(list), relabelled(tuple)


@Operation
def characters(_: Type) -> Any:
    """Of a string: see `Atoms`."""

    def emit(code: Code, text: Value) -> Any:
        builder = code.builder
        code.fail_if(builder.icmp_signed(">=", text.ir, WORD(LEAST_INT)))
        pointer = builder.inttoptr(builder.and_(text.ir, WORD(2**63 - 2)), POINTER)
        code.fail_if(cgutils.is_neg_int(builder, Cells(code, ATOM, pointer).length))
        return pointer

    return Emitted(Seq(ATOM, tuple), emit)


@Operation
def length(of: Type) -> Any:
    if of == ATOM:
        return lambda text: length(characters(text))
    if isinstance(of, Seq):
        return Emitted(INT, lambda code, value: Cells.of(code, value).length)
    return native(len, of) if is_sequence(of) or is_array(of) else None


@literal
def truth(of: Type) -> Any:
    if of == NONE or isinstance(of, Never):
        return Emitted(BOOL, lambda *_: cgutils.false_bit)
    if isinstance(of, types.Optional):
        return lambda value: False if is_none(value) else truth(present(value))
    if of == ATOM:
        return lambda value: (_code(value) & 1 if _code(value) < LEAST_INT else _code(value)) != 0
    if is_array(of):
        return native(bool, of)
    return (lambda value: _unequal(value, 0)) if is_scalar(of) else lambda value: length(value) != 0


@literal
def is_none(of: Type) -> Any:
    if isinstance(of, types.Optional):
        return lambda value: value is None
    if of == ATOM:
        return lambda value: _code(value) == _NONE
    return Emitted(BOOL, lambda *_: cgutils.bool_t(of == NONE))


length.stands_for("__len__")
truth.stands_for("__bool__", "__len__")
present = Operation(cast_to)
_code = Operation(lambda _: Emitted(INT, lambda _, value: value.ir))
_unequal = arithmetic.comparison("ne")
_NONE = ATOMS.code(None)


@Operation
def iterable(of: Type) -> Any:
    """What a `for` loop goes over."""
    if kind_of(of) is dict:
        return keys
    if of == ATOM:
        return characters
    item = common_item(of)
    if is_tuple(of) and not isinstance(of, types.UniTuple):
        return cast_to(record([item] * len(of)) if len(of) else Seq(item))
    return cast_to(of)


iterable.stands_for("__iter__", "__getitem__")


@Operation
def pairs(of: Type) -> Any:
    if kind_of(of) is not dict:
        return None
    if isinstance(of, Seq):
        return _as_tuple
    item = record([ATOM, common_item(of)])

    def emit(code: Code, value: Value) -> Any:
        names = [code.call(atom(name)) for name in names_of(of)]
        made = [code.call(make_tuple, *pair) for pair in zip(names, code.items(value), strict=True)]
        return Cells.listing(code, item, made)

    return Emitted(Seq(item, tuple), emit)


@routine
def keys(mapping: Any) -> Any:
    found = nothing()
    for key, _ in pairs(mapping):
        found = grown(found, key)
    return found


@routine
def values(mapping: Any) -> Any:
    found = nothing()
    for _, value in pairs(mapping):
        found = grown(found, value)
    return found


def admit(of: Type, item: Type) -> None:
    """Checks that `item` may be put in a `Seq`, and tells an empty one's guess of it."""
    if getattr(of, "table", False):
        raise refusal(CHANGES_GAME)
    if not isinstance(of, Seq) or of.kind is tuple:
        raise refusal(f"{described(of)} cannot be changed in place: make a new one")
    if isinstance(of.item, Never) and of.item.guess:
        of.item.guess.admit(stored(item))
    _holding(of, item)


def _holding(of: Type, item: Type) -> Type:
    if (joined := join(of.item, stored(item))) is None:
        raise refusal(
            f"a {described(of)} cannot hold {described(item)}: give all its items one type"
        )
    return Seq(joined, of.kind)


@Operation
def append(of: Type, item: Type) -> Any:
    admit(of, item)

    def emit(code: Code, items: Value, value: Value) -> None:
        cells = Cells.of(code, items)
        cells.require_whole()
        cells.append(value)

    return Emitted(NONE, emit)


@literal
def grown(of: Type, item: Type) -> Any:
    """Appends to a list that nothing else refers to, which may therefore change its type."""
    to = _holding(of, item)

    def emit(code: Code, items: Value, value: Value) -> Any:
        items = retyped(code, items, to, 1)
        Cells.of(code, items).append(value)
        return items.ir

    return Emitted(to, emit)


@Operation
def collect(of: Type) -> Any:
    """A new list."""
    if isinstance(of, Seq) and of.kind is not dict:
        return shallow_copy if of == Seq(of.item) else lambda items: shallow_copy(_as_list(items))

    if is_array(of) and of.ndim == 1:
        read = native(operator.getitem, of, INT)

        def emit(code: Code, array: Value) -> Any:
            def cell(at: Any) -> Value:
                return Value(of.dtype, read.emit(code, array, Value(INT, at)))

            return Cells.build(code, of.dtype, code.call(length, array).ir, cell)

        return Emitted(Seq(of.dtype), emit)

    def listed(items: Any) -> Any:
        made = nothing()
        for item in iterable(items):
            made = grown(made, item)
        return made

    return listed


@Operation
def shallow_copy(of: Type) -> Any:
    def emit(code: Code, value: Value) -> Any:
        cells = Cells.of(code, value)
        return Cells.build(code, of.item, cells.length, cells.__getitem__)

    return Emitted(Seq(of.item, of.kind), emit)


@Operation
def freeze(of: Type) -> Any:
    if kind_of(of) is tuple:
        return cast_to(of)
    if is_tuple(of) and kind_of(of) is not dict:
        return cast_to(record(of))
    return lambda items: _as_tuple(collect(items))


def _position(code: Code, given: Value, count: Any) -> Any:
    builder, number = code.builder, code.cast(given, INT).ir
    number = builder.select(cgutils.is_neg_int(builder, number), builder.add(number, count), number)
    code.fail_if(builder.icmp_unsigned(">=", number, count), "an index is out of range")
    return number


def _in_range(numbers: Any, given: Any) -> Any:
    at, count = index(given), len(numbers)
    if not -count <= at < count:
        raise IndexError
    return numbers.start + at % count * numbers.step


@Operation
def item_at(of: Type, at: Type) -> Any:
    if not is_integral(at):
        raise refusal(f"an index must be an integer, not {described(at)}")
    if isinstance(of, types.RangeType):
        return _in_range
    item = common_item(of)

    def emit(code: Code, items: Value, given: Value) -> Any:
        if isinstance(of, Seq):
            cells = Cells.of(code, items)
            return cells[_position(code, given, cells.length)].ir
        alike = code.cast(items, types.UniTuple(item, len(of))).ir
        array = cgutils.alloca_once_value(code.builder, alike)
        position = _position(code, given, WORD(len(of)))
        return code.builder.load(code.builder.gep(array, [WORD(0), position]))

    return Emitted(item, emit)


@Operation
def put_at(of: Type, at: Type, item: Type) -> Any:
    admit(of, item)

    def emit(code: Code, items: Value, given: Value, value: Value) -> None:
        cells = Cells.of(code, items).changing()
        cells[_position(code, given, cells.length)] = value

    return Emitted(NONE, emit) if is_integral(at) else None


@Operation
def truncate(of: Type, _: Type) -> Any:
    admit(of, NEVER)

    def emit(code: Code, items: Value, count: Value) -> None:
        cells = Cells.of(code, items).changing()
        cells.length, cells.note = code.cast(count, INT).ir, WORD(0)

    return Emitted(NONE, emit)
