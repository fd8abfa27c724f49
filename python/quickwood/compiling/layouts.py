"""How a value lies in bytes, which Python and compiled code both write and read.

A number takes its own size, and an array its cells in C order. A record is its fields in turn. A
sequence is a 64-bit length and its items, and a value that may be None is a byte and the value.
"""

import collections
import contextlib
import enum
import io
import math
import reprlib
import struct
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils

from quickwood.compiling import arrays, hashing
from quickwood.compiling.kinds import (
    ATOM,
    ATOMS,
    BOOL,
    FLOAT,
    INT,
    LEAST_INT,
    NONE,
    WORD,
    Seq,
    Type,
    is_float,
    is_tuple,
    kind_of,
    record,
    stand_in,
)
from quickwood.compiling.operations import Code, Value
from quickwood.compiling.storage import Cells, make_array


class MisfitError(Exception):
    """A value has another form than a layout's."""

    def __init__(self, value: object, wanted: str) -> None:
        super().__init__(f"{reprlib.repr(value)} where {wanted} belongs")


def is_atom(value: object) -> bool:
    return value is None or (isinstance(value, str | enum.Enum) and not isinstance(value, int))


class Stream:
    """Bytes that compiled code goes through. Without a start, it only counts those written."""

    def __init__(self, code: Code, start: Any = None) -> None:
        self.code, self._start = code, start
        self._offset = cgutils.alloca_once_value(code.builder, WORD(0))

    @property
    def counts(self) -> bool:
        return self._start is None

    @property
    def size(self) -> Any:
        return self.code.builder.load(self._offset)

    def take(self, size: Any) -> Any:
        builder, offset = self.code.builder, self.size
        builder.store(builder.add(offset, size), self._offset)
        return None if self.counts else builder.gep(self._start, [offset])


class Layout(ABC):
    type: Type
    size: int | None  # in bytes, if it is always the same

    @abstractmethod
    def pack(self, value: Any) -> bytes: ...

    @abstractmethod
    def read(self, source: io.BytesIO) -> Any: ...

    @abstractmethod
    def load(self, stream: Stream) -> Value: ...

    @abstractmethod
    def _store(self, stream: Stream, value: Value) -> None: ...

    def pack_all(self, values: list[Any]) -> bytes:
        return b"".join(map(self.pack, values))

    def unpack(self, packed: bytes) -> Any:
        return self.read(io.BytesIO(packed))

    def store(self, stream: Stream, value: Value) -> None:
        if stream.counts and self.size is not None:
            stream.take(WORD(self.size))
        else:
            self._store(stream, value)


class Scalar(Layout):
    size: int

    def __init__(self, of: Type, restore: Any, atoms: Iterable[Any] = ()) -> None:
        """`restore` makes Python's value of a number.

        `atoms` are read back as themselves, since an enum of strings shares its codes with those.
        """
        self.type, self._restore = of, restore
        self._atoms = collections.ChainMap({ATOMS.code(a): a for a in atoms}, ATOMS.values)
        self.size = 1 if of == BOOL else of.bitwidth // 8
        self._real = struct.Struct("f" if self.size == 4 else "d") if is_float(of) else None
        self._signed = getattr(of, "signed", False)
        self._least = LEAST_INT if of == ATOM else -math.inf
        self._most = 1 if of == BOOL else math.inf

    def pack(self, value: Any) -> bytes:
        try:
            if self._real:
                return self._real.pack(value)
            if self.type == ATOM and is_atom(value):
                return struct.pack("q", ATOMS.code(value))
            if int(value) == value and self._least <= value <= self._most:
                return int(value).to_bytes(self.size, sys.byteorder, signed=self._signed)
        except (TypeError, ValueError, OverflowError, struct.error):
            pass
        raise MisfitError(value, f"a value of type {self.type}")

    def pack_all(self, values: list[Any]) -> bytes:
        with contextlib.suppress(struct.error, TypeError):
            if self.type in (INT, FLOAT):
                return struct.pack(f"{len(values)}{'d' if self._real else 'q'}", *values)
            if not self._real:  # the cells of a board take few values
                return b"".join(map({v: self.pack(v) for v in set(values)}.__getitem__, values))
        return super().pack_all(values)

    def read(self, source: io.BytesIO) -> Any:
        packed = source.read(self.size)
        if self._real:
            return self._restore(*self._real.unpack(packed))
        number = int.from_bytes(packed, sys.byteorder, signed=self._signed)
        return self._atoms[number] if number < self._least else self._restore(number)

    def _cell(self, stream: Stream) -> tuple[Any, Any]:
        model = stream.code.context.data_model_manager[self.type]
        address = stream.take(WORD(self.size))
        return model, stream.code.builder.bitcast(address, model.get_data_type().as_pointer())

    def load(self, stream: Stream) -> Value:
        model, cell = self._cell(stream)
        return Value(self.type, model.load_from_data_pointer(stream.code.builder, cell, align=1))

    def _store(self, stream: Stream, value: Value) -> None:
        code = stream.code
        number = code.cast(value, self.type).ir
        model, cell = self._cell(stream)
        code.builder.store(model.as_data(code.builder, number), cell, align=1)


