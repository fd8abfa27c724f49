"""What the rewriting adds to a game's functions, so that they stop where Python would differ."""

import functools
from typing import Any

from numba.core import cgutils

from quickwood.compiling.comparisons import equal
from quickwood.compiling.conversions import retyped
from quickwood.compiling.kinds import (
    BOOL,
    INT,
    NEVER,
    WORD,
    Guess,
    Seq,
    Type,
    is_array,
    is_scalar,
    is_sequence,
    is_tuple,
    join,
    kind_of,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    cast_to,
    doubt,
    literal,
    routine,
)
from quickwood.compiling.sequences import item_at, length, stored, truth
from quickwood.compiling.storage import Cells


def _counter(most: int, reason: str) -> Operation:
    def emit(code: Code, count: Value) -> Any:
        code.fail_if(code.builder.icmp_signed(">=", count.ir, WORD(most)), reason)
        return code.builder.add(count.ir, WORD(1))

    return Operation(lambda _: Emitted(INT, emit))


deeper = _counter(1000, "calls nest more than 1,000 deep")
# Compiled code cannot be interrupted, but the plain class, which then takes the same step, can.
turning = _counter(10**9, "a loop does not end")
raising = Operation(lambda: Emitted(NEVER, lambda code: code.fail("it raises an exception")))


@literal
def assigned(of: Type, _: Type) -> Any:
    def emit(code: Code, value: Value, flag: Value) -> Any:
        code.fail_if(code.builder.not_(flag.ir), "a variable has no value yet")
        return value.ir

    return Emitted(of, emit)


@routine
def at_least(items: Any, count: Any) -> Any:
    if length(items) < count:
        raise ValueError
    return items


def noting(guess: Guess, depth: int) -> Operation:
    """Passes on a number that is put `depth` lists deep in a variable, and tells the guess."""

    def choose(item: Type) -> Emitted:
        if is_scalar(item):
            holder = stored(item)
            for _ in range(depth):
                holder = Seq(holder)
            guess.admit(holder)
        return cast_to(item)

    return literal(choose)


def widened(guess: Guess, fresh: bool) -> Operation:
    """Gives a list the type that the numbers put in it call for."""

    def with_room(of: Type, wanted: Type) -> Type:
        if kind_of(of) is list and isinstance(wanted, Seq):
            return Seq(with_room(of.item, wanted.item), table=of.table)
        return (is_scalar(of) and is_scalar(wanted) and join(of, wanted)) or of

    def choose(of: Type) -> Emitted:
        to = with_room(of, guess.type)
        if not fresh:
            return cast_to(to)
        return Emitted(to, lambda code, value: code.call(private, retyped(code, value, to, -1)).ir)

    return literal(choose)


@literal
def private(of: Type) -> Any:
    """Passes on a value that nothing else refers to, so that it has no twin of another type."""

    def emit(code: Code, value: Value) -> Any:
        if kind_of(of) is list and not of.table:
            Cells.of(code, value).note = WORD(0)
        return value.ir

    return Emitted(of, emit)


@literal
def last(*given: Type) -> Any:
    """Its other arguments are there to be worked out first."""
    return Emitted(given[-1], lambda _, *values: values[-1].ir)


@literal
def by_value(of: Type) -> Any:
    """Passes on a value whose field is about to be set, and which may be shared."""

    def emit(code: Code, value: Value) -> Any:
        if not isinstance(of, Seq):
            code.doubt_if(cgutils.true_bit, "another name may refer to this value: change a copy")
        return value.ir

    return Emitted(of, emit)


kept_iterator = doubt("this iterator may be read twice, or after its source changes: use a list")
overtaken = doubt("this loop changes what its generator reads: go over a list, or a plain loop")
_both_true = doubt("NumPy's True + True is True, and Python's is 2: pass one through int()")


@functools.cache
def adding(add: Operation) -> Operation:
    """Addition in a game whose booleans may be NumPy's."""

    def truths(first: Any, second: Any) -> Any:
        _both_true(first and second)
        return add(first, second)

    return literal(lambda *pair: truths if pair == (BOOL, BOOL) else add)


@literal
def differs(*pair: Type) -> Any:
    """Whether a value is no longer as its deep copy is."""

    def records(code: Code, first: Value, second: Value) -> Any:
        flags = map(functools.partial(code.call, differs), code.items(first), code.items(second))
        return functools.reduce(code.builder.or_, (flag.ir for flag in flags), code.blank(BOOL))

    def arrays(first: Any, second: Any) -> Any:
        return first.shape != second.shape or (first != second).any()

    def sequences(first: Any, second: Any) -> Any:
        found = length(first) != length(second)
        for at in range(0 if found else length(first)):
            found |= differs(item_at(first, at), item_at(second, at))
        return found

    if all(map(is_tuple, pair)) and len(pair[0]) == len(pair[1]):
        return Emitted(BOOL, records)
    if all(map(is_array, pair)):
        return arrays
    return sequences if all(map(is_sequence, pair)) else lambda a, b: not truth(equal(a, b))
