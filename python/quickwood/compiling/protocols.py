"""Operators, subscripts, attributes and methods, for values of any type."""

import functools
from typing import Any

from numba import types
from numba.core.registry import cpu_target

from quickwood.compiling import arrays, containers, indexing, sequences, slicing
from quickwood.compiling.arithmetic import arithmetic, bit_count, bit_length, index
from quickwood.compiling.kinds import (
    ATOM,
    INT,
    NONE,
    WIDE,
    Seq,
    Type,
    class_of,
    is_array,
    is_scalar,
    is_sequence,
    is_tuple,
    kind_of,
    names_of,
    record,
)
from quickwood.compiling.library import stock
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    cast_to,
    converting,
    described,
    literal,
    refusal,
    routine,
)
from quickwood.compiling.pipeline import native
from quickwood.compiling.sequences import grown, iterable, nothing, relabelled

_SET_OPERATORS = {
    "or_": containers.union,
    "and_": containers.intersection,
    "sub": containers.difference,
}


@functools.cache
def binary(name: str, *, wide: bool = False, masked: bool = False) -> Operation:
    numeric = arithmetic(name, wide=wide, masked=masked)

    def choose(*pair: Type) -> Any:
        left, right = pair
        if not any(map(is_sequence, pair)):
            return numeric
        if any(map(is_array, pair)):
            return lambda a, b: numeric(arrays.as_array(a), arrays.as_array(b))
        if kind_of(left) is set:
            return _SET_OPERATORS.get(name)
        if name == "add" and all(map(is_sequence, pair)):
            return slicing.concatenated
        if name == "mul" and is_scalar(left):
            return lambda times, items: slicing.repeated(items, times)
        return slicing.repeated if name == "mul" and is_scalar(right) else None

    special = (f"__{side}{name.rstrip('_')}__" for side in ("", "r"))
    return Operation(choose).stands_for(*special, operands=2)


@functools.cache
def in_place(name: str, *, wide: bool = False) -> Operation:
    operate = binary(name, wide=wide)

    def on_array(array: Any, other: Any) -> Any:
        arrays.fill(array, operate(array, other))
        return array

    def on_items(items: Any, other: Any) -> Any:
        made = operate(items, other)
        sequences.truncate(items, 0)
        containers.extend(items, made)
        return items

    def extended(items: Any, other: Any) -> Any:
        containers.extend(items, other)
        return items

    def choose(of: Type, _: Type) -> Any:
        if kind_of(of) is list:
            return extended if name == "add" else on_items
        changes = isinstance(of, Seq) and of.kind is set
        return on_array if is_array(of) else on_items if changes else operate

    return Operation(choose).stands_for(f"__i{name.rstrip('_')}__")


@literal
def make_slice(*bounds: Type) -> Any:
    to = [each if each == NONE else INT for each in bounds]
    if list(bounds) != to:
        return converting(make_slice, *to)
    return native(slice, *bounds)


@Operation
def get(of: Type, at: Type) -> Any:
    if is_array(of):
        return indexing.get
    if kind_of(of) is dict:
        return containers.look_up
    if of == ATOM and not isinstance(at, types.SliceType):
        return lambda text, at: get(sequences.characters(text), at)
    if not is_sequence(of):
        return None
    return slicing.sliced if isinstance(at, types.SliceType) else sequences.item_at


get.stands_for("__getitem__")


def _field(position: int, of: Type) -> Emitted:
    return Emitted(of[position], lambda code, value, *_: code.items(value)[position].ir)


@functools.cache
def get_known(at: Any) -> Operation:
    """`get` where the key, the index or a slice's `(start, stop, step)` is a constant."""

    def choose(of: Type, _: Type) -> Any:
        if not is_tuple(of):
            return get
        if isinstance(at, str) or kind_of(of) is dict:
            return _field(names_of(of).index(at), of) if at in names_of(of) else get
        if isinstance(at, int):
            return _field(at, of) if -len(of) <= at < len(of) else get
        to = record(tuple(of)[slice(*at)])
        return Emitted(to, lambda code, value, _: code.tuple(to, code.items(value)[slice(*at)]))

    return Operation(choose).stands_for("__getitem__")


@Operation
def put(of: Type, at: Type, _: Type) -> Any:
    if is_array(of):
        return indexing.put
    if kind_of(of) is dict:
        return containers.enter
    return containers.replace_slice if isinstance(at, types.SliceType) else sequences.put_at


@Operation
def delete(of: Type, at: Type) -> Any:
    if isinstance(at, types.SliceType):
        return lambda items, part: containers.replace_slice(items, part, ())
    return containers.forget if kind_of(of) is dict else containers.take


@functools.cache
def replaced(*names: str, special: str = "__post_init__") -> Operation:
    """A record with new values in these fields. Any other dict is changed in place.

    `special` is the method that Python would call on the way.
    """
    key = sequences.atom(names[0] if names else None)

    def entered(mapping: Any, value: Any) -> Any:
        put(mapping, key(), value)
        return mapping

    def choose(of: Type, *given: Type) -> Any:
        if isinstance(of, Seq) and len(names) == 1:
            return entered
        if missing := set(names) - set(names_of(of)):
            raise refusal(
                f"{described(of)} has no field {min(missing)!r}: make it with all of them"
            )

        def merged(old: Any, new: Any) -> Any:
            fields = dict(zip(names_of(of), old, strict=True))
            return (fields | dict(zip(names, new, strict=True))).values()

        to = record(merged(of, given), class_of(of))
        return Emitted(to, lambda code, old, *new: code.tuple(to, merged(code.items(old), new)))

    return literal(choose).stands_for(special)


