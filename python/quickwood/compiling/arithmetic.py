"""Python's arithmetic on machine numbers: an integer that does not fit fails, and never wraps."""

import functools
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from quickwood.compiling.conversions import OVERFLOW, resized, to_float
from quickwood.compiling.kinds import (
    ATOM,
    BOOL,
    FLOAT,
    INT,
    NONE,
    WIDE,
    WORD,
    Narrow,
    Type,
    is_array,
    is_float,
    is_integral,
    is_scalar,
    is_small,
    promoted,
    small_dtypes,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    cast_to,
    converting,
    doubt,
    routine,
)
from quickwood.compiling.pipeline import native

_CHECKED = {"add": "sadd", "sub": "ssub", "mul": "smul"}
_BITWISE = ("and_", "or_", "xor")
_GROWING = ("mul", "lshift", "pow")
RING = (*_CHECKED, *_BITWISE, "lshift")  # an operand's high bits never reach the low ones
SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


@functools.cache
def arithmetic(name: str, *, wide: bool = False, masked: bool = False) -> Operation:
    """`operator.<name>` for numbers and arrays.

    Where `wide`, what can grow fast has 128 bits. Where `masked`, only the low 64 bits matter.
    """

    def choose(left: Type, right: Type) -> Any:
        pair = (left, right)
        if any(map(is_array, pair)):
            return _elementwise(name, left, right)
        if not all(map(is_scalar, pair)):
            return None
        if name == "truediv" or any(map(is_float, pair)):
            return _floating(name, left, right)
        if pair == (BOOL, BOOL) and name in _BITWISE:
            return Emitted(BOOL, lambda code, a, b: getattr(code.builder, name)(a.ir, b.ir))
        if types.uint64 in pair or (left == right and not getattr(left, "signed", True)):
            return _unsigned(name, types.uint64 if left != right else left)
        if masked:
            return Emitted(INT, functools.partial(_wrapping, name))
        if dtypes := _wrapping_dtypes(left, right):
            return _narrow(arithmetic(name, wide=wide), dtypes, pair)
        of = WIDE if WIDE in pair or (wide and name in _GROWING) else INT
        if name == "pow":
            return converting(_power, of, INT)
        result = INT if name == "mod" and right != WIDE else of

        def emit(code: Code, a: Value, b: Value) -> Any:
            made = _checked(code, name, code.cast(a, of).ir, code.cast(b, of).ir)
            return resized(code, Value(of, made), ir.IntType(result.bitwidth))

        return Emitted(result, emit)

    return Operation(choose)


def _wrapping_dtypes(left: Type, right: Type) -> set[Type]:
    """The small dtypes in which NumPy may work out a result."""
    dtypes = {promoted(one, other) for one in small_dtypes(left) for other in small_dtypes(right)}
    for one, other in ((left, right), (right, left)):
        if not is_small(other):  # it may be Python's, which takes the dtype of the other
            dtypes.update(small_dtypes(one))
    return set(filter(is_small, dtypes))


def _narrow(operation: Operation, dtypes: set[Type], pair: tuple[Type, ...]) -> Emitted:
    """A result that fits each of the dtypes is the same whichever NumPy takes."""
    exact = converting(operation, *(INT if small_dtypes(of) else of for of in pair))

    def emit(code: Code, *values: Value) -> Any:
        made = Value(exact.result, exact.emit(code, *values))
        for dtype in sorted(dtypes, key=str):
            code.cast(made, dtype)
        return resized(code, made, WORD)

    return Emitted(Narrow(dtypes), emit)


def _checked(code: Code, name: str, a: Any, b: Any) -> Any:
    builder, form = code.builder, a.type
    if name in _BITWISE:
        return getattr(builder, name)(a, b)
    if name in _CHECKED:
        made = getattr(builder, f"{_CHECKED[name]}_with_overflow")(a, b)
        code.fail_if(builder.extract_value(made, 1), OVERFLOW)
        return builder.extract_value(made, 0)
    if name in ("floordiv", "mod"):
        return _divided(code, a, b)[name == "mod"]
    code.fail_if(builder.icmp_signed("<", b, form(0)))
    most = form(form.width - 1)
    shift = builder.select(builder.icmp_signed(">", b, most), most, b)
    if name == "rshift":
        return builder.ashr(a, shift)
    made = builder.shl(a, shift)
    lost = builder.icmp_signed("!=", builder.ashr(made, shift), a)
    beyond = builder.and_(builder.icmp_signed(">", b, most), cgutils.is_not_null(builder, a))
    code.fail_if(builder.or_(lost, beyond), OVERFLOW)
    return made