FLAG, LENGTH = Scalar(BOOL, bool), Scalar(INT, int)


class Array(Layout):
    size: int

    def __init__(self, dtype: np.dtype[Any], shape: tuple[int, ...], *, table: bool) -> None:
        self._dtype, self._shape = dtype, shape
        self.type = types.Array(from_dtype(dtype), len(shape), "C", readonly=table)
        self.size = dtype.itemsize * math.prod(shape)

    def pack(self, value: Any) -> bytes:
        given = np.asarray(value)
        if given.shape == self._shape and given.dtype.kind in "biuf":
            cast = given.astype(self._dtype, copy=False)
            if cast is given or self._dtype.kind == "f" or np.array_equal(cast, given):
                return cast.tobytes()
        raise MisfitError(value, f"an array of {self._dtype} and shape {self._shape}")

    def read(self, source: io.BytesIO) -> Any:
        return np.frombuffer(source.read(self.size), self._dtype).reshape(self._shape).copy()

    def load(self, stream: Stream) -> Value:
        """A copy, which a method may change without harm."""
        made = make_array(stream.code, self.type, list(map(WORD, self._shape)))
        size = WORD(self.size)
        cgutils.raw_memcpy(stream.code.builder, made.data, stream.take(size), size, 1)
        return Value(self.type, made._getvalue())

    def _store(self, stream: Stream, value: Value) -> None:
        code, size = stream.code, WORD(self.size)
        array = code.cast(code.call(arrays.as_array, value), self.type)
        parts = code.context.make_array(self.type)(code.context, code.builder, array.ir)
        for axis, wanted in enumerate(self._shape):
            length = code.builder.extract_value(parts.shape, axis)
            differs = code.builder.icmp_signed("!=", length, WORD(wanted))
            code.fail_if(differs, f"it has an array of another shape than {self._shape}")
        cgutils.raw_memcpy(code.builder, stream.take(size), parts.data, size, 1)


class Record(Layout):
    """A tuple, a named tuple, a dataclass, or a dict with fixed keys."""

    def __init__(self, fields: list[Layout], origin: type, names: tuple[str, ...] = ()) -> None:
        self._fields, self._origin, self._names = fields, origin, names
        self._by_position = issubclass(origin, tuple | list)
        named = origin if self._by_position else stand_in(origin, names)
        self.type = record([field.type for field in fields], named if names else None)
        sizes = [field.size for field in fields]
        self.size = None if None in sizes else sum(filter(None, sizes))

    def pack(self, value: Any) -> bytes:
        items: Any = None
        if self._by_position:
            items = value if isinstance(value, tuple | list) else None
        elif self._origin is dict:
            fits = isinstance(value, dict) and value.keys() == set(self._names)
            items = [value[name] for name in self._names] if fits else None
        elif type(value) is self._origin:
            items = [getattr(value, name) for name in self._names]
        if items is None or len(items) != len(self._fields):
            raise MisfitError(value, f"a {self._origin.__name__} of {len(self._fields)} items")
        return b"".join(field.pack(item) for field, item in zip(self._fields, items, strict=True))

    def read(self, source: io.BytesIO) -> Any:
        items = [field.read(source) for field in self._fields]
        if self._by_position:
            return getattr(self._origin, "_make", self._origin)(items)
        fields = dict(zip(self._names, items, strict=True))
        if self._origin is dict:
            return fields
        made: object = object.__new__(self._origin)
        for name, item in fields.items():
            object.__setattr__(made, name, item)
        return made

    def load(self, stream: Stream) -> Value:
        items = [field.load(stream) for field in self._fields]
        return Value(self.type, stream.code.tuple(self.type, items))

    def _store(self, stream: Stream, value: Value) -> None:
        if not (is_tuple(value.type) and len(value.type) == len(self._fields)) or self._names:
            value = stream.code.cast(value, self.type)
        for field, item in zip(self._fields, stream.code.items(value), strict=True):
            field.store(stream, item)


