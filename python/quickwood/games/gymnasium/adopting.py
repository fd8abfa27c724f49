"""Takes the attributes of a live environment over, leaving no tie to it or to its luck."""

import hashlib
import pickle
import random
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from types import CellType, FunctionType
from typing import Any

import numpy as np
from gymnasium import Space

from quickwood.games.gymnasium.copying import (
    ATOMS,
    Copier,
    SharedDict,
    SharedList,
    UncopyableError,
    is_scenery,
    origin_of,
)
from quickwood.games.gymnasium.luck import GENERATORS, STAND_INS, Luck

_CONTAINERS = (dict, list, tuple, np.ndarray, SharedDict, SharedList)
_LEAST_TABLE_BYTES = 1024  # pickled; a smaller value is quick to copy, and likely to change


@dataclass(frozen=True, slots=True)
class Table:
    """A large value of plain data, which states share for as long as no step writes to it."""

    value: Any
    digest: Hashable
    parts: dict[int, Any]  # its containers, by id


class Adopter(Copier):
    """A copier that puts stand-ins in the place of generators. `copies` starts with the layers."""

    def __init__(self, copies: dict[int, Any], luck: Luck) -> None:
        super().__init__(copies)
        self._layers, self._luck = set(copies), luck

    def make(self, value: Any, kind: type) -> Any:
        if kind in STAND_INS:
            return value
        for generator in GENERATORS:
            if isinstance(value, generator):
                return self._luck.stand_ins[generator]
        if _is_foreign_generator(value):
            raise UncopyableError(
                "holds random numbers to come, which the search must not see and cannot replace: "
                "draw from `self.np_random`"
            )
        if kind is FunctionType:
            return self._function(value)
        if is_scenery(value):
            return value.copy() if hasattr(value, "copy") else value
        if isinstance(value, Space):
            space = self.rebuild(value)
            space._np_random = self._luck.stand_in
            return space
        if kind.__name__ == "ALEInterface":
            raise UncopyableError("holds an Atari console, but is not ale_py's AtariEnv")
        return super().make(value, kind)

    def may_change(self, array: Any) -> bool:
        return True  # its owner may make it writable again

    def table(self, value: Any, earlier: list[Table]) -> Table | None:
        """Makes `value` a shared table if it suits. Call it before anything else is copied."""
        table = next((table for table in earlier if table.value is value), None)
        if table is not None:
            self.copies |= table.parts
            return table
        if type(value) not in _CONTAINERS or id(value) in self.copies or not _is_plain(value):
            return None
        pickled = pickle.dumps(value)
        if len(pickled) < _LEAST_TABLE_BYTES:
            return None
        shared = self._share(value)
        digest = hashlib.blake2b(pickled, digest_size=16).digest()
        return Table(shared, digest, {id(part): part for part in _containers(shared)})

    def _share(self, value: Any) -> Any:
        kind = type(value)
        if kind in ATOMS or id(value) in self.copies:
            return self.copy(value)
        if kind is np.ndarray:
            if type(value.base) is np.ndarray:
                self._share(value.base)
            shared = self.copy(value)
            shared.flags.writeable = False
        elif isinstance(value, dict):
            shared = SharedDict(zip(value, map(self._share, value.values()), strict=True))
        else:
            shared = (tuple if kind is tuple else SharedList)(map(self._share, value))
        self.copies[id(value)] = shared
        return shared

    def _function(self, function: FunctionType) -> FunctionType:
        """A function may reach the environment or a generator by closure, default or global."""

        def is_tie(value: object) -> bool:
            return id(value) in self._layers or isinstance(value, tuple(GENERATORS))

        scope = function.__globals__
        names = [name for name in function.__code__.co_names if is_tie(scope.get(name))]
        cells = function.__closure__ or ()
        tied = [cell != CellType() and is_tie(cell.cell_contents) for cell in cells]
        if not (names or any(tied) or any(map(is_tie, function.__defaults__ or ()))):
            return function
        made = FunctionType(
            function.__code__,
            scope | {name: self.copy(scope[name]) for name in names} if names else scope,
            function.__name__,
            tuple(
                self.copy(each) if is_tie(each) else each for each in function.__defaults__ or ()
            ),
            tuple(
                CellType(self.copy(cell.cell_contents)) if tie else cell
                for cell, tie in zip(cells, tied, strict=True)
            ),
        )
        made.__kwdefaults__ = function.__kwdefaults__
        return made


def _is_foreign_generator(value: Any) -> bool:
    origin = origin_of(value)
    if origin.startswith("jax") and hasattr(value, "dtype"):
        return (value.shape, str(value.dtype)) == ((2,), "uint32") or "key" in str(value.dtype)
    return isinstance(value, np.random.BitGenerator | random.SystemRandom) or (
        origin == "torch._C.Generator"
    )


def _containers(root: Any) -> Iterator[Any]:
    """`root` and all in it that is not an atom. One that is met twice is not opened again."""
    stack, seen = [root], set()
    while stack:
        part = stack.pop()
        yield part
        if id(part) not in seen and type(part) in _CONTAINERS:
            seen.add(id(part))
            if type(part) is np.ndarray:
                stack += [part.base] if type(part.base) is np.ndarray else []
            else:
                inside = (*part, *part.values()) if isinstance(part, dict) else part
                stack += [each for each in inside if type(each) not in ATOMS]


def _is_plain(root: Any) -> bool:
    """Whether it is a tree of containers and atoms. Only tuples and arrays may come twice."""
    seen: set[int] = set()
    for part in _containers(root):
        kind = type(part)
        if kind not in _CONTAINERS or (kind is np.ndarray and part.dtype.hasobject):
            return False
        if id(part) in seen and isinstance(part, list | dict):
            return False
        seen.add(id(part))
    return True
