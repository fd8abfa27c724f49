"""Compiled code never changes the rules: it is refused, or it raises."""

import collections
import dataclasses
import inspect
import random
import sys
from typing import NamedTuple

import numpy as np
import pytest

import quickwood as qw
from quickwood.errors import CompileError


class Count:
    num_actions = 2
    num_players = 1

    def initial_state(self):
        return 0

    def current_player(self, state):
        return 0

    def legal_actions(self, state):
        return [0, 1]

    def next_state(self, state, action):
        return state + 1

    def is_terminal(self, state):
        return state >= 3

    def returns(self, state):
        return [0]


class Draws(Count):
    def next_state(self, state, action):
        return state + random.randint(1, 2)  # here


class DrawsByNumPy(Count):
    def next_state(self, state, action):
        return state + int(np.random.default_rng(action).integers(1, 3))  # here


class Tallies(Count):
    calls = 0

    def next_state(self, state, action):
        self.calls += 1  # here
        return state + 1


class Remembers(Count):
    def __init__(self):
        self.seen = []

    def next_state(self, state, action):
        self.seen.append(state)  # here
        return state + 1


class Catches(Count):
    def step(self, action):
        try:  # here
            return 1 // action
        except ZeroDivisionError:
            return 2

    def next_state(self, state, action):
        return state + self.step(action)


class Formats(Count):
    def next_state(self, state, action):
        return state + len(f"{action}")  # here


class UsesRareNumPy(Count):
    def next_state(self, state, action):
        return state + len(np.pad(np.ones(1), action))  # here


class Overflows(Count):
    def next_state(self, state, action):
        return state + (action + 2) ** 200 % 3  # here


class Orders(Count):
    def next_state(self, state, action):  # here
        return state + next(iter({2 + 0 * action, 1}))


class Vector(NamedTuple):
    x: int

    def __add__(self, other):
        return Vector(self.x + other.x)


class Adds(Count):
    def next_state(self, state, action):
        return (Vector(state) + Vector(1))[0]  # here


@dataclasses.dataclass
class Card:
    rank: int
    suit: int = dataclasses.field(default=0, compare=False)


class Compares(Count):
    def next_state(self, state, action):
        return state + 1 + (Card(state, action) == Card(9))  # here


@dataclasses.dataclass
class Capped:
    count: int

    def __post_init__(self):
        self.count = min(self.count, 9)


class Replaces(Count):
    start = Capped(0)

    def next_state(self, state, action):
        return dataclasses.replace(self.start, count=state + 1).count  # here


class Leaks(Count):
    def next_state(self, state, action):
        step = 1
        any((step := item) > 5 for item in range(state - 5))  # here
        return state + step


class Rebinds(Count):
    def next_state(self, state, action):
        step = lambda: 1  # here  # noqa: E731
        if state > 5:
            step = int
        return state + step()


class Partitions(Count):
    def next_state(self, state, action):
        return state + int(np.argpartition(np.arange(3), 1)[1])  # here


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        (Draws, "make this a chance state"),
        (DrawsByNumPy, "make this a chance state"),
        (Tallies, "belongs to the game"),
        (Remembers, "belongs to the game"),
        (Catches, "test for the case with `if`"),
        (Formats, "keep numbers"),
        (UsesRareNumPy, "write it as a loop"),
        (Overflows, "an integer is too large"),
        (Orders, "gives 1, but 2 when compiled"),
        (Adds, "Vector.__add__ cannot be compiled"),
        (Compares, "Card does not compare all fields"),
        (Replaces, "Capped.__post_init__ cannot be compiled"),
        (Leaks, "cannot set a variable outside"),
        (Rebinds, "define step() once"),
        (Partitions, "use np.sort()"),
    ],
)
def test_a_refusal_is_short_and_shows_the_line(kind, advice):
    lines, first = inspect.getsourcelines(kind)
    at, text = next((at, text) for at, text in enumerate(lines, first) if "# here" in text)
    with pytest.raises(CompileError) as caught:
        qw.compile(kind())
    message = str(caught.value)
    assert message.startswith(f"{__file__}:{at}: ")
    assert advice in message
    assert message.splitlines()[1:] == [f"    {text.strip()}"]


class Mutates(Count):
    def initial_state(self):
        return [0]

    def next_state(self, state, action):
        state[0] += 1
        return state

    def is_terminal(self, state):
        return state[0] >= 3


class StartsAtRandom(Count):
    def initial_state(self):
        return random.random()


