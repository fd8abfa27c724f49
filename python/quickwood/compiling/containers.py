"""The methods of lists, sets and dicts, and the built-in functions over them."""

import functools
from typing import Any

from quickwood.compiling.arithmetic import index
from quickwood.compiling.comparisons import (
    equal,
    find,
    ordered,
    subset,
    superset,
    within,
)
from quickwood.compiling.kinds import NONE, Seq, Type, is_tuple, kind_of
from quickwood.compiling.operations import Emitted, Operation, cast_to, routine
from quickwood.compiling.sequences import (
    append,
    collect,
    grown,
    item_at,
    iterable,
    keys,
    length,
    make_tuple,
    nothing,
    pairs,
    put_at,
    relabelled,
    shallow_copy,
    truncate,
    truth,
    values,
)
from quickwood.compiling.slicing import concatenated
from quickwood.compiling.storage import Cells

_less = ordered("lt")
_as_set, _as_dict, frozen = relabelled(set), relabelled(dict), relabelled(frozenset)
_drop_first = Operation(
    lambda _: Emitted(NONE, lambda code, items: Cells.of(code, items).drop_first())
)


@routine
def _found(at: Any) -> Any:
    if at < 0:
        raise LookupError
    return at


@routine
def extend(items: Any, more: Any) -> None:
    for item in collect(more):
        append(items, item)


@routine
def take(items: Any, at: Any) -> Any:
    """Removes the item at a position."""
    item, last = item_at(items, at), length(items) - 1
    if index(at) == 0:  # so that a queue takes constant time
        truncate(items, last + 1)
        _drop_first(items)
        return item
    for later in range(index(at) % (last + 1), last):
        put_at(items, later, item_at(items, later + 1))
    truncate(items, last)
    return item


@routine
def _insert(items: Any, given: Any, item: Any) -> None:
    count, at = length(items), index(given)
    at = max(at + count, 0) if at < 0 else min(at, count)
    append(items, item)
    for later in range(count, at, -1):
        put_at(items, later, item_at(items, later - 1))
    put_at(items, at, item)


@routine
def _remove(items: Any, item: Any) -> None:
    take(items, _found(find(items, item)))


@routine
def _count(items: Any, wanted: Any) -> Any:
    count = 0
    for item in iterable(items):
        count += truth(equal(item, wanted))
    return count


@routine
def backwards(items: Any) -> Any:
    made = collect(items)
    _reverse(made)
    return made


