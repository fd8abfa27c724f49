"""Copies and compares what an environment holds.

`copy.deepcopy` will not do: it builds an `EzPickle` object anew, copies a generator with all its
future numbers, and spends most of its time on tables that never change.
"""

import copy
import enum
import weakref
from collections.abc import Collection, Hashable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from quickwood.games.gymnasium.luck import STAND_INS

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range}) | (
    frozenset(np.sctypeDict.values()) - {np.void, np.object_}
)
_CONSTANTS = (type, ModuleType, FunctionType, np.dtype, np.ufunc, enum.Enum, EnvSpec, Space)


class UncopyableError(Exception):
    """Its text is the reason."""


class TableWritten(BaseException):
    """A step tried to change a table that states share. It passes through the environment."""


def _refuse(*arguments: object, **keywords: object) -> Any:
    raise TableWritten


class SharedDict(dict[Any, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


class SharedList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = clear = pop = remove = _refuse
    append = extend = insert = reverse = sort = _refuse


# Objects of these types are never copied, and so need no look inside.
SHARED = ATOMS | {SharedDict, SharedList, FunctionType, *STAND_INS}


class Copier:
    """Copies values so that what they share stays shared.

    Args:
        copies: by id, the objects whose copy is settled.
        thawed: the ids of the shared containers and read-only arrays to copy as ordinary ones.
    """

    def __init__(self, copies: dict[int, Any], thawed: Collection[int] = ()) -> None:
        self.copies, self._thawed = copies, thawed
        self._originals: list[object] = []  # kept alive, so that their ids stay theirs

    def copy(self, value: Any) -> Any:
        kind = type(value)
        if kind in ATOMS:
            return value
        if id(value) in self.copies:
            return self.copies[id(value)]
        if kind is tuple and ATOMS.issuperset(map(type, value)):
            return value
        self._originals.append(value)
        made = self.copies[id(value)] = self.make(value, kind)
        return made

    def make(self, value: Any, kind: type) -> Any:
        if kind is np.ndarray:
            return self._array(value)
        if kind in SHARED and id(value) not in self._thawed:
            return value
        if kind is list or kind is SharedList:
            items = self.copies[id(value)] = []
            items += [item if type(item) in ATOMS else self.copy(item) for item in value]
            return items
        if kind is dict or kind is SharedDict:
            entries = self.copies[id(value)] = {}
            entries |= {self.copy(key): self.copy(item) for key, item in value.items()}
            return entries
        if kind is tuple:
            return tuple(map(self.copy, value))
        if kind is MethodType:
            owner = self.copy(value.__self__)
            if type(owner) in STAND_INS and owner is not value.__self__:
                return getattr(owner, value.__name__)  # the real method would bypass it
            return MethodType(value.__func__, owner)
        if isinstance(value, _CONSTANTS) or is_scenery(value):
            return value
        return self.rebuild(value)

    def rebuild(self, value: Any) -> Any:
        """As `pickle` would, with copies of the parts."""
        try:
            recipe = _recipe(value)
        except (TypeError, ValueError, RuntimeError, NotImplementedError):
            return _deep_copy(value)
        if isinstance(recipe, str):  # the name of a global
            return value
        build, arguments = recipe[:2]
        state, items, entries = (*recipe[2:], None, None, None)[:3]
        made = self.copies[id(value)] = build(*map(self.copy, arguments))
        if state is not None:
            _set_state(made, self.copy(state))
        for item in items or ():
            made.append(self.copy(item))
        for key, item in entries or ():
            made[self.copy(key)] = self.copy(item)
        return made

    def _array(self, array: Any) -> Any:
        owner = array.base
        if array.dtype.hasobject:
            return self.rebuild(array)
        if type(owner) is not np.ndarray or owner.dtype.hasobject or not owner.flags.forc:
            return array.copy("K") if self.may_change(array) else array
        copied = self.copy(owner)
        if copied is owner:
            return array
        offset = array.ctypes.data - owner.ctypes.data
        return np.ndarray(array.shape, array.dtype, copied, offset, array.strides)

    def may_change(self, array: Any) -> bool:
        return array.flags.writeable or id(array) in self._thawed


def origin_of(value: object) -> str:
    """The full name of its type. A native type may have no module."""
    return f"{getattr(type(value), '__module__', 'native')}.{type(value).__qualname__}"


def is_scenery(value: object) -> bool:
    """Whether it is one of pygame's means of drawing, which cannot be pickled."""
    return type(value).__name__ in ("Surface", "Clock", "Font") and "pygame" in origin_of(value)


def _recipe(value: Any) -> Any:
    if isinstance(value, EzPickle):
        return object.__new__, (type(value),), vars(value)
    return value.__reduce_ex__(4)


def _set_state(made: Any, state: Any) -> None:
    if hasattr(type(made), "__setstate__") and not isinstance(made, EzPickle):
        made.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(made).update(attributes)
    for name, part in slots.items():
        object.__setattr__(made, name, part)


def _deep_copy(value: Any) -> Any:
    """For what cannot be pickled, and may yet know how to copy itself."""
    if hasattr(type(value), "__deepcopy__") and not isinstance(value, weakref.ProxyTypes):
        made = copy.deepcopy(value)
        if made is not value:
            return made
    raise UncopyableError(f"holds a {origin_of(value)}, which cannot be copied")


def content(value: Any, known: dict[int, Hashable]) -> Hashable:
    """Equal for equal values. `known` has the content of some objects by id, and gains others."""
    kind = type(value)
    if kind in ATOMS:
        return value if value == value else "nan"
    if id(value) in known:
        return known[id(value)]
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.dtype.str, value.shape, value.tobytes()
    if kind is tuple:
        return tuple(content(item, known) for item in value)
    if kind in STAND_INS or isinstance(value, Space | EnvSpec) or is_scenery(value):
        return origin_of(value)
    if isinstance(value, _CONSTANTS):
        return getattr(value, "__code__", value)
    known[id(value)] = len(known)  # stands for it wherever it contains itself
    try:
        return content(_parts(value), known)
    finally:
        del known[id(value)]


def _parts(value: Any) -> Any:
    if type(value) in (list, SharedList):
        return "list", *value
    if type(value) in (dict, SharedDict):
        return "dict", *value.items()
    try:
        recipe = _recipe(value)
    except (TypeError, ValueError, RuntimeError, NotImplementedError):
        return np.random.default_rng().bytes(16)  # equal to nothing
    if isinstance(recipe, str):
        return recipe
    return type(value), *recipe[1:3], *(tuple(part or ()) for part in recipe[3:5])
