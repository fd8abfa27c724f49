"""The Numba types that stand for Python's values, and the type that holds either of two."""

import collections
import ctypes
import functools
import threading
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import models, register_model
from numba.np.numpy_support import as_dtype

Type = Any  # a Numba type
INT, FLOAT, BOOL, NONE = types.int64, types.float64, types.boolean, types.none
POINTER = ir.IntType(8).as_pointer()
WORD = ir.IntType(64)


class _Integral(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, bitwidth: int) -> None:
        super().__init__(name)
        self.bitwidth, self.signed = bitwidth, True


WIDE = _Integral("wide int", 128)
# An integer, None, a string or a member of an enum. All but the first are codes below LEAST_INT.
ATOM = _Integral("int, str or None", 64)
LEAST_INT = -(2**63) + 2**58


class Narrow(_Integral):
    """An integer that may be one of NumPy's small ones, whose arithmetic wraps."""

    def __init__(self, dtypes: Iterable[Type]) -> None:
        self.dtypes = tuple(sorted(set(dtypes), key=str))
        super().__init__(" or ".join(["int", *map(str, self.dtypes)]), 64)


def is_small(of: Type) -> bool:
    return isinstance(of, types.Integer) and of.bitwidth < 64


def small_dtypes(of: Type) -> tuple[Type, ...]:
    return of.dtypes if isinstance(of, Narrow) else (of,) * is_small(of)


def promoted(*dtypes: Type) -> Type:
    return from_dtype(np.result_type(*map(as_dtype, dtypes)))


class Atoms:
    """Numbers the values that are only compared or read.

    A code is the sum of -2**63, the value's truth, and the address of a `Seq` of its characters,
    whose length is -1 unless it is a string.
    """

    def __init__(self) -> None:
        self._codes: dict[Hashable, int] = {}
        self.values: dict[int, Hashable] = {}
        self._memory: list[Any] = []
        self._lock = threading.RLock()

    def code(self, value: Hashable) -> int:
        with self._lock:
            if value not in self._codes:
                text = value if isinstance(value, str) else ""
                cells = (ctypes.c_int64 * (3 + len(text)))()
                self._memory.append(cells)
                self._codes[value] = code = -(2**63) + bool(value) + ctypes.addressof(cells)
                self.values[code] = value
                length = len(text) if text is value else -1
                cells[:] = [length, length, ctypes.addressof(cells) + 24, *map(self.code, text)]
            return self._codes[value]


ATOMS = Atoms()


class Guess:
    """A type that only later code shows, such as that of the items of `[]`."""

    revisions = 0  # of all guesses: inference is repeated until this stands still

    def __init__(self) -> None:
        self.type: Type = Never(self)

    def admit(self, seen: Type) -> None:
        joined = join(self.type, seen)
        if joined is not None and joined != self.type:
            self.type = joined
            Guess.revisions += 1


class Never(types.IterableType):  # type: ignore[misc]
    """The type of a value that no run makes, such as an item of an empty list."""

    def __init__(self, guess: Guess | None = None) -> None:
        self.guess = guess
        super().__init__(f"nothing {id(guess)}" if guess else "nothing")

    @property
    def iterator_type(self) -> Type:
        return Cursor(self)


NEVER = Never()


class Seq(types.IterableType):  # type: ignore[misc]
    """A pointer to a length, a capacity, a pointer to the items, and a note.

    `kind` is list, tuple, set, frozenset or dict, whose items are pairs. A table belongs to the
    game itself.
    """

    def __init__(self, item: Type, kind: type = list, *, table: bool = False) -> None:
        self.item, self.kind, self.table = item, kind, table
        super().__init__(f"{'constant ' * table}{kind.__name__} of {item}")

    @property
    def key(self) -> Hashable:
        return self.item, self.kind, self.table

    @property
    def iterator_type(self) -> Type:
        return Cursor(self.item)


class Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, item: Type) -> None:
        super().__init__(f"iterator of {item}", item)

    @property
    def key(self) -> Hashable:
        return self.yield_type  # type: ignore[no-any-return]


def _model(kind: type, form: Any) -> None:
    register_model(kind)(lambda manager, of: models.PrimitiveModel(manager, of, form(of)))


_model(_Integral, lambda of: ir.IntType(of.bitwidth))
_model(Narrow, lambda _: WORD)
_model(Never, lambda _: POINTER)
_model(Seq, lambda _: POINTER)
_model(Cursor, lambda _: ir.LiteralStructType([POINTER, WORD.as_pointer()]))


