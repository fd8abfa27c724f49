"""Makes and fills NumPy arrays. Numba's own forms check less, and compile slowly."""

import functools
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.cpython.unsafe.tuple import tuple_setitem

from quickwood.compiling.arithmetic import index, integer
from quickwood.compiling.kinds import (
    ATOM,
    BOOL,
    FLOAT,
    INT,
    NONE,
    WIDE,
    WORD,
    Narrow,
    Never,
    Seq,
    Type,
    is_array,
    is_float,
    is_integral,
    is_scalar,
    is_sequence,
    is_tuple,
    record,
    unwrapped,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    cast_to,
    refusal,
    routine,
)
from quickwood.compiling.sequences import (
    CHANGES_GAME,
    collect,
    common_item,
    grown,
    item_at,
    iterable,
    length,
    nothing,
    truth,
)
from quickwood.compiling.storage import make_array


def _plain_type(of: Type) -> Type:
    of = unwrapped(of)
    if of in (WIDE, ATOM) or isinstance(of, Narrow):
        return INT
    if is_tuple(of):
        return record(map(_plain_type, of))
    if isinstance(of, Seq | types.RangeType):
        return as_array.result(of)
    return of


@Operation
def plain(of: Type) -> Any:
    """A value in a type that Numba's own functions know."""
    if isinstance(of, Seq | types.RangeType):
        return as_array
    if not is_tuple(of):
        return cast_to(_plain_type(of))
    to = _plain_type(of)
    return Emitted(
        to, lambda code, value: code.tuple(to, [code.call(plain, v) for v in code.items(value)])
    )


@Operation
def as_dtype(of: Type, dtype: Type) -> Any:
    """A number as NumPy stores it in a cell."""
    to = dtype.dtype
    if to == BOOL:
        return lambda number, _: truth(number)
    if is_float(of) and not is_float(to):
        return lambda number, dtype: as_dtype(integer(number), dtype)
    if is_float(to) and is_integral(of):
        return Emitted(to, lambda code, value, _: _stock_cast(code, code.call(plain, value), to))
    return cast_to(to) if is_scalar(of) else None


def _stock_cast(code: Code, value: Value, to: Type) -> Any:
    return cpu_target.target_context.cast(code.builder, value.ir, value.type, to)


def _parts(code: Code, value: Value) -> Any:
    return code.context.make_array(value.type)(code.context, code.builder, value.ir)


def _shape(code: Code, value: Value) -> list[Any]:
    return list(cgutils.unpack_tuple(code.builder, _parts(code, value).shape, value.type.ndim))


def _assign(code: Code, target: Value, source: Value) -> None:
    """`target[...] = source`, for a number of the target's dtype or an array apart from it."""
    context, builder, shape = code.context, code.builder, _shape(code, target)
    given = _shape(code, source) if is_array(source.type) else []
    skipped = len(shape) - len(given)
    spread = [builder.icmp_signed("==", each, WORD(1)) for each in given]
    for each, wanted, single in zip(given, shape[skipped:], spread, strict=True):
        fits = builder.or_(single, builder.icmp_signed("==", each, wanted))
        code.fail_if(builder.not_(fits), "the arrays differ in shape")
    to, of = _parts(code, target), _parts(code, source) if is_array(source.type) else None
    with cgutils.loop_nest(builder, shape, WORD) as at:
        item = source.ir
        if of is not None:
            where = [
                builder.select(s, WORD(0), i) for s, i in zip(spread, at[skipped:], strict=True)
            ]
            cell = cgutils.get_item_pointer(context, builder, source.type, of, where)
            read = Value(source.type.dtype, context.unpack_value(builder, source.type.dtype, cell))
            item = _stock_cast(code, read, target.type.dtype)
        cell = cgutils.get_item_pointer(context, builder, target.type, to, at)
        context.pack_value(builder, target.type.dtype, item, cell)


def require_writable(of: Type) -> None:
    if not of.mutable:
        raise refusal(CHANGES_GAME)


@Operation
def fill(of: Type, source: Type) -> Any:
    require_writable(of)
    if is_scalar(source):
        return lambda array, number: _fill(array, as_dtype(number, array.dtype))
    return lambda array, items: _fill(array, make(items, None))


@Operation
def _fill(of: Type, source: Type) -> Any:
    return Emitted(NONE, _assign) if getattr(source, "ndim", 0) <= of.ndim else None


@Operation
def allocate(shape: Type, dtype: Type) -> Any:
    if isinstance(shape, Seq):
        raise refusal("the length of a shape must be known: write it as a tuple")
    of = types.Array(dtype.dtype, len(shape) if is_tuple(shape) else 1, "C")

    def emit(code: Code, given: Value, _: Value) -> Any:
        lengths = code.items(given) if is_tuple(shape) else [given]
        return make_array(code, of, [code.cast(each, INT).ir for each in lengths])._getvalue()

    return Emitted(of, emit)


def form_of(of: Type) -> tuple[int, Type]:
    """The number of dimensions and the dtype of the array that a value makes."""
    if is_array(of):
        return of.ndim, of.dtype
    if is_sequence(of):
        ndim, dtype = form_of(common_item(of))
        return ndim + 1, dtype
    return 0, FLOAT if isinstance(of, Never) else _plain_type(of)


