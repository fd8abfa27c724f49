"""How a `Seq` lies in memory, and how an array is made."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_builtin
from numba.np.arrayobj import populate_array

from quickwood.compiling.kinds import POINTER, WORD, Cursor, Never, Seq, Type
from quickwood.compiling.operations import Code, Value

_HEADER = ir.LiteralStructType([WORD, WORD, POINTER, WORD])
_LENGTH, _CAPACITY, _ITEMS, _NOTE = range(4)
# The note of a list that was copied only to change its type, and of the copy. In Python they are
# one list. For other notes, see `hashing`.
SPLIT = WORD(-1)
_MOST_ITEMS = 2**32


class Cells:
    """The items of a `Seq`. Indices are not checked."""

    def __init__(self, code: Code, item: Type, pointer: Any) -> None:
        self._code, self._builder = code, code.builder
        self._item, self.pointer = item, pointer
        self._form = code.context.get_value_type(item)

    @staticmethod
    def of(code: Code, value: Value) -> "Cells":
        return Cells(code, value.type.item, value.ir)

    @staticmethod
    def make(code: Code, item: Type, length: Any) -> "Cells":
        cells = Cells(code, item, code.allocate(WORD(32)))
        cells._reserve(length)
        cells.length, cells.note = length, WORD(0)
        return cells

    @staticmethod
    def build(code: Code, item: Type, length: Any, make: Callable[[Any], Value]) -> Any:
        cells = Cells.make(code, item, length)
        with code.count(length) as index:
            cells[index] = make(index)
        return cells.pointer

    @staticmethod
    def borrowing(code: Code, item: Type, length: Any, items: Any) -> Any:
        """Its capacity is 0, and it copies the items before it first changes one."""
        cells = Cells.make(code, item, WORD(0))
        cells.length = length
        code.builder.store(items, cells._field(_ITEMS))
        return cells.pointer

    @staticmethod
    def listing(code: Code, item: Type, values: Sequence[Value]) -> Any:
        cells = Cells.make(code, item, WORD(len(values)))
        for index, value in enumerate(values):
            cells[WORD(index)] = value
        return cells.pointer

    @property
    def length(self) -> Any:
        return self._builder.load(self._field(_LENGTH))

    @length.setter
    def length(self, length: Any) -> None:
        self._builder.store(length, self._field(_LENGTH))

    @property
    def note(self) -> Any:
        return self._builder.load(self._field(_NOTE))

    @note.setter
    def note(self, note: Any) -> None:
        self._builder.store(note, self._field(_NOTE))

    def start(self, index: Any) -> Any:
        """The address of the items from this one on."""
        return self._builder.bitcast(self._address(index), POINTER)

    def require_whole(self) -> None:
        split = self._builder.icmp_signed("==", self.note, SPLIT)
        self._code.doubt_if(split, "this list is shared with one whose items have another type")

    def changing(self) -> "Cells":
        self.require_whole()
        self._grow_if("<")
        return self

    def drop_first(self) -> None:
        self._builder.store(self.start(WORD(1)), self._field(_ITEMS))
        for field in map(self._field, (_LENGTH, _CAPACITY)):
            self._builder.store(self._builder.sub(self._builder.load(field), WORD(1)), field)

    def __getitem__(self, index: Any) -> Value:
        return Value(self._item, self._builder.load(self._address(index), align=1))

    def __setitem__(self, index: Any, value: Value) -> None:
        self._builder.store(self._code.cast(value, self._item).ir, self._address(index))

    def append(self, value: Value) -> None:
        length = self.length
        self._grow_if("<=")
        self[length] = value
        self.length = self._builder.add(length, WORD(1))

    def _grow_if(self, sign: str) -> None:
        """Moves the items to more room, if the capacity compares so with the length."""
        builder, length = self._builder, self.length
        capacity = builder.load(self._field(_CAPACITY))
        with builder.if_then(builder.icmp_signed(sign, capacity, length)):
            old = builder.load(self._field(_ITEMS))
            self._reserve(builder.add(builder.shl(length, WORD(1)), WORD(16)))
            with builder.if_then(cgutils.is_not_null(builder, length), likely=False):
                new = builder.load(self._field(_ITEMS))
                cgutils.raw_memcpy(builder, new, old, length, self._item_bytes)

    @property
    def _item_bytes(self) -> Any:
        return WORD(self._code.context.get_abi_sizeof(self._form))

    def _reserve(self, capacity: Any) -> None:
        builder = self._builder
        too_long = builder.icmp_unsigned(">", capacity, WORD(_MOST_ITEMS))
        self._code.fail_if(too_long, "this list is too long")
        none = isinstance(capacity, ir.Constant) and capacity.constant == 0
        size = builder.mul(capacity, self._item_bytes)
        items = POINTER(None) if none else self._code.allocate(size)
        builder.store(items, self._field(_ITEMS))
        builder.store(capacity, self._field(_CAPACITY))

    def _field(self, index: int) -> Any:
        header = self._builder.bitcast(self.pointer, _HEADER.as_pointer())
        return cgutils.gep_inbounds(self._builder, header, 0, index)

    def _address(self, index: Any) -> Any:
        items = self._builder.load(self._field(_ITEMS))
        return self._builder.gep(self._builder.bitcast(items, self._form.as_pointer()), [index])


def make_array(code: Code, of: Type, shape: Sequence[Any]) -> Any:
    """An array in C order whose cells are not set."""
    size = itemsize = WORD(code.context.get_abi_sizeof(code.context.get_data_type(of.dtype)))
    strides: list[Any] = []
    for length in reversed(shape):
        strides.insert(0, size)
        code.fail_if(code.builder.icmp_signed("<", length, WORD(0)))
        size, overflow = cgutils.muladd_with_overflow(code.builder, size, length, WORD(0))
        code.fail_if(overflow)
    array = code.context.make_array(of)(code.context, code.builder)
    data = code.builder.bitcast(code.allocate(size), array.data.type)
    populate_array(array, data, list(shape), strides, itemsize, meminfo=None)
    return array


@lower_builtin("getiter", Seq)  # type: ignore[untyped-decorator]
@lower_builtin("getiter", Never)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, form: Any, values: Any) -> Any:
    index = cgutils.alloca_once_value(builder, WORD(0))
    return cgutils.make_anonymous_struct(builder, [values[0], index])


@lower_builtin("iternext", Cursor)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _step(context: Any, builder: Any, form: Any, values: Any, result: Any) -> None:
    pointer, counter = cgutils.unpack_tuple(builder, values[0], 2)
    cells = Cells(Code(context, builder), form.args[0].yield_type, pointer)
    index = builder.load(counter)
    more = builder.icmp_signed("<", index, cells.length)
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(cells[index].ir)
        builder.store(builder.add(index, WORD(1)), counter)
