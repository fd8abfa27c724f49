"""Numba's own forms of the functions of NumPy and math, with a check where the two may differ."""

import functools
import math
from typing import Any

import numpy as np
from numba import types

from quickwood.compiling import arrays
from quickwood.compiling.kinds import BOOL, INT, Type, is_array, is_float, is_small, promoted
from quickwood.compiling.operations import Code, Emitted, Operation, Value, doubt, refusal, routine

_REDUCTIONS = ("all", "any", "max", "min", "count_nonzero")
_POSITIONS = np.dtype(np.int64)
_tie = doubt("NumPy's own sort decides the order of equal items")
_infinite = doubt("the result is not finite")


@functools.cache
def stock(function: Any, count: int, keywords: tuple[str, ...]) -> Operation:
    """A function, or the array method of this name. The last arguments go by `keywords`."""
    name = getattr(function, "__name__", function)
    if name in _REDUCTIONS and count == 2 and keywords in ((), ("axis",)):
        return arrays.along(name)
    if name in ("partition", "argpartition"):
        return Operation(_unordered)
    if name == "argsort" and count == 1:
        return _argsort
    if function is np.flatnonzero:
        return _flat_nonzero
    names = [f"a{position}" for position in range(count)]
    passed = [f"plain({each})" for each in names]
    for position, keyword in enumerate(keywords, count - len(keywords)):
        passed[position] = f"{keyword}={passed[position]}"
    if name == "reshape":
        passed[0] = f"contiguous({passed[0]})"
    callee = f"{passed.pop(0)}.{name}" if isinstance(function, str) else "function"
    made = f"{callee}({', '.join(passed)})"
    if getattr(math, name, None) is function:
        made = f"finite({made})"
    scope = {"function": function, "plain": arrays.plain, "contiguous": arrays.contiguous}
    scope |= {"finite": _finite, "__name__": __name__}
    operation = routine(eval(f"lambda {', '.join(names)}: {made}", scope))
    keeps_dtype = isinstance(function, np.ufunc) or (function is np.where and count == 3)
    return Operation(functools.partial(_narrowed, operation)) if keeps_dtype else operation


def _unordered(*_: Type) -> None:
    raise refusal("the order within a partition is NumPy's own: use np.sort() or sorted()")


@routine
def _argsort(given: Any) -> Any:
    keys = arrays.as_array(given)
    order = keys.argsort()
    for at in range(1, len(order)):
        _tie(keys[order[at - 1]] == keys[order[at]])
    return order


@routine
def _flat_nonzero(given: Any) -> Any:
    """One pass and no branch, since legal actions are often made so."""
    cells, count = arrays.as_array(given), 0
    found = arrays.allocate(cells.size + 1, _POSITIONS)
    for at, cell in enumerate(cells.flat):
        found[count] = at
        count += cell != 0
    return found[:count]


@Operation
def _finite(of: Type) -> Any:
    """Python raises an error where C gives such a number."""

    def checked(number: Any) -> Any:
        _infinite(not math.isfinite(number))
        return number

    return checked if is_float(of) else lambda value: value


def _narrowed(operation: Operation, *given: Type) -> Any:
    """NumPy lets a Python integer take a small dtype, where Numba widens that."""
    dtypes = [of.dtype if is_array(of) else of for of in given if of != INT]
    dtypes = [dtype for dtype in dtypes if dtype != BOOL]
    result = operation.result(*given)
    wide = getattr(result, "dtype", result) in (INT, types.uint64)
    if not (wide and dtypes and all(map(is_small, dtypes))):
        return operation
    dtype = promoted(*dtypes)
    to = result.copy(dtype=dtype, layout="C") if is_array(result) else dtype

    def emit(code: Code, *values: Value) -> Any:
        return code.cast(code.call(operation, *values), to).ir

    return Emitted(to, emit)