@Operation
def dtype_for(of: Type, dtype: Type) -> Any:
    """The dtype that was asked for, or else that of a value."""
    return Emitted(types.DType(form_of(of)[1]) if dtype == NONE else dtype, lambda *_: None)


@Operation
def _shape_of(of: Type) -> Any:
    if is_array(of):
        return lambda array: array.shape
    if form_of(of)[0] == 1:
        return lambda items: (length(items),)
    return lambda items: (length(items),) + _shape_of(item_at(items, 0))  # noqa: RUF005


@Operation
def _pour(_: Type, source: Type) -> Any:
    def from_array(array: Any, given: Any) -> None:
        if array.shape != given.shape:
            raise ValueError
        _fill(array, given)

    def from_numbers(array: Any, items: Any) -> None:
        for at, item in enumerate(iterable(items)):
            array[at] = as_dtype(item, array.dtype)

    def from_rows(array: Any, items: Any) -> None:
        for at, item in enumerate(iterable(items)):
            if length(item) != array.shape[1]:
                raise ValueError
            _pour(array[at], item)

    return (
        from_array if is_array(source) else from_numbers if form_of(source)[0] == 1 else from_rows
    )


@Operation
def make(of: Type, _: Type) -> Any:
    """np.array"""

    def from_items(items: Any, dtype: Any) -> Any:
        array = allocate(_shape_of(items), dtype_for(items, dtype))
        _pour(array, items)
        return array

    if is_scalar(of):
        return lambda number, dtype: full((), number, dtype)
    return (
        from_items if is_array(of) or is_sequence(of) else lambda x, dtype: make(collect(x), dtype)
    )


@Operation
def copy(of: Type) -> Any:
    to = types.Array(of.dtype, of.ndim, "C")
    if of.layout != "C":
        return lambda array: make(array, None)

    def emit(code: Code, value: Value) -> Any:
        made, given = make_array(code, to, _shape(code, value)), _parts(code, value)
        cgutils.raw_memcpy(code.builder, made.data, given.data, given.nitems, given.itemsize)
        return made._getvalue()

    return Emitted(to, emit)


@Operation
def as_array(of: Type) -> Any:
    return cast_to(of) if is_array(of) else lambda items: make(items, None)


@Operation
def viewed(of: Type, dtype: Type) -> Any:
    """np.asarray"""
    return cast_to(of) if is_array(of) and (dtype == NONE or dtype.dtype == of.dtype) else make


@routine
def stack(parts: Any, given: Any, dtype: Any) -> Any:
    array = make(parts, dtype)
    if not -array.ndim <= index(given) < array.ndim:
        raise ValueError
    shape, strides = array.shape, array.strides
    for axis in range(index(given) % array.ndim):
        shape, strides = _swapped(shape, axis), _swapped(strides, axis)
    return _restrided(array, shape, strides)


@routine
def _swapped(items: Any, at: Any) -> Any:
    return tuple_setitem(tuple_setitem(items, at, items[at + 1]), at + 1, items[at])


@Operation
def _restrided(of: Type, *_: Type) -> Any:
    def emit(code: Code, array: Value, shape: Value, strides: Value) -> Any:
        parts = _parts(code, array)
        parts.shape, parts.strides = shape.ir, strides.ir
        return parts._getvalue()

    return Emitted(of.copy(layout="A"), emit)


@Operation
def diagonal(of: Type, _: Type) -> Any:
    def of_matrix(matrix: Any, given: Any) -> Any:
        part = matrix[max(0, -index(given)) :, max(0, index(given)) :]
        made = allocate(min(part.shape[0], part.shape[1]), matrix.dtype)
        for at in range(len(made)):
            made[at] = part[at, at]
        return made

    return of_matrix if getattr(of, "ndim", 0) == 2 else None


trace = routine(lambda matrix, offset: diagonal(matrix, offset).sum())


@routine
def full(shape: Any, number: Any, dtype: Any) -> Any:
    array = allocate(shape, dtype_for(number, dtype))
    fill(array, number)
    return array


@Operation
def contiguous(of: Type) -> Any:
    return cast_to(of) if of.layout == "C" else copy


@Operation
def to_list(of: Type) -> Any:
    def from_rows(array: Any) -> Any:
        made = nothing()
        for row in array:
            made = grown(made, to_list(row))
        return made

    return from_rows if is_array(of) else cast_to(FLOAT if is_float(of) else _python_type(of))


def _python_type(of: Type) -> Type:
    return of if of == BOOL else WIDE if of == types.uint64 else INT


@functools.cache
def along(name: str) -> Operation:
    """A reduction of a matrix along an axis, which Numba has only for sums."""
    reduce = getattr(np, name)

    def each_line(matrix: Any, axis: Any) -> Any:
        if not -2 <= index(axis) < 2:
            raise ValueError
        made = nothing()
        for at in range(matrix.shape[1 - index(axis) % 2]):
            made = grown(made, reduce(matrix[at] if index(axis) % 2 else matrix[:, at]))
        return make(made, None)

    return Operation(lambda of, _: each_line if getattr(of, "ndim", 0) == 2 else None)