def _divided(code: Code, a: Any, b: Any) -> tuple[Any, Any]:
    """The quotient, rounded down, and the remainder."""
    builder, form = code.builder, a.type
    code.fail_if(cgutils.is_null(builder, b), "it divides by zero")
    least = builder.icmp_signed("==", a, form(-(2 ** (form.width - 1))))
    code.fail_if(builder.and_(least, builder.icmp_signed("==", b, form(-1))), OVERFLOW)
    if form == WORD:
        quotient = builder.sdiv(a, b)
    else:  # LLVM would call a function of the C compiler's, which it may not find
        pair = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, [a, b]))
        pair.align = 16
        code.runtime("quickwood_divide", ir.VoidType(), pair)
        quotient = builder.extract_value(builder.load(pair), 0)
    rest = builder.sub(a, builder.mul(quotient, b))
    opposed = builder.icmp_signed("<", builder.xor(rest, b), form(0))
    adjust = builder.and_(cgutils.is_not_null(builder, rest), opposed)
    return (
        builder.sub(quotient, builder.zext(adjust, form)),
        builder.select(adjust, builder.add(rest, b), rest),
    )


def _wrapping(name: str, code: Code, left: Value, right: Value) -> Any:
    builder = code.builder
    a, b = (resized(code, code.cast(value, WIDE), WORD) for value in (left, right))
    if name != "lshift":
        return getattr(builder, name)(a, b)
    b = code.cast(right, INT).ir
    code.fail_if(builder.icmp_signed("<", b, WORD(0)))
    return builder.select(builder.icmp_signed("<", b, WORD(64)), builder.shl(a, b), WORD(0))


def _unsigned(name: str, of: Type) -> Emitted:
    """NumPy's unsigned integers do wrap."""
    result, stock = native(getattr(operator, name), types.uint64, types.uint64)

    def emit(code: Code, *values: Value) -> Any:
        a, b = (code.cast(value, types.uint64) for value in values)
        made = stock(code, a, b)
        if name.endswith("shift"):
            within = code.builder.icmp_unsigned("<", b.ir, WORD(64))
            made = code.builder.select(within, made, WORD(0))
        return resized(code, Value(result, made), ir.IntType(of.bitwidth))

    return Emitted(of, emit)


def _floating(name: str, *pair: Type) -> Emitted:
    of = types.float32 if types.float32 in pair else FLOAT  # Python's numbers give way to NumPy's
    result, stock = native(getattr(operator, name), of, of)
    return Emitted(
        result,
        lambda code, *values: stock(code, *(Value(of, to_float(code, v, of)) for v in values)),
    )


def _elementwise(name: str, *pair: Type) -> Emitted | None:
    """As in NumPy, a number takes the array's dtype where that is of its kind."""
    dtype = next(filter(is_array, pair)).dtype

    def operand(of: Type) -> Type:
        if is_array(of) or of == BOOL:
            return of
        if is_float(dtype) or (is_integral(of) and dtype == types.uint64 and name not in SIGNS):
            return dtype
        return of if is_float(of) else INT

    if not all(is_array(of) or is_scalar(of) for of in pair):
        return None
    to = list(map(operand, pair))
    result, stock = native(getattr(operator, name), *to)
    narrows = is_small(dtype) and INT in to and isinstance(result.dtype, types.Integer)
    kept = result.copy(dtype=dtype, layout="C") if narrows else result

    def emit(code: Code, *values: Value) -> Any:
        return code.cast(Value(result, stock(code, *map(code.cast, values, to))), kept).ir

    return Emitted(kept, emit)


