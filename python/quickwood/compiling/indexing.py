"""Reads and writes the parts of an array that an index picks, with every position checked."""

import operator
from typing import Any

import numpy as np
from numba import types

from quickwood.compiling.arithmetic import index
from quickwood.compiling.arrays import as_array, as_dtype, fill, form_of, make, require_writable
from quickwood.compiling.kinds import (
    BOOL,
    INT,
    NONE,
    Type,
    is_array,
    is_float,
    is_integral,
    is_scalar,
    is_sequence,
    is_tuple,
    record,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    converting,
    refusal,
)
from quickwood.compiling.pipeline import native
from quickwood.compiling.sequences import (
    collect,
    grown,
    iterable,
    length,
    nothing,
)


def _is_basic(at: Type) -> bool:
    """Whether an index gives a cell or a view, as opposed to a copy."""
    parts = at if is_tuple(at) else [at]
    return not any(is_array(each) or is_sequence(each) for each in parts)


def _basic(at: Type) -> Type:
    if is_tuple(at):
        return record(map(_basic, at))
    if at == BOOL or is_float(at):
        raise refusal("an array's index must be an integer: pass it through int()")
    return INT if is_integral(at) and at != NONE else at


@Operation
def _cells(of: Type, at: Type) -> Any:
    """The cells or rows that a mask or arrays of positions pick, as a list of basic indices."""

    def by_mask(array: Any, mask: Any) -> Any:
        if mask.shape != array.shape[:dimensions]:
            raise IndexError
        made = nothing()
        for cell in np.ndindex(mask.shape):
            if mask[cell]:
                made = grown(made, cell)
        return made

    def by_pairs(_: Any, given: Any) -> Any:
        made = nothing()
        if length(given[0]) != length(given[1]):
            raise IndexError
        for row, column in zip(iterable(given[0]), iterable(given[1])):  # noqa: B905
            made = grown(made, (index(row), index(column)))
        return made

    if is_tuple(at):
        lines = len(at) == 2 and all(
            form_of(each)[0] == 1 and form_of(each)[1] != BOOL for each in at
        )
        if not lines:
            raise refusal("only one array, or two of positions, can index an array: use a loop")
        return by_pairs
    dimensions, dtype = form_of(at)
    if dtype == BOOL:
        return by_mask if is_array(at) else lambda array, mask: _cells(array, as_array(mask))
    return (lambda _, positions: collect(positions)) if dimensions == 1 else None


@Operation
def get(of: Type, at: Type) -> Any:
    def gather(array: Any, given: Any) -> Any:
        made = nothing()
        for cell in _cells(array, given):
            made = grown(made, get(array, cell))
        return make(made, array.dtype)

    if _is_basic(at):
        return (
            native(operator.getitem, of, at)
            if _basic(at) == at
            else converting(get, of, _basic(at))
        )
    if is_array(at) and at.ndim > 1 and at.dtype != BOOL:
        return lambda array, at: get(array, at.flatten()).reshape(at.shape + array.shape[1:])
    return gather


@Operation
def put(of: Type, at: Type, item: Type) -> Any:
    def scatter(array: Any, given: Any, number: Any) -> None:
        for cell in _cells(array, given):
            put(array, cell, number)

    def deal(array: Any, given: Any, items: Any) -> None:
        cells, items = _cells(array, given), make(items, None)
        if length(cells) != length(items):
            raise ValueError
        for position, cell in enumerate(cells):
            put(array, cell, items[position])

    require_writable(of)
    if not _is_basic(at):
        return scatter if is_scalar(item) else deal
    if is_array(get.result(of, at)):
        return lambda array, at, item: fill(get(array, at), item)
    stock = native(operator.setitem, of, _basic(at), of.dtype)

    def emit(code: Code, array: Value, given: Value, number: Value) -> None:
        cell = code.call(as_dtype, number, Value(types.DType(of.dtype), code.blank(NONE)))
        stock.emit(code, array, code.cast(given, _basic(at)), cell)

    return Emitted(NONE, emit)
