"""New lists and tuples from others: slices, sums and repeats."""

from typing import Any

from quickwood.compiling.arithmetic import index
from quickwood.compiling.kinds import (
    WORD,
    Seq,
    Type,
    is_tuple,
    join,
    record,
)
from quickwood.compiling.operations import (
    Code,
    Emitted,
    Operation,
    Value,
    converting,
    routine,
)
from quickwood.compiling.sequences import (
    collect,
    common_item,
    grown,
    iterable,
    length,
    nothing,
    relabelled,
)
from quickwood.compiling.storage import Cells

_as_tuple = relabelled(tuple)


@Operation
def _like(of: Type, _: Type) -> Any:
    """A list that was made from the first argument, as a tuple if that is one."""
    if isinstance(of, Seq) and of.kind is list:
        return lambda _, made: made
    return lambda _, made: _as_tuple(made)


@Operation
def _strided(of: Type, *_: Type) -> Any:
    """A list of some items, at unchecked positions. It may borrow a tuple's."""
    item = (of if isinstance(of, Seq) else collect.result(of)).item

    def emit(code: Code, items: Value, start: Value, step: Value, count: Value) -> Any:
        source = items if isinstance(of, Seq) else code.call(collect, items)
        cells, builder = Cells.of(code, source), code.builder

        def read(at: Any) -> Value:
            return cells[builder.add(start.ir, builder.mul(at, step.ir))]

        def copied() -> Any:
            return Cells.build(code, item, count.ir, read)

        if source.type.kind is not tuple:
            return copied()
        borrowed = Cells.borrowing(code, item, count.ir, cells.start(start.ir))
        return code.select(builder.icmp_signed("!=", step.ir, WORD(1)), Seq(item), copied, borrowed)

    return Emitted(Seq(item), emit)


@routine
def sliced(items: Any, part: Any) -> Any:
    start, stop, step = part.indices(length(items))
    return _like(items, _strided(items, start, step, len(range(start, stop, step))))


@Operation
def concatenated(first: Type, second: Type) -> Any:
    if is_tuple(first) and is_tuple(second):
        of = record([*first, *second])
        return Emitted(of, lambda code, a, b: code.tuple(of, code.items(a) + code.items(b)))
    item = join(common_item(first), common_item(second))
    if item is None:
        return None
    if not all(isinstance(each, Seq) for each in (first, second)):
        kind = first.kind if isinstance(first, Seq) else tuple
        return converting(concatenated, Seq(item, kind, table=True), Seq(item, kind, table=True))

    def emit(code: Code, *parts: Value) -> Any:
        a, b = (Cells.of(code, part) for part in parts)
        made = Cells.make(code, item, code.builder.add(a.length, b.length))
        for cells, offset in ((a, WORD(0)), (b, a.length)):
            with code.count(cells.length) as at:
                made[code.builder.add(offset, at)] = cells[at]
        return made.pointer

    return Emitted(Seq(item, first.kind), emit)


@routine
def repeated(items: Any, times: Any) -> Any:
    made = nothing()
    for _ in range(index(times)):
        for item in iterable(items):
            made = grown(made, item)
    return _like(items, made)