class Sequence(Layout):
    size = None

    def __init__(self, item: Layout, origin: type = list, *, table: bool = False) -> None:
        self._item, self._origin = item, origin
        kinds: dict[type, type] = {tuple: tuple, set: set, frozenset: frozenset, dict: dict}
        self.type = Seq(item.type, kinds.get(origin, list), table=table and origin is not tuple)

    def pack(self, value: Any) -> bytes:
        if isinstance(value, str) or not np.iterable(value):
            raise MisfitError(value, f"a {self._origin.__name__}")
        items = list(value.items() if isinstance(value, dict) else value)
        return LENGTH.pack(len(items)) + self._item.pack_all(items)

    def read(self, source: io.BytesIO) -> Any:
        return self._origin([self._item.read(source) for _ in range(LENGTH.read(source))])

    def load(self, stream: Stream) -> Value:
        item, length = self._item, LENGTH.load(stream).ir
        if isinstance(item, Scalar) and item.size == 8:  # which lies in memory as it does in bytes
            start = stream.take(stream.code.builder.mul(length, WORD(8)))
            made = Cells.borrowing(stream.code, item.type, length, start)
        else:
            made = Cells.build(stream.code, item.type, length, lambda _: item.load(stream))
        if self.type.table and kind_of(self.type) in (set, dict):
            stream.code.call(hashing.indexed, Value(self.type, made))
        return Value(self.type, made)

    def _store(self, stream: Stream, value: Value) -> None:
        code = stream.code
        if is_tuple(value.type):
            LENGTH.store(stream, Value(INT, WORD(len(value.type))))
            for item in code.items(value):
                self._item.store(stream, item)
            return
        if not isinstance(value.type, Seq):
            value = code.cast(value, self.type)
        cells = Cells.of(code, value)
        LENGTH.store(stream, Value(INT, cells.length))
        with code.count(cells.length) as at:
            self._item.store(stream, cells[at])


class Maybe(Layout):
    size = None

    def __init__(self, inner: Layout) -> None:
        self._inner, self.type = inner, types.Optional(inner.type)

    def pack(self, value: Any) -> bytes:
        return FLAG.pack(value is not None) + (b"" if value is None else self._inner.pack(value))

    def read(self, source: io.BytesIO) -> Any:
        return self._inner.read(source) if FLAG.read(source) else None

    def load(self, stream: Stream) -> Value:
        code = stream.code
        nothing = code.cast(Value(NONE, code.blank(NONE)), self.type).ir

        def read() -> Any:
            return code.cast(self._inner.load(stream), self.type).ir

        return Value(self.type, code.select(FLAG.load(stream).ir, self.type, read, nothing))

    def _store(self, stream: Stream, value: Value) -> None:
        code = stream.code
        parts = code.context.make_helper(code.builder, self.type, code.cast(value, self.type).ir)
        there = cgutils.as_bool_bit(code.builder, parts.valid)
        FLAG.store(stream, Value(BOOL, there))
        with code.builder.if_then(there):
            self._inner.store(stream, Value(self._inner.type, parts.data))