@functools.cache
def stand_in(origin: type, names: tuple[str, ...]) -> type:
    """The named tuple that takes the place of a dataclass, or of a dict with these keys."""
    make: Any = collections.namedtuple
    made = make(origin.__name__, names, rename=True)
    made.stands_for, made.names = origin, names
    return made  # type: ignore[no-any-return]


def record(items: Iterable[Type], named: type | None = None) -> Type:
    return types.BaseTuple.from_types(list(items), named)


def class_of(of: Type) -> Any:
    """A named tuple's class, and None for any other type."""
    return getattr(of, "instance_class", None) if is_tuple(of) else None


def origin_of(of: Type) -> Any:
    return getattr(class_of(of), "stands_for", class_of(of))


def names_of(of: Type) -> tuple[str, ...]:
    return getattr(class_of(of), "names" if origin_of(of) is not class_of(of) else "_fields", ())


def is_tuple(of: Type) -> bool:
    return isinstance(of, types.BaseTuple)


def is_array(of: Type) -> bool:
    return isinstance(of, types.Array)


def is_float(of: Type) -> bool:
    return isinstance(of, types.Float)


def is_integral(of: Type) -> bool:
    return isinstance(of, types.Integer | types.Boolean | types.NoneType | _Integral)


def is_scalar(of: Type) -> bool:
    return is_integral(of) or is_float(of)


def is_sequence(of: Type) -> bool:
    return isinstance(of, Seq | types.BaseTuple | types.RangeType)


def kind_of(of: Type) -> type | None:
    """A frozenset counts as a set."""
    if isinstance(of, Seq):
        return set if of.kind is frozenset else of.kind
    return origin_of(of) or (tuple if is_tuple(of) else None)


def is_written(kind: Any, method: str) -> bool:
    """Whether a class has this method from its source, and not from dataclass or namedtuple."""
    code = getattr(getattr(kind, method, None), "__code__", None)
    return code is not None and not code.co_qualname.startswith(("__create_fn__", "<lambda>"))


def item_of(of: Type) -> Type:
    """The type that holds any item of a collection, or None."""
    if isinstance(of, Seq):
        return of.item
    if is_tuple(of):
        return functools.reduce(join, of, NEVER)
    if isinstance(of, types.IterableType):
        return of.iterator_type.yield_type
    return None


def join(first: Type, second: Type) -> Type:
    """The type that holds the values of both, or None."""
    if first is None or second is None:
        return None
    first, second = types.unliteral(first), types.unliteral(second)
    if first == second or isinstance(second, Never):
        return first
    if isinstance(first, Never):
        return second
    pair = (first, second)
    if all(map(is_scalar, pair)) and not (NONE in pair and any(map(is_float, pair))):
        return _join_scalars(first, second)
    if NONE in pair or any(isinstance(each, types.Optional) for each in pair):
        inner = join(*(NEVER if each == NONE else unwrapped(each) for each in pair))
        return None if inner is None else types.Optional(inner)
    if all(map(is_array, pair)):
        if first.ndim != second.ndim:
            return None
        dtype = promoted(first.dtype, second.dtype)
        layout = first.layout if first.layout == second.layout else "A"
        return types.Array(dtype, first.ndim, layout, not (first.mutable and second.mutable))
    if all(map(is_tuple, pair)) and len(first) == len(second):
        items = list(map(join, first, second))
        return None if None in items else record(items, class_of(first) or class_of(second))
    if all(is_sequence(each) or is_array(each) for each in pair):
        return _join_sequences(first, second)
    return None


def unwrapped(of: Type) -> Type:
    return of.type if isinstance(of, types.Optional) else of


def _join_scalars(*pair: Type) -> Type:
    floats = [each for each in pair if is_float(each)]
    if ATOM in pair or NONE in pair:
        return None if floats else ATOM
    if floats:
        return max(floats)
    small = [dtype for each in pair for dtype in small_dtypes(each)]
    wide = (each for each in (WIDE, types.uint64) if each in pair)
    return next(wide, Narrow(small) if small else INT)


def _join_sequences(*pair: Type) -> Type:
    item = join(*map(item_of, pair))
    kinds = {kind_of(each) for each in pair}
    if item is None or (dict in kinds and len(kinds) > 1):
        return None
    kind: type = next((each for each in (tuple, set, dict) if kinds == {each}), list)
    if kind is set and any(each.kind is frozenset for each in pair):
        kind = frozenset
    return Seq(item, kind, table=all(getattr(each, "table", False) for each in pair))
