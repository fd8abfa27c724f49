"""Finds the layout that fits examples of a value."""

import collections
import dataclasses
import functools
from itertools import chain
from typing import Any

import numpy as np
from numba import from_dtype

from quickwood.compiling.kinds import (
    ATOM,
    BOOL,
    FLOAT,
    INT,
    WIDE,
    Narrow,
    is_scalar,
    is_small,
    join,
)
from quickwood.compiling.layouts import Array, Layout, Maybe, Record, Scalar, Sequence, is_atom

_SHORT = 4  # a tuple up to this long is a record, whatever it holds
_LONG = 12  # and one beyond this is a sequence, if it can be
_SEQUENCES = (tuple, list, set, frozenset, dict, collections.deque, range)


class ShapeError(Exception):
    """No layout fits."""


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.float32 | np.float64 | np.bool_)


def field_names(kind: type) -> tuple[str, ...]:
    """Of a named tuple or a dataclass."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_fields", ()) if issubclass(kind, tuple) else ()


@dataclasses.dataclass
class Shapes:
    table: bool = False  # the value is one of the game's constants
    wide: bool = False  # an integer that is large in the examples may pass 64 bits
    has_wide: bool = False
    has_order: bool = False  # equal values may differ in their bytes
    has_arrays: bool = False
    has_mixed: bool = False  # a number is one of NumPy's small integers only at times

    def of(self, values: list[Any], name: str) -> Layout:
        examples = list(dict(zip(map(type, values), values, strict=True)).values())
        if all(is_number(each) or is_atom(each) for each in examples):
            return self._scalar(values, examples, name)
        if any(each is None for each in examples):
            return Maybe(self.of([value for value in values if value is not None], name))
        kinds = {type(each) for each in examples}
        if kinds == {np.ndarray}:
            return self._array(values, name)
        kind = type(examples[0])
        if len(kinds) == 1 and (names := field_names(kind)):
            fields = [self.of([getattr(v, n) for v in values], f"{name}.{n}") for n in names]
            return Record(fields, kind, names)
        if kinds == {dict} and not self.table and (names := _fixed_keys(values)):
            fields = [self.of([v[n] for v in values], f"{name}[{n!r}]") for n in names]
            return Record(fields, dict, names)
        if kinds <= set(_SEQUENCES) and (len(kinds) == 1 or kinds <= {tuple, list, range}):
            return self._sequence(values, kind if len(kinds) == 1 else list, name)
        shown = " or ".join(sorted(kind.__name__ for kind in kinds))
        raise ShapeError(
            f"{name} is of type {shown}: make it of numbers, strings, tuples, lists, named tuples, "
            "dataclasses or NumPy arrays, with one form throughout"
        )

    def _scalar(self, values: list[Any], examples: list[Any], name: str) -> Layout:
        kinds = {type(each) for each in examples if not is_atom(each)}
        only = next(iter(kinds)) if len(kinds) == 1 else None
        distinct = set(values)
        numbers = [value for value in distinct if not is_atom(value)]
        atoms = len(numbers) < len(distinct)
        if any(issubclass(kind, float | np.floating) for kind in kinds):
            if any(each is not None and is_atom(each) for each in examples):
                raise ShapeError(f"{name} holds both floats and strings: keep them apart")
            single = np.float32 in kinds and all(float(np.float32(n)) == n for n in numbers)
            real = Scalar(from_dtype(np.float32), np.float32) if single else Scalar(FLOAT, float)
            return Maybe(real) if atoms else real
        truths = bool(kinds) and kinds <= {bool, np.bool_}
        restore = only or (bool if truths else int)
        if atoms or truths:
            return Scalar(ATOM if atoms else BOOL, restore, filter(is_atom, distinct))
        if np.uint64 in kinds or (only and issubclass(only, np.unsignedinteger)):
            return Scalar(from_dtype(only or np.uint64), only or np.uint64)
        largest = max(map(abs, map(int, numbers)), default=0)
        if largest >= 2**127:
            raise ShapeError(f"{name} passes 128 bits: split it, or keep it in an array")
        wide = largest >= 2 ** (31 if self.wide and not self.table else 63)
        self.has_wide |= wide
        dtypes = [from_dtype(kind) for kind in kinds if issubclass(kind, np.integer)]
        small = list(filter(is_small, dtypes))
        self.has_mixed |= bool(small) and not only
        return Scalar(WIDE if wide else Narrow(small) if small else INT, restore)

    def _array(self, values: list[Any], name: str) -> Layout:
        self.has_arrays = True
        shapes = sorted({value.shape for value in values})
        dtype = np.result_type(*{value.dtype for value in values})
        if len(shapes) > 1:
            raise ShapeError(
                f"{name} has the shapes {shapes[0]} and {shapes[-1]}: pad the array, or use a tuple"
            )
        if not is_number(dtype.type(0) if dtype.kind in "biuf" else None):
            raise ShapeError(f"{name} is an array of {dtype}: use integers, float32 or float64")
        return Array(dtype, shapes[0], table=self.table)

    def _sequence(self, values: list[Any], kind: type, name: str) -> Layout:
        self.has_order |= kind in (set, frozenset, dict)
        if any(getattr(value, "maxlen", None) is not None for value in values):
            raise ShapeError(f"{name} is a deque with a maxlen: keep a tuple, and slice it")
        fields = []
        if kind in (tuple, list) and len(set(map(len, values))) == 1 and len(values[0]) <= _LONG:
            columns = enumerate(zip(*values, strict=True))
            fields = [self.of(list(column), f"{name}[{at}]") for at, column in columns]
        if fields and _is_record(fields, kind):
            return Record(fields, kind)
        items = list(chain.from_iterable(v.items() if kind is dict else v for v in values))
        item = self.of(items, f"{name}[...]")
        return Sequence(item, tuple if kind is range else kind, table=self.table)


def _is_record(fields: list[Layout], kind: type) -> bool:
    found = {INT if isinstance(field.type, Narrow) else field.type for field in fields}
    if functools.reduce(join, found) is None:
        return True
    mixed = len(found) > 1 and all(map(is_scalar, found)) and found != {INT, ATOM}
    return kind is tuple and (len(fields) <= _SHORT or mixed)


def _fixed_keys(values: list[dict[Any, Any]]) -> tuple[str, ...]:
    keys = values[0].keys()
    fixed = all(isinstance(key, str) for key in keys) and all(v.keys() == keys for v in values)
    return tuple(keys) if fixed else ()