class Bounded(Count):
    def initial_state(self):
        return collections.deque(maxlen=2)

    def next_state(self, state, action):
        return collections.deque([*state, action], maxlen=2)

    def is_terminal(self, state):
        return len(state) == 2


class Opaque(Count):
    def initial_state(self):
        return object()

    def next_state(self, state, action):
        return None

    def is_terminal(self, state):
        return state is None


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Mutates, r"next_state\(\) changed the state"),
        (StartsAtRandom, "make a random start a chance state"),
        (Bounded, "state is a deque with a maxlen"),
        (Opaque, "state is of type object"),
    ],
)
def test_states_must_be_plain_values(kind, message):
    with pytest.raises(CompileError, match=message):
        qw.compile(kind())


def test_a_missing_numba_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "quickwood.compiling.bridge", None)
    with pytest.raises(ImportError, match=r"quickwood\[compile\]"):
        qw.compile(Count())


class Traps(Count):
    """Random games stay in case 0. Each other case goes wrong in a way of its own."""

    returns_range = (0, 3)

    def initial_state(self):
        return 0, 0, np.zeros(2, np.int8)

    def is_terminal(self, state):
        return state[1] >= 3

    def legal_actions(self, state):
        if state[1] == 2 and state[0] in (15, 16):  # in a rollout
            return [0, 2] if state[0] == 15 else [1, -1]
        return [1, 1] if state[0] == 12 else [] if state[0] == 13 else range(2)

    def endless(self, depth):
        return self.endless(depth + 1) + 1

    def next_state(self, state, action):
        case, count, cells = state
        if case != 1:
            step = 1
        elif count > 100:
            step = 2
        if case == 2:
            raise KeyError(f"case {case}")
        if case == 3:
            step //= case - 3
        if case == 4:
            step = [1, 2][case]
        if case == 5:
            step = cells[-case]
        if case == 6:
            step = self.endless(0)
        if case == 7:
            step = (2**62 + count) * case
        if case == 8:
            return case, count + 0.5, cells
        if case == 9:
            cells = np.zeros(case, np.int8)
        if case == 10:
            cells = cells.copy()
            cells[0] = 100 * case
        if case == 11:
            cells[0] += 1
        return case, count + step, cells

    def returns(self, state):
        if state[1] == 3 and state[0] in (17, 18):
            return [np.inf if state[0] == 17 else 9.0]
        return [0, 0] if state[0] == 14 else [state[2][0]]


@pytest.fixture(scope="module")
def traps():
    return qw.compile(Traps())


def search_case(game, case):
    return qw.search(game, [(case, 0, np.zeros(2, np.int8))] * 4, simulations=20, threads=4)


@pytest.mark.parametrize("case", [1, 2, 3, 4, 5, 6, 10, 12, 13, 14])
def test_a_fault_raises_the_error_of_the_plain_class(traps, case):
    errors = (ArithmeticError, LookupError, NameError, RuntimeError, ValueError)
    with pytest.raises(errors) as plain:
        search_case(Traps(), case)
    with pytest.raises(plain.type) as caught:
        search_case(traps, case)
    assert caught.value.args[0][:30] == plain.value.args[0][:30]


@pytest.mark.parametrize("case", [15, 16, 17, 18])
def test_a_breach_within_a_rollout_has_the_moves_of_the_plain_class(traps, case):
    caught = []
    for game in Traps(), traps:
        with pytest.raises(qw.GameError) as error:
            qw.search(game, [(case, 0, np.zeros(2, np.int8))], simulations=1, seed=0)
        caught.append((str(error.value), error.value.moves))
    assert caught[0] == caught[1]


@pytest.mark.parametrize(
    ("case", "reason"),
    [(7, r"too large.*\n.*2\*\*62"), (8, "a fraction where an integer"), (9, "another shape")],
)
def test_what_does_not_fit_raises(traps, case, reason):
    with pytest.raises(CompileError, match=reason):
        search_case(traps, case)


def test_a_change_in_place_reaches_neither_the_tree_nor_the_caller(traps):
    state = (11, 0, np.zeros(2, np.int8))
    assert qw.search(traps, [state])[0].proven == 3
    assert not state[2].any()


def test_a_state_of_another_form_is_refused(traps):
    with pytest.raises(CompileError, match=r"where an array of int8 and shape \(2,\) belongs"):
        qw.search(traps, [(0, 0, np.zeros(3))])