@functools.cache
def attribute(name: str) -> Operation:
    def choose(of: Type) -> Any:
        if name in names_of(of):
            return _field(names_of(of).index(name), of)
        result = cpu_target.typing_context.resolve_getattr(of, name) if is_array(of) else None
        if result is None or isinstance(result, types.BoundFunction):
            raise refusal(f"{described(of)} has no attribute {name!r} that can be compiled")

        def emit(code: Code, value: Value) -> Any:
            read = code.context.get_getattr(of, name)
            return read(code.context, code.builder, of, value.ir, name)

        return Emitted(result, emit)

    return Operation(choose)


@Operation
def deep_copy(of: Type) -> Any:
    if is_tuple(of):
        to = record(map(deep_copy.result, of), class_of(of))
        return Emitted(
            to, lambda code, v: code.tuple(to, [code.call(deep_copy, i) for i in code.items(v)])
        )
    if not isinstance(of, Seq) or is_scalar(of.item):
        return shallow_copy
    as_list, restored = relabelled(list), relabelled(of.kind)

    def item_by_item(items: Any) -> Any:
        made = nothing()
        for item in as_list(items):
            made = grown(made, deep_copy(item))
        return restored(made)

    return item_by_item


@Operation
def shallow_copy(of: Type) -> Any:
    if isinstance(of, Seq):
        return sequences.shallow_copy
    return arrays.copy if is_array(of) else cast_to(of)


deep_copy.stands_for("__deepcopy__")
shallow_copy.stands_for("__copy__")


@Operation
def _item(of: Type) -> Any:
    return (lambda array: arrays.to_list(array.item())) if is_array(of) else arrays.to_list


_NUMERIC_METHODS = {
    ("astype", 1): arrays.make,
    ("bit_count", 0): bit_count,
    ("bit_length", 0): bit_length,
    ("copy", 0): shallow_copy,
    ("diagonal", 0): routine(lambda matrix: arrays.diagonal(matrix, 0)),
    ("diagonal", 1): arrays.diagonal,
    ("fill", 1): arrays.fill,
    ("item", 0): _item,
    ("tolist", 0): arrays.to_list,
    ("trace", 0): routine(lambda matrix: arrays.trace(matrix, 0)),
}
_UNSAFE_METHODS = ("view", "itemset", "put", "tobytes")


@functools.cache
def method(name: str, keywords: tuple[str, ...]) -> Operation:
    """The receiver is the first argument, and the last ones are passed by `keywords`."""

    def choose(of: Type, *given: Type) -> Any:
        found = None
        if name == "_replace" and len(keywords) == len(given):
            found = replaced(*keywords)
        elif is_sequence(of):
            found = None if keywords else containers.method_of(of, name, len(given))
        elif of == ATOM:
            raise refusal("strings can only be compared and read: keep a tuple or a number instead")
        else:
            found = _NUMERIC_METHODS.get((name, len(given)))
            if not found and is_array(of) and name not in _UNSAFE_METHODS:
                found = stock(name, 1 + len(given), keywords)
        if found is None:
            raise refusal(
                f"this call of {name}() on {described(of)} cannot be compiled: use a loop"
            )
        return found

    return Operation(choose)


@Operation
def make_range(*bounds: Type) -> Any:
    to = tuple(map(index.result, bounds))
    return native(range, *to) if bounds == to else converting(make_range, *to)


_enumerated = Operation(lambda *given: native(enumerate, *given))
_zipped = Operation(lambda *given: native(zip, *given))


@Operation
def enumerated(of: Type, _: Type) -> Any:
    """As any iterator, it points into the stack of the function that makes it."""

    def emit(code: Code, items: Value, start: Value) -> Any:
        return code.call(_enumerated, code.call(iterable, items), code.cast(start, INT)).ir

    return Emitted(_enumerated.result(iterable.result(of), INT), emit)


@Operation
def zipped(_: Type, *given: Type) -> Any:
    """The first argument is `strict`."""

    def emit(code: Code, strict: Value, *values: Value) -> Any:
        with code.builder.if_then(code.call(sequences.truth, strict).ir):
            lengths = [code.call(sequences.length, value).ir for value in values]
            for other in lengths[1:]:
                code.fail_if(code.builder.icmp_signed("!=", lengths[0], other))
        return code.call(_zipped, *(code.call(iterable, value) for value in values)).ir

    return Emitted(_zipped.result(*map(iterable.result, given)), emit)


@routine
def transposed(rows: Any, strict: Any) -> Any:
    """zip(*rows)"""
    rows, made = sequences.collect(rows), nothing()
    count = sequences.length(get(rows, 0)) if sequences.length(rows) else 0
    for row in rows:
        if sequences.truth(strict) and sequences.length(row) != count:
            raise ValueError
        count = min(count, sequences.length(row))
    for at in range(count):
        column = nothing()
        for row in rows:
            column = grown(column, get(row, at))
        made = grown(made, sequences.freeze(column))
    return made


@functools.lru_cache(maxsize=None, typed=True)
def number(value: Any) -> Operation:
    """A constant that Numba has no literal for."""
    if isinstance(value, int):
        return Operation(lambda: Emitted(WIDE, lambda code: code.blank(WIDE).type(value)))
    return routine(lambda: value)
