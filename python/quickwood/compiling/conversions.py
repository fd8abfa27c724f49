"""Moves a value from one type to another, and fails where that would change it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from quickwood.compiling.kinds import (
    ATOM,
    ATOMS,
    BOOL,
    FLOAT,
    INT,
    LEAST_INT,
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
    names_of,
    origin_of,
)
from quickwood.compiling.operations import DOUBT, Code, Value, described
from quickwood.compiling.storage import SPLIT, Cells, make_array

OVERFLOW = "an integer is too large"
WRAPS = "one of NumPy's small integers may wrap"


def convert(code: Code, value: Value, to: Type) -> Any:
    """None where Numba's own cast is right."""
    of = types.unliteral(value.type)
    value = Value(of, value.ir)
    if of == to:
        return value.ir
    if isinstance(of, types.Optional):
        return _from_optional(code, value, to)
    if isinstance(to, types.Optional) and not isinstance(of, Never):
        if of == NONE:
            return code.context.make_optional_none(code.builder, to.type)
        return code.context.make_optional_value(code.builder, to.type, code.cast(value, to.type).ir)
    if is_scalar(of) and is_scalar(to) and to != NONE:
        return _scalar(code, value, to)
    if is_array(of) and is_array(to) and of.ndim == to.ndim:
        return _array(code, value, to)
    if is_tuple(of) and is_tuple(to) and len(of) == len(to):
        return _record(code, value, to)
    iterable = isinstance(of, types.IterableType | types.BaseTuple) and not isinstance(of, Never)
    if iterable and (isinstance(to, Seq) or is_tuple(to)):
        return _sequence(code, value, to)
    if any(is_scalar(t) or is_sequence(t) or is_array(t) or isinstance(t, Never) for t in (of, to)):
        code.fail(f"it has {described(of)} where {described(to)} belongs")
        return code.blank(to)
    return None


def _from_optional(code: Code, value: Value, to: Type) -> Any:
    parts = code.context.make_helper(code.builder, value.type, value.ir)
    there, inner = cgutils.as_bool_bit(code.builder, parts.valid), value.type.type
    if not isinstance(to, types.Optional):
        code.fail_if(code.builder.not_(there), "it has None where a value belongs")
        return code.cast(Value(inner, parts.data), to).ir
    nothing = code.context.make_optional_none(code.builder, to.type)
    return code.select(there, to, lambda: code.cast(Value(inner, parts.data), to).ir, nothing)


def _limits(of: Type) -> tuple[int, int]:
    if of == BOOL:
        return 0, 1
    half = 2 ** (of.bitwidth - 1)
    return (LEAST_INT if of == ATOM else -half, half - 1) if of.signed else (0, 2 * half - 1)


def resized(code: Code, value: Value, form: Any) -> Any:
    """An integer with more bits, or only its lowest ones."""
    if form.width <= value.ir.type.width:
        return code.builder.trunc(value.ir, form)
    signed = getattr(value.type, "signed", False)
    return (code.builder.sext if signed else code.builder.zext)(value.ir, form)


def to_float(code: Code, value: Value, to: Type = FLOAT) -> Any:
    """The nearest float, as arithmetic wants it."""
    builder, form = code.builder, code.context.get_value_type(to)
    if is_float(value.type):
        grow = value.type.bitwidth < to.bitwidth
        return (builder.fpext if grow else builder.fptrunc)(value.ir, form)
    if value.type not in (WIDE, types.uint64):
        return builder.sitofp(code.cast(value, INT).ir, form)
    wide = code.cast(value, WIDE).ir
    low, high = (builder.trunc(part, WORD) for part in (wide, builder.ashr(wide, wide.type(64))))
    upper = builder.fmul(builder.sitofp(high, form), form(2.0**64))
    small = builder.icmp_signed("==", builder.sext(low, wide.type), wide)
    large = builder.fadd(upper, builder.uitofp(low, form))
    return builder.select(small, builder.sitofp(low, form), large)


