"""Random games of the plain class, which the compiled form must then repeat."""

import copy
import dataclasses
import math
import reprlib
import time
from random import Random
from typing import Any, NamedTuple

import numpy as np

from quickwood.errors import CompileError
from quickwood.game import terms_of
from quickwood.playouts import is_live, random_game
from quickwood.states import content_key

_MOST_STATES = 2500
_SECONDS = 0.5  # after which no new game starts
_MOST_SECONDS = 3.0


class Step(NamedTuple):
    method: str
    state: Any
    action: tuple[int, ...]  # empty, but for next_state
    result: Any

    def __str__(self) -> str:
        return f"{self.method}({', '.join(map(reprlib.repr, (self.state, *self.action)))})"


class Trial:
    """Stands in for a game, and records each question that it is asked."""

    def __init__(self, game: Any) -> None:
        self._game = game
        self._steps: dict[tuple[str, int, tuple[int, ...]], Step] = {}
        self._contents: dict[int, Any] = {}
        self.initial = game.initial_state()
        self.states: list[Any] = []
        self.example: Any = None  # a state in which a player moves

    @property
    def steps(self) -> list[Step]:
        return list(self._steps.values())

    def play(self) -> "Trial":
        random, start = Random(0), time.process_time()
        while len(self.states) < _MOST_STATES and time.process_time() < start + _SECONDS:
            for state in random_game(self, random, terms_of(self._game).max_moves):
                if is_live(self, state):
                    self.example = state if self.example is None else self.example
                    if getattr(self._game, "observation", None):
                        self.observation(state)
                if time.process_time() > start + _MOST_SECONDS:
                    break
        if self.example is None:
            raise CompileError("random play never reaches a player's move")
        return self

    def initial_state(self) -> Any:
        state = self._game.initial_state()
        if content_key(state) != content_key(self.initial):
            raise CompileError(
                "initial_state() gave two different states: make a random start a chance state"
            )
        return self._seen(state)

    def next_state(self, state: Any, action: int) -> Any:
        return self._seen(self._ask("next_state", state, action))

    def __getattr__(self, method: str) -> Any:
        getattr(self._game, method)
        return lambda state: self._ask(method, state)

    def _seen(self, state: Any) -> Any:
        self.states.append(state)
        self._contents.setdefault(id(state), content_key(state))
        self.returns(state)
        return state

    def _ask(self, method: str, state: Any, *action: int) -> Any:
        key = (method, id(state), action)
        if key not in self._steps:
            result = getattr(self._game, method)(state, *action)
            if method != "next_state":
                result = list(result) if hasattr(result, "__next__") else result
                result = copy.deepcopy(result) if method == "observation" else result
            self._steps[key] = Step(method, state, action, result)
            # Once for a state, and after each method in the first few, which names the culprit.
            checked = action or len(self.states) < 100
            if checked and content_key(state) != self._contents[id(state)]:
                raise CompileError(
                    f"{method}() changed the state that it was given: change a copy of it"
                )
        return self._steps[key].result


def alike(first: Any, second: Any) -> bool:
    """Equality for two values of one layout. Floats may differ by their rounding in float32."""
    if isinstance(first, np.ndarray):
        close = first.dtype.kind == "f" and np.allclose(first, second, 1e-6, 1e-9, equal_nan=True)
        return close or np.array_equal(first, second)
    if first is None or second is None:
        return first is second
    if dataclasses.is_dataclass(first):
        names = [field.name for field in dataclasses.fields(first)]
        return all(alike(getattr(first, name), getattr(second, name)) for name in names)
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(alike(first[k], second[k]) for k in first)
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(alike, first, second))
    if isinstance(first, float | np.floating):
        return math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-12)
    return bool(first == second)
