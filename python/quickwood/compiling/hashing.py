"""Finds an item of a set, or a key of a dict, by an index that is made once it pays.

The index is words of scratch memory: a mask, the number of items entered, and then slots, each 0 or
one more than an item's position. A `Seq`'s note is its address, or else counts the searches so far.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from quickwood.compiling.kinds import (
    ATOM,
    INT,
    NONE,
    WORD,
    Never,
    Type,
    is_float,
    is_integral,
    is_sequence,
    is_tuple,
    kind_of,
)
from quickwood.compiling.operations import Code, Emitted, Operation, Value, literal, routine
from quickwood.compiling.sequences import is_none, item_at, iterable, length, present
from quickwood.compiling.storage import Cells

_FEW = 4  # items, which are searched from end to end
_SEARCHES = 2  # from end to end, before an index is made
_ODD = 0x1E3779B97F4A7C15


def _mixed(code: Code, digest: Value, more: Value) -> Any:
    return code.builder.mul(code.builder.add(digest.ir, more.ir), WORD(_ODD))


_mix = Operation(lambda *_: Emitted(INT, _mixed))


@literal
def _digest(of: Type) -> Any:
    """The same for equal values, whatever their types."""

    def of_integer(code: Code, value: Value) -> Any:
        number = code.cast(value, ATOM).ir if of == NONE else value.ir
        if number.type.width >= 64:
            return code.builder.trunc(number, WORD)
        return code.cast(value, INT).ir

    def of_float(code: Code, value: Value) -> Any:
        form = ir.FunctionType(WORD, [value.ir.type])
        name = f"llvm.fptosi.sat.i64.f{of.bitwidth}"
        whole = cgutils.get_or_insert_function(code.builder.module, form, name)
        return code.builder.call(whole, [value.ir])

    def of_record(code: Code, value: Value) -> Any:
        digest = Value(INT, WORD(0))
        for item in code.items(value):
            digest = code.call(_mix, digest, code.call(_digest, item))
        return digest.ir

    def of_items(items: Any) -> Any:
        digest = 0
        for item in iterable(items):
            digest = _mix(digest, _digest(item))
        return digest

    def of_unordered(items: Any) -> Any:
        digest = 0
        for item in iterable(items):
            digest ^= _mix(1, _digest(item))
        return digest

    if isinstance(of, types.Optional):
        return lambda value: _digest(None) if is_none(value) else _digest(present(value))
    if is_integral(of) or is_float(of):
        return Emitted(INT, of_float if is_float(of) else of_integer)
    if isinstance(of, Never) or not is_sequence(of) or kind_of(of) is dict:
        return Emitted(INT, lambda *_: WORD(0))
    if is_tuple(of):
        return Emitted(INT, of_record)
    return of_unordered if kind_of(of) is set else of_items


@Operation
def _key_at(of: Type, _: Type) -> Any:
    item = item_at.result(of, INT)
    if kind_of(of) is not dict or isinstance(item, Never):
        return item_at
    return Emitted(item[0], lambda code, *given: code.items(code.call(item_at, *given))[0].ir)


def _set_note(code: Code, items: Value, note: Value) -> None:
    Cells.of(code, items).note = note.ir


def _make_zeros(code: Code, count: Value) -> Any:
    size = code.builder.mul(count.ir, WORD(8))
    memory = code.allocate(size)
    cgutils.memset(code.builder, memory, size, 0)
    return code.builder.ptrtoint(memory, WORD)


_note = Operation(lambda _: Emitted(INT, lambda code, items: Cells.of(code, items).note))
_noting = Operation(lambda *_: Emitted(NONE, _set_note))
_zeros = Operation(lambda _: Emitted(INT, _make_zeros))
_words = Operation(
    lambda _: Emitted(
        types.CPointer(INT), lambda code, at: code.builder.inttoptr(at.ir, WORD.as_pointer())
    )
)


@routine
def indexed(items: Any) -> None:
    """Enters the items that the index lacks. A constant has none, so threads only read it."""
    count = length(items)
    if _note(items) <= _SEARCHES or _words(_note(items))[0] < 2 * count:
        size = 64
        while size < 4 * count:
            size *= 2
        _noting(items, _zeros(size + 2))
        _words(_note(items))[0] = size - 1
    index = _words(_note(items))
    for at in range(index[1], count):
        slot = _mix(0, _digest(_key_at(items, at))) >> 32
        while index[2 + (slot & index[0])]:
            slot += 1
        index[2 + (slot & index[0])] = at + 1
    index[1] = count


def finder(same: Operation) -> Operation:
    """`find(items, wanted)`, which gives a position or -1."""

    def find(items: Any, wanted: Any) -> Any:
        count, note = length(items), _note(items)
        if count <= _FEW or note < _SEARCHES:
            if count > _FEW and note >= 0:
                _noting(items, note + 1)
            for at in range(count):
                if same(_key_at(items, at), wanted):
                    return at
            return -1
        if note == _SEARCHES or _words(note)[1] < count:
            indexed(items)
        index, slot = _words(_note(items)), _mix(0, _digest(wanted)) >> 32
        at = index[2 + (slot & index[0])] - 1
        while at >= 0 and not same(_key_at(items, at), wanted):
            slot += 1
            at = index[2 + (slot & index[0])] - 1
        return at

    return routine(find)
