"""Tells a Python game's states apart, and measures them."""

import copy
import dataclasses
import enum
import gc
import reprlib
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from itertools import repeat
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from quickwood.arguments import integer
from quickwood.errors import GameError

ATOMS = (type(None), bool, int, float, complex, str, bytes, range, enum.Enum, np.number, np.bool_)
CODE = (type, ModuleType, FunctionType, BuiltinFunctionType)
PLAIN = frozenset({type(None), bool, int, float, str, bytes})
_ALLOCATOR_BYTES = 16  # what an allocation takes beyond its object, on average
_MAX_DEPTH = 100
_SAMPLES = 8
_STATES_PER_OBJECT = 16  # for each object that a measurement walks, this many states go unmeasured


class _OpaqueError(Exception):
    """A state holds something other than plain values and arrays."""


class States:
    """The core's questions about one game's states."""

    def __init__(self, game: object) -> None:
        self._state_key: Callable[[Any], Hashable] | None = getattr(game, "state_key", None)
        self._copy_state: Callable[[Any], object] | None = getattr(game, "copy_state", None)
        self._state_bytes: Callable[[Any], int] | None = getattr(game, "state_bytes", None)
        self._game = game
        self._sizes: deque[int] = deque(maxlen=_SAMPLES)

    def key(self, state: object) -> Hashable:
        """An identity that later changes to `state` leave alone, or None if it has none."""
        if self._state_key is not None:
            return (self._state_key(state),)
        return content_key(state)

    def keep(self, state: object) -> tuple[object, Hashable]:
        """A state for a tree that outlives the call, and its key.

        The caller may go on to change its own state in place, which must not reach the tree.
        """
        key = self.key(state)
        if key is None:
            return state, key
        if self._state_key is not None and (complaint := unfit_key(key[0])):  # type: ignore[index]
            raise GameError(f"state_key() {complaint}")
        if self._copy_state is not None:
            return self._copy_state(state), key
        if self._state_key is not None and content_key(state) is None:
            return state, key
        try:
            return copy.deepcopy(state), key
        except RecursionError:
            return state, key

    def measure(self, state: object, parent: object, count: int) -> tuple[int, int]:
        """The bytes to charge for each state from now on, and how many go by until the next call.

        `state` is the `count`th. What it shares with `parent` or with the game is not charged.
        """
        seen = {id(self._game), *map(id, gc.get_referents(getattr(self._game, "__dict__", None)))}
        shared = list(_reachable(parent, seen))
        parts = list(_reachable(state, seen))
        size = sum(sys.getsizeof(part, 0) + _ALLOCATOR_BYTES for part in parts)
        if self._state_bytes is not None:
            size += integer("state_bytes()", self._state_bytes(state), 0, 2**60)
        self._sizes.append(size)
        if state is parent:  # a root, which tells nothing of the states to come
            return max(self._sizes), 1 if len(self._sizes) < _SAMPLES else count // 4
        wait = _STATES_PER_OBJECT * max(16, len(shared) + len(parts))
        return max(self._sizes), min(count // 2, wait)


def content_key(state: object) -> Hashable:
    """A hashable copy of a state that is made of plain values and arrays, or else None."""
    try:
        return (_frozen(state),)
    except (_OpaqueError, RecursionError):
        return None


def unfit_key(key: object) -> str | None:
    """What is wrong with a result of `state_key`. One that can change would match a wrong tree."""
    try:
        hash(key)
    except TypeError:
        return f"gave {reprlib.repr(key)}; it must be hashable, like a tuple or bytes"
    return None


def _frozen(value: Any, depth: int = 0) -> object:
    """A hashable copy. Deep nesting counts as opaque, since it could exhaust a thread's stack."""
    kind = type(value)
    if isinstance(value, ATOMS):
        return kind, value
    if isinstance(value, np.ndarray) and kind is np.ndarray and not value.dtype.hasobject:
        return kind, value.dtype, value.shape, value.tobytes()
    if depth > _MAX_DEPTH:
        raise _OpaqueError
    if kind in (tuple, list) and PLAIN.issuperset(kinds := tuple(map(type, value))):
        return (kind, kinds), tuple(value)
    below = repeat(depth + 1)
    if dataclasses.is_dataclass(kind):
        fields = {
            field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)
        }
        return kind, _frozen(fields | getattr(value, "__dict__", {}), depth + 1)
    if getattr(value, "__dict__", None):
        raise _OpaqueError
    if isinstance(value, tuple | list | bytearray):
        return kind, *map(_frozen, value, below)
    if isinstance(value, set | frozenset):
        return kind, frozenset(map(_frozen, value, below))
    if isinstance(value, dict):
        return kind, *map(_frozen, value.items(), below)
    raise _OpaqueError


def _reachable(root: object, seen: set[int]) -> Iterator[object]:
    """The data that `root` leads to, apart from what is in `seen`. It adds them to `seen`."""
    stack = [root]
    while stack:
        part = stack.pop()
        if id(part) in seen or isinstance(part, CODE):
            continue
        seen.add(id(part))
        yield part
        stack += gc.get_referents(part)
        if isinstance(part, np.ndarray):
            stack.append(part.base)
            if part.dtype == object:
                stack += part.flat
        elif hasattr(type(part), "untyped_storage"):  # a torch tensor, whose storage has the size
            stack.append(part.untyped_storage())  # type: ignore[attr-defined]
