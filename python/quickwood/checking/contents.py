"""Looks inside states, to name the place at which one changed or two differ.

What could be a cache is passed over: private attributes, flags, an attribute that is new or None,
and new keys of a dict that an object holds. A change there counts only if an answer changes too.
"""

import array
import dataclasses
import re
import reprlib
from collections import deque
from collections.abc import Collection
from functools import cache
from operator import is_
from types import MemberDescriptorType
from typing import Any

import numpy as np

from quickwood.states import ATOMS, CODE, PLAIN

_MOST_ITEMS = 4096  # of one container; only the length of a larger one is followed
_MOST_CELLS = 1 << 16  # of one array; a larger one is sampled
_CACHE_NAME = re.compile(r"^_|cache|memo(?!ry)")
_SEQUENCES = (tuple, list, deque)
_OTHERS = (*_SEQUENCES, dict, set, bytearray, array.array, np.ndarray)  # hold more than attributes


class Snapshot:
    """Shallow copies of the first `room` things in `root` that can change, apart from `shared`."""

    def __init__(
        self, root: object, name: str, shared: Collection[int] = (), *, room: int, private: bool
    ) -> None:
        self._private = private
        self._copies: list[tuple[object, str, bool, Any, Any]] = []
        queue, seen = deque([(root, name, False)]), {id(root), *shared}
        while queue and room > 0:
            value, place, held = queue.popleft()
            content = _content(value, private)
            if content is not None and not isinstance(value, tuple):
                self._copies.append((value, place, held, content, _references(value)))
            room -= 1
            if isinstance(content, dict) and not PLAIN.issuperset(map(type, content.values())):
                held = held or _is_object(value)
                for key, part in content.items():
                    if type(part) not in PLAIN and id(part) not in seen:
                        seen.add(id(part))
                        queue.append((part, _inside(place, value, key), held))

    def change(self) -> str | None:
        """The first place that is not as it was."""
        for value, place, held, before, references in self._copies:
            if references is not None and _is_same(_references(value), references):
                continue
            now = _content(value, self._private)
            if not (isinstance(before, dict) and isinstance(now, dict)):
                if now != before and not _may_grow(value, held):
                    return place
            elif now.keys() != before.keys() or not all(map(is_, now.values(), before.values())):
                lazy = _is_object(value) and not self._private
                for key in before if lazy or _may_grow(value, held) else before | now:
                    if lazy and _is_lazy(before[key], now.get(key)):
                        continue
                    if key not in before or key not in now or difference(before[key], now[key]):
                        return _inside(place, value, key)
        return None


def difference(first: object, second: object, room: int = 256) -> tuple[str, bool] | None:
    """A place at which two states differ, and whether it is reached through plain values only."""
    queue = deque([(first, second, "state", True, False)])
    while queue and (room := room - 1):
        one, other, place, plain, held = queue.popleft()
        if type(one) in (tuple, list) and type(other) is type(one) and _is_same(one, other):
            continue
        if isinstance(one, ATOMS) and isinstance(other, ATOMS):
            if one != other and (one == one or other == other):  # NaN is the same as NaN
                return place, plain
            continue
        mine, theirs = _content(one, False), _content(other, False)
        if not (isinstance(mine, dict) and isinstance(theirs, dict)):
            if mine != theirs:
                return place, plain
            continue
        is_object = _is_object(one)
        plain = plain and (dataclasses.is_dataclass(one) or not is_object)
        if mine.keys() != theirs.keys() and not (is_object or _may_grow(one, held)):
            return place, plain
        for key, part in mine.items():
            twin = theirs.get(key, part)
            if part is not twin and not (is_object and _is_lazy(part, twin)):
                queue.append((part, twin, _inside(place, one, key), plain, held or is_object))
    return None


def _is_same(items: Any, others: Any) -> bool:
    return items is not None and len(items) == len(others) and all(map(is_, items, others))


def _references(value: Any) -> list[Any] | None:
    """All that a value refers to, where that is quick to list. While they stay, it is unchanged."""
    if type(value) is not list and type(value) is not dict:
        if _slots(value.__class__) or isinstance(value, _OTHERS) or not hasattr(value, "__dict__"):
            return None
        value = vars(value)
    if len(value) > _MOST_ITEMS:
        return None
    return value[:] if type(value) is list else [*value, *value.values()]


def _is_lazy(one: object, other: object) -> bool:
    """Whether two values of an attribute could be a cache's, before and after it is filled."""
    return one is None or other is None or type(one) is bool


def _may_grow(value: object, held: bool) -> bool:
    return isinstance(value, dict) and (held or hasattr(value, "__missing__"))


def _content(value: Any, private: bool) -> Any:
    """A dict of the parts, or something to compare for a value without parts, or else None."""
    if isinstance(value, np.ndarray):
        cells = value if value.size <= _MOST_CELLS else value.flat[:: value.size // 4096 | 1]
        if value.dtype == object:
            return dict(enumerate(cells.flat))
        return value.shape, cells.tobytes()
    if isinstance(value, (*_SEQUENCES, dict, set, frozenset)):
        if len(value) > _MOST_ITEMS:
            return len(value)
        if isinstance(value, set | frozenset):
            return frozenset(item if isinstance(item, (*ATOMS, tuple)) else None for item in value)
        return dict(value.items() if isinstance(value, dict) else enumerate(value))
    if isinstance(value, bytearray | array.array):
        return bytes(value)
    if isinstance(value, ATOMS + CODE):
        return None
    slots = {name: getattr(value, name, None) for name in _slots(value.__class__)}
    attributes = slots | dict(getattr(value, "__dict__", {}))
    return {name: part for name, part in attributes.items() if private or not _is_cache(name)}


@cache
def _slots(kind: type) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    ]


@cache
def _is_cache(name: object) -> bool:
    return bool(_CACHE_NAME.search(str(name)))


def _is_object(value: object) -> bool:
    return not isinstance(value, (*_SEQUENCES, dict, np.ndarray))


def _inside(place: str, value: Any, key: Any) -> str:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return f"{place}.{value._fields[key]}"
    if isinstance(value, dict):
        return f"{place}[{reprlib.repr(key)}]"
    return f"{place}.{key}" if _is_object(value) else f"{place}[{key}]"
