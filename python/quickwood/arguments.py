"""Checks of the numbers that users pass. Each returns the plain Python value."""

import math
import numbers
import re
import reprlib

import numpy as np

_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("b", 1000), ("ib", 1024), ("", 1024))
}
_MAX_SIZE = 1 << 60
# Python's own types come first, since a check against an abstract class is slow.
_SWITCHES, _INTEGERS, _REALS = (bool, np.bool_), (int, numbers.Integral), (float, int, numbers.Real)


class _Short(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        """Python refuses to write out the longest integers."""
        bits = x.bit_length()
        return repr(x) if bits < 128 else f"an integer of {bits:,} bits"


_SHORT = _Short()
_SHORT.maxstring = _SHORT.maxother = 120


def shown(value: object) -> str:
    """For messages: the value's repr, cut short."""
    return _SHORT.repr(value)


def switch(name: str, value: object) -> bool:
    if not isinstance(value, _SWITCHES):
        raise TypeError(f"{name} must be True or False, got {shown(value)}")
    return bool(value)


def integer(name: str, value: object, least: int, most: int = 2**32 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, _INTEGERS):
        raise TypeError(f"{name} must be an integer, got {shown(value)}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most:,}, got {shown(value)}")
    return int(value)


def real(name: str, value: object, least: float = 0, most: float = math.inf) -> float:
    """A finite number within the limits."""
    if isinstance(value, bool) or not isinstance(value, _REALS):
        raise TypeError(f"{name} must be a number, got {shown(value)}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not (least <= number <= most and math.isfinite(number)):
        limits = (
            f"from {least:g} to {most:g}" if most < math.inf else f"finite and at least {least:g}"
        )
        raise ValueError(f"{name} must be {limits}, got {shown(value)}")
    return number


def size(name: str, value: int | float | str) -> int:
    """Bytes, from a number or from text such as "64MiB" or "1.5 GB"."""
    if not isinstance(value, str):
        return int(real(name, value, most=_MAX_SIZE))
    match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)", value.strip().lower())
    if not match or match[2] not in _UNITS:
        raise ValueError(
            f'{name} must be bytes or a size such as "64MiB" or "2GB", got {shown(value)}'
        )
    return size(name, float(match[1]) * _UNITS[match[2]])