def _scalar(code: Code, value: Value, to: Type) -> Any:
    builder, (of, number) = code.builder, value
    if of == NONE:
        return code.cast(Value(ATOM, WORD(ATOMS.code(None))), to).ir
    if of == ATOM:
        coded = builder.icmp_signed("<", number, WORD(LEAST_INT))
        code.fail_if(coded, "it has a string or None where a number belongs")
        return code.cast(Value(INT, number), to).ir
    if is_float(to):
        made = to_float(code, value, to)
        if is_integral(of) and _limits(of)[1] > 2**24:
            exact = made.type(2.0 ** (53 if to == FLOAT else 24))
            size = builder.call(builder.module.declare_intrinsic("llvm.fabs", [made.type]), [made])
            code.fail_if(builder.fcmp_ordered(">=", size, exact), "an integer has no exact float")
        return made
    if is_float(of):
        whole = Value(INT, builder.fptosi(number, WORD))
        for sign, bound in (("<", -(2.0**63)), (">=", 2.0**63)):
            code.fail_if(builder.fcmp_unordered(sign, number, number.type(bound)), OVERFLOW)
        changed = builder.fcmp_unordered("!=", to_float(code, whole, of), number)
        code.fail_if(changed, "it has a fraction where an integer belongs")
        return code.cast(whole, to).ir
    compare = builder.icmp_signed if getattr(of, "signed", False) else builder.icmp_unsigned
    (least, most), (low, high) = _limits(of), _limits(to)
    reason = OVERFLOW if high >= 2**63 - 1 else DOUBT + WRAPS
    if least < low:
        code.fail_if(compare("<", number, number.type(low)), reason)
    if most > high:
        code.fail_if(compare(">", number, number.type(high)), reason)
    return resized(code, value, code.context.get_value_type(to))


def _array(code: Code, value: Value, to: Type) -> Any:
    context, builder, of = code.context, code.builder, value.type
    if of.dtype == to.dtype and to.layout in ("A", of.layout):
        return value.ir
    source = context.make_array(of)(context, builder, value.ir)
    shape = cgutils.unpack_tuple(builder, source.shape, of.ndim)
    made = make_array(code, to, shape)
    with cgutils.loop_nest(builder, shape, WORD) as index:
        cell = cgutils.get_item_pointer(context, builder, of, source, index)
        item = code.cast(Value(of.dtype, context.unpack_value(builder, of.dtype, cell)), to.dtype)
        cell = cgutils.get_item_pointer(context, builder, to.copy(layout="C"), made, index)
        context.pack_value(builder, to.dtype, item.ir, cell)
    return made._getvalue()


def _record(code: Code, value: Value, to: Type) -> Any:
    items, given, wanted = code.items(value), names_of(value.type), names_of(to)
    if given and wanted and given != wanted:
        if origin_of(to) is not dict or set(given) != set(wanted):
            code.fail(f"it has the fields {given} where {wanted} belong")
            return code.blank(to)
        items = [items[given.index(name)] for name in wanted]
    return code.tuple(to, items)


def _sequence(code: Code, value: Value, to: Type) -> Any:
    from quickwood.compiling.sequences import collect

    of = value.type
    if is_tuple(of):
        if is_tuple(to):
            code.fail(f"it has {len(of)} items where {len(to)} belong")
            return code.blank(to)
        return Cells.listing(code, to.item, code.items(value))
    if not isinstance(of, Seq):
        return code.cast(code.call(collect, value), to).ir
    cells = Cells.of(code, value)
    if is_tuple(to):
        differs = code.builder.icmp_signed("!=", cells.length, WORD(len(to)))
        code.fail_if(differs, f"it has a sequence of another length where {len(to)} items belong")
        return code.tuple(to, [cells[ir.Constant(WORD, index)] for index in range(len(to))])
    if _shares(of, to):
        return value.ir
    made = Value(to, Cells.build(code, to.item, cells.length, cells.__getitem__))
    if not (of.table or to.table or of.kind is tuple or isinstance(of.item, Never)):
        cells.note = Cells.of(code, made).note = SPLIT
    return made.ir


def _shares(of: Type, to: Type) -> bool:
    """Whether one `Seq` can be read as the other."""
    integers = all(each.item == INT or isinstance(each.item, Narrow) for each in (of, to))
    return (of.item == to.item or integers) and (to.table or not (of.table or of.kind is tuple))


def retyped(code: Code, value: Value, to: Type, depth: int) -> Value:
    """A cast of lists that nothing else refers to, down to this depth."""
    if not (depth and isinstance(value.type, Seq)) or value.type == to or _shares(value.type, to):
        return code.cast(value, to)
    cells = Cells.of(code, value)

    def item(at: Any) -> Value:
        return retyped(code, cells[at], to.item, depth - 1)

    return Value(to, Cells.build(code, to.item, cells.length, item))