@functools.cache
def comparison(name: str) -> Operation:
    """`operator.<name>` for numbers, atoms and arrays."""

    def choose(*pair: Type) -> Any:
        if any(map(is_array, pair)):
            return _elementwise(name, *pair)
        if not all(map(is_scalar, pair)):
            return None
        atoms = name in ("eq", "ne") and (ATOM in pair or NONE in pair)

        def emit(code: Code, *values: Value) -> Any:
            if atoms:
                a, b = (code.cast(v, ATOM if v.type == NONE else v.type) for v in values)
                values = tuple(Value(INT, v.ir) if v.type == ATOM else v for v in (a, b))
            if any(map(is_float, pair)):
                of = types.float32 if types.float32 in pair else FLOAT
                compare = code.builder.fcmp_unordered if name == "ne" else code.builder.fcmp_ordered
                return compare(SIGNS[name], *(to_float(code, value, of) for value in values))
            of = WIDE if WIDE in pair or types.uint64 in pair else INT
            return code.builder.icmp_signed(SIGNS[name], *(code.cast(v, of).ir for v in values))

        return Emitted(BOOL, emit)

    return Operation(choose)


add, subtract, multiply = arithmetic("add"), arithmetic("sub"), arithmetic("mul")
_less, _flipped = comparison("lt"), arithmetic("xor")
_quotient, _remainder = arithmetic("floordiv"), arithmetic("mod")


@routine
def _power(base: Any, exponent: Any) -> Any:
    if exponent < 0:
        raise ValueError
    result = 1
    while exponent:
        if exponent & 1:
            result = multiply(result, base)
        exponent >>= 1
        if exponent:
            base = multiply(base, base)
    return result


@Operation
def index(of: Type) -> Any:
    return cast_to(INT) if is_integral(of) else None


@Operation
def negative(of: Type) -> Any:
    if is_array(of) or is_float(of):
        return native(operator.neg, of)
    return lambda number: subtract(0, number)


@Operation
def inverted(of: Type) -> Any:
    if is_array(of):
        return native(operator.invert, of)
    if of == BOOL or not getattr(of, "signed", True):
        return Emitted(of, lambda code, value: code.builder.not_(value.ir))
    return lambda number: _flipped(number, -1)


@Operation
def absolute(of: Type) -> Any:
    if is_array(of) or is_float(of):
        return native(abs, of)
    return lambda number: negative(number) if _less(number, 0) else add(number, 0)


@Operation
def integer(of: Type) -> Any:
    if is_float(of):

        def emit(code: Code, value: Value) -> Any:
            function = code.builder.module.declare_intrinsic("llvm.trunc", [value.ir.type], form)
            return code.cast(Value(of, code.builder.call(function, [value.ir])), INT).ir

        real = ir.DoubleType() if of == FLOAT else ir.FloatType()
        form = ir.FunctionType(real, [real])
        return Emitted(INT, emit)
    return cast_to(WIDE if of in (WIDE, types.uint64) else INT) if is_scalar(of) else None


@Operation
def real(of: Type) -> Any:
    return Emitted(FLOAT, to_float) if is_scalar(of) else None


@functools.cache
def whole(rounding: Any) -> Operation:
    """The integer that this function of NumPy rounds a number to."""
    return Operation(lambda of: (lambda real: integer(rounding(real))) if is_float(of) else integer)


_halfway = doubt("the number lies halfway between two roundings")


@Operation
def rounded(of: Type, *digits: Type) -> Any:
    def to_digits(number: Any, given: Any) -> Any:
        # Python goes by the exact value, and NumPy and Numba by this product.
        _halfway(abs(number * 10.0 ** index(given)) % 1 == 0.5)
        return round(number, index(given))

    return (to_digits if is_float(of) else None) if digits else whole(np.rint)


@routine
def divided(a: Any, b: Any) -> Any:
    return _quotient(a, b), _remainder(a, b)


def _counting(name: str) -> Operation:
    def emit(code: Code, value: Value) -> Any:
        builder, number = code.builder, code.call(absolute, value)
        bits = code.cast(number, WIDE if number.type in (WIDE, types.uint64) else INT).ir
        if name == "ones":
            return builder.trunc(builder.ctpop(bits), WORD)
        zeros = builder.ctlz(bits, cgutils.false_bit)
        return builder.sub(WORD(bits.type.width), builder.trunc(zeros, WORD))

    return Operation(lambda of: Emitted(INT, emit) if is_integral(of) else None)


bit_count, bit_length = _counting("ones"), _counting("length")
