"""Values that nobody should pass, and what counts as a clear refusal of one."""

import dis
import itertools
import os
import reprlib
import traceback
import warnings
from fractions import Fraction

import numpy as np
import pytest

import quickwood as qw

# Multiplies the number of random cases.
EFFORT = int(os.environ.get("QUICKWOOD_FUZZ", "1"))
_NOT_OURS = ("incompatible", "Unable to cast", "std::", "Exceeds the limit", "truth value")


class OwnError(Exception):
    """What a user's own code raises."""


def odd_values():
    """Made afresh, since some are used up."""
    return [
        *(None, True, 0, -1, 1, 2**15, 2**31, 2**32, 2**63, 2**64, -(2**63) - 1, 10**5000),
        *(0.5, 1e-320, 1e39, 1e308, -1e308, np.inf, -np.inf, np.nan, 1j, Fraction(10**400)),
        *("", "1", "01", "é\0", "\udc80", b"\1\0", object(), int, ...),
        *([], [None], [[0]], [0, 0], [0, 1], (1, -1), {1, -1}, ["1", "-1"], [np.nan] * 2),
        *([1e308, -1e308], [-1e308, 1e308], [10**400] * 2, [2**32], [-1], [[0, 1], [2]]),
        *([(0, 0.5), (0, 0.5)], [(0, np.inf)], [(2**32 - 1, 1)], [(0, 1e-300), (1, 1)]),
        *({}, {0: 1, 1: -1}, {"": 0}, {"\udc80": 0}, {"a": {}}, {"a": np.zeros(0)}),
        *(iter([0]), range(10**12), itertools.repeat(0, 10**12)),
        *(np.uint64(2**64 - 1), np.float16(1), np.array(1), np.zeros(0), np.zeros((0, 2))),
        *(np.array([1, 0], ">i4"), np.arange(4)[::-2], np.zeros((2, 2)), np.array(["a", "b"])),
        *(np.array([None, 0]), np.zeros(2, "M8[s]"), np.zeros(2, "i4,i4"), np.zeros(2, complex)),
        *(np.ma.masked_all(2), np.zeros(2, np.longdouble), np.broadcast_to(0, 10**12)),
    ]


def attempt(call, *arguments, **keywords):
    """The result, or None after a refusal that quickwood worded. Any other error fails the test."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return call(*arguments, **keywords)
    except Exception as error:
        if _is_clear(error):
            return None
        where = traceback.extract_tb(error.__traceback__)[-1]
        problem = f"{type(error).__name__}: {str(error)[:200]} in {where.name}"
    pytest.fail(f"{problem}, for {_shown(arguments)} and {_shown(keywords)}", pytrace=False)


def _is_clear(error):
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    if isinstance(error, qw.RunError):  # it may quote a parser, after the name of the file
        return True
    if not str(error) or any(words in str(error) for words in _NOT_OURS):
        return False
    if isinstance(error, qw.GameError | qw.EvaluatorError):
        return True
    frame = last.tb_frame
    if not frame.f_globals["__name__"].startswith("quickwood"):
        return False
    if dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS":
        return True
    line = traceback.extract_tb(last)[0].line
    return type(error) in (ValueError, MemoryError) and ("_core." in line or "engine." in line)


def _shown(value):
    try:
        return reprlib.repr(value)
    except ValueError:
        return "a huge integer"


def mangled(text, random, pieces):
    """`text` after a few cuts, repeats and insertions of `pieces`."""
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(text))
        end = min(len(text), start + random.choice([0, 0, 1, 2, 8, len(text)]))
        middle = random.choice([text[:0], 2 * text[start:end], *random.choices(pieces, k=3)])
        text = text[:start] + middle + text[end:]
    return text