@routine
def _reverse(items: Any) -> None:
    for at in range(length(items) // 2):
        item = item_at(items, at)
        put_at(items, at, item_at(items, -1 - at))
        put_at(items, -1 - at, item)


@routine
def replace_slice(items: Any, part: Any, given: Any) -> None:
    new, old = collect(given), collect(items)
    start, stop, step = part.indices(length(items))
    if step == 1:
        truncate(items, start)
        extend(items, new)
        for at in range(max(start, stop), length(old)):
            append(items, item_at(old, at))
    elif len(range(start, stop, step)) == length(new):
        for at, item in enumerate(new):
            put_at(items, start + at * step, item)
    else:
        raise ValueError


@routine
def sort(items: Any, ranks: Any, reverse: Any) -> None:
    """A stable merge sort of `items` by their `ranks`."""
    count, given, width = length(items), collect(items), 1
    ranks, order, merged = collect(ranks), collect(range(count)), collect(range(count))
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for at in range(start, end):
                overtakes = left == middle
                if left < middle and right < end:
                    one = item_at(ranks, item_at(order, left))
                    other = item_at(ranks, item_at(order, right))
                    overtakes = truth(_less(one, other) if truth(reverse) else _less(other, one))
                put_at(merged, at, item_at(order, right if overtakes else left))
                left, right = left + (not overtakes), right + overtakes
        order, merged, width = merged, order, 2 * width
    for at in range(count):
        put_at(items, at, item_at(given, item_at(order, at)))


@routine
def in_order(items: Any, ranks: Any, reverse: Any) -> Any:
    made = collect(items)
    sort(made, ranks, reverse)
    return made


@functools.cache
def extreme(name: str) -> Operation:
    """The first of the items whose rank no other's is `name` (lt or gt) than."""
    beats = ordered(name)

    def pick(items: Any, ranks: Any) -> Any:
        best = 0
        for at in range(1, length(ranks)):
            if truth(beats(item_at(ranks, at), item_at(ranks, best))):
                best = at
        return item_at(items, best)

    return routine(pick)


@functools.cache
def better(name: str) -> Operation:
    beats = ordered(name)
    return routine(lambda first, second: second if truth(beats(second, first)) else first)


@routine
def _add(items: Any, item: Any) -> None:
    if not within(item, items):
        append(items, item)


@routine
def _discard(items: Any, item: Any) -> None:
    if within(item, items):
        _remove(items, item)


@routine
def include(items: Any, more: Any) -> None:
    for item in collect(more):
        _add(items, item)


@routine
def make_set(items: Any) -> Any:
    made = nothing()
    for item in iterable(items):
        if not within(item, _as_set(made)):
            made = grown(made, item)
    return _as_set(made)


@Operation
def _like(of: Type, _: Type) -> Any:
    """The second argument as a set of the first one's kind."""
    label = relabelled(of.kind)
    return lambda _, made: label(made)


_searchable = Operation(lambda of: cast_to(of) if kind_of(of) is set else make_set)


@routine
def _sifted(items: Any, others: Any, inside: Any) -> Any:
    made, others = nothing(), _searchable(others)
    for item in items:
        if within(item, others) == inside:
            made = grown(made, item)
    return _like(items, made)


@routine
def union(items: Any, others: Any) -> Any:
    return _like(items, make_set(concatenated(collect(items), collect(others))))


intersection = routine(lambda items, others: _sifted(items, others, True))
difference = routine(lambda items, others: _sifted(items, others, False))


@routine
def look_up(mapping: Any, key: Any) -> Any:
    _, value = item_at(pairs(mapping), _found(find(mapping, key)))
    return value


@routine
def enter(mapping: Any, key: Any, value: Any) -> None:
    at = find(mapping, key)
    if at < 0:
        append(mapping, make_tuple(key, value))
    else:
        put_at(mapping, at, make_tuple(key, value))


@routine
def forget(mapping: Any, key: Any) -> Any:
    _, value = take(mapping, _found(find(mapping, key)))
    return value


@routine
def _get(mapping: Any, key: Any, default: Any) -> Any:
    return look_up(mapping, key) if within(key, mapping) else default


@routine
def _set_default(mapping: Any, key: Any, default: Any) -> Any:
    if not within(key, mapping):
        enter(mapping, key, default)
    return look_up(mapping, key)


@Operation
def make_dict(of: Type) -> Any:
    if kind_of(of) is dict:
        return cast_to(of) if is_tuple(of) else shallow_copy

    def from_pairs(given: Any) -> Any:
        made = nothing()
        for key, value in iterable(given):
            at = find(_as_dict(made), key)
            made = grown(made, make_tuple(key, value))
            if at >= 0:
                put_at(made, at, take(made, -1))
        return _as_dict(made)

    return from_pairs


# By name and number of arguments. A deque is a list.
_SHARED = {
    ("copy", 0): Operation(lambda of: shallow_copy if isinstance(of, Seq) else cast_to(of)),
    ("clear", 0): routine(lambda items: truncate(items, 0)),
}
_LIST = {
    ("append", 1): append,
    ("appendleft", 1): routine(lambda items, item: _insert(items, 0, item)),
    ("count", 1): _count,
    ("extend", 1): extend,
    ("index", 1): routine(lambda items, item: _found(find(items, item))),
    ("insert", 2): _insert,
    ("pop", 0): routine(lambda items: take(items, -1)),
    ("pop", 1): take,
    ("popleft", 0): routine(lambda items: take(items, 0)),
    ("remove", 1): _remove,
    ("reverse", 0): _reverse,
}
_SET = {
    ("add", 1): _add,
    ("difference", 1): difference,
    ("discard", 1): _discard,
    ("intersection", 1): intersection,
    ("isdisjoint", 1): routine(lambda items, others: length(intersection(items, others)) == 0),
    ("issubset", 1): subset,
    ("issuperset", 1): superset,
    ("pop", 0): _LIST["pop", 0],
    ("remove", 1): _remove,
    ("union", 1): union,
    ("update", 1): include,
}
_DICT = {
    ("get", 1): routine(lambda mapping, key: _get(mapping, key, None)),
    ("get", 2): _get,
    ("items", 0): pairs,
    ("keys", 0): keys,
    ("pop", 1): forget,
    ("setdefault", 2): _set_default,
    ("values", 0): values,
}


def method_of(of: Type, name: str, count: int) -> Operation | None:
    kind = kind_of(of)
    return (_SHARED | (_SET if kind is set else _DICT if kind is dict else _LIST)).get(
        (name, count)
    )
