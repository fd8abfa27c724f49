"""No alarm is raised on a game that keeps the contract, however oddly."""

import functools
import random
import threading
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from planted import WRAPPINGS, Heaps, Plain, Words, examine

import quickwood as qw
from quickwood import _core
from sample_games import Altered, Corridor, Counted, Drawn, Endless, Nim, RandomTree

EXAMPLES = Path(__file__).parents[2] / "examples"


class Lazy(Plain):
    """Fills caches of every usual kind when it is asked."""

    def __init__(self, cells):
        super().__init__(cells)
        self.legal, self.children, self._asked = None, {}, 0
        self.serial, self.lock = id(self), threading.Lock()
        self.fresh = True

    @functools.cached_property
    def total(self):
        return sum(self.cells)


class Memoising(Heaps):
    def __init__(self):
        super().__init__("object")
        self.wrap, self.scores, self.buffer = Lazy, {}, np.zeros(3)

    def legal_actions(self, state):
        state._asked += 1
        state.fresh = False
        state.legal = state.legal or [0, 1, 2]
        return state.legal

    def is_terminal(self, state):
        return state.total >= 12

    def next_state(self, state, action):
        if action not in state.children:
            state.children[action] = super().next_state(state, action)
            state.children[action].parent = state
        return state.children[action]

    def returns(self, state):
        return self.scores.setdefault(tuple(state.cells), super().returns(state))

    def observation(self, state):
        self.buffer[:] = state.cells
        return self.buffer


class TakesBack(Heaps):
    def legal_actions(self, state):
        state[0] += 1000.0
        state[0] -= 1000.0
        yield from np.arange(3, dtype=np.int8)


class Sparse(Heaps):
    def initial_state(self):
        return defaultdict(int)


GAMES = {
    **{name: functools.partial(qw.load_game, name) for name in _core.built_in_games()},
    **{f"state as {name}": functools.partial(Heaps, name) for name in WRAPPINGS},
    "pig": lambda: qw.load_game(f"{EXAMPLES}/pig.py:Pig"),
    "grid world": lambda: qw.load_game(f"{EXAMPLES}/grid_world.py:GridWorld"),
    "no observation": lambda: qw.load_game(f"{EXAMPLES}/own_game.py:Nim"),
    "atari": lambda: Altered(qw.load_game("gymnasium:ALE/Breakout-v5"), max_moves=6),
    "blackjack": lambda: qw.load_game("gymnasium:Blackjack-v1"),
    "words": Words,
    "nim": Nim,
    "endless": Endless,
    "long": lambda: Altered(Corridor(10**6), max_moves=10**9),
    "drawn": lambda: Drawn([[1, 0], [-1, [0, 1]]]),
    "counted": lambda: Counted(Nim()),
    "chance": lambda: RandomTree(chance=0.4, early_end=0.1, depth=8, discount=0.9),
    "partners": lambda: RandomTree(players=3, payoffs="shared"),
    "general": lambda: RandomTree(players=4, payoffs="general", bounded=False, scale=1e6),
    "memoising": Memoising,
    "takes back a trial move": TakesBack,
    "defaultdict": lambda: Sparse("dict"),
    "seeded chance": lambda: Altered(
        Words(),
        chance_outcomes=lambda state: None,
        next_state=lambda state, move: (*state, random.Random(move).randrange(5)),
    ),
    "huge action space": lambda: Altered(
        Heaps(),
        num_actions=2**32 - 1,
        legal_actions=lambda state: {2**32 - 2, 7, 10**6},
        next_state=lambda state, action: Heaps().next_state(state, action % 3),
    ),
    "not a number in the state": lambda: Altered(
        Heaps(), next_state=lambda state, action: [*Heaps().next_state(state, action), float("nan")]
    ),
    "a deep chain": lambda: Altered(
        Corridor(900),
        initial_state=lambda: (0, None),
        next_state=lambda state, action: (state[0] + 1, state),
        is_terminal=lambda state: state[0] == 900,
        returns=lambda state: [0],
    ),
}


@pytest.mark.parametrize("name", GAMES)
def test_a_sound_game_has_no_fault(name):
    examination = examine(GAMES[name](), positions=20 if name == "atari" else 200)
    assert examination.faults == []
    assert examination.census.decisions > 0


def test_a_slow_game_is_neither_a_hang_nor_a_long_wait():
    def slowly(state, action):
        time.sleep(0.3)
        return state + 1

    start = time.perf_counter()
    report = qw.check(Altered(Corridor(500), next_state=slowly), seconds=0.5)
    assert (report.problems, report.warnings) == ([], [])
    assert "no whole game" in str(report)
    assert time.perf_counter() - start < 20


def test_a_huge_action_space_gets_its_memory_figure_and_no_network():
    report = qw.check(GAMES["huge action space"](), seconds=0.2)
    assert report.problems == []
    assert report.figures.training_bytes > 4 * 2**32
    assert report.figures.stages["learning"].startswith("not tried")
