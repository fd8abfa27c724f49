"""What the rewriting adds to a game's functions, so that they fail where Python would."""

from typing import Any

from quickwood.compiling.kinds import (
    INT,
    NEVER,
    WORD,
    Guess,
    Seq,
    Type,
    is_scalar,
    join,
    kind_of,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    cast_to,
    literal,
    routine,
)
from quickwood.compiling.sequences import length, stored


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


def widened(guess: Guess) -> Operation:
    """Gives a new list the type that the numbers put in it call for."""

    def with_room(of: Type, wanted: Type) -> Type:
        if kind_of(of) is list and isinstance(wanted, Seq):
            return Seq(with_room(of.item, wanted.item), table=of.table)
        return (is_scalar(of) and is_scalar(wanted) and join(of, wanted)) or of

    return literal(lambda of: cast_to(with_room(of, guess.type)))
