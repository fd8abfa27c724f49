"""Changes in place, shared memory and undeclared randomness are traced to their method."""

import copy
import random

import numpy as np
import pytest
from planted import WRAPPINGS, Heaps, Plain, Words, only_fault, with_fault

from sample_games import Altered, play

QUERIES = ["is_terminal", "current_player", "legal_actions", "returns", "observation", "render"]


@pytest.mark.parametrize("depth", [0, 7])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_move_made_in_place(wrapping, depth):
    class InPlace(Heaps):
        def next_state(self, state, action):
            if self.heaps(state)[2] < depth:
                return super().next_state(state, action)
            self.cells(state)[action] += 1
            return state

    game = InPlace(wrapping)
    fault = only_fault(game)
    assert str(fault).startswith("next_state() changes the state")
    assert len(fault.moves) == depth + 1
    state = play(game, fault.moves[:-1])
    before = game.heaps(state)
    game.next_state(state, fault.moves[-1])
    assert game.heaps(state) != before


@pytest.mark.parametrize("method", QUERIES)
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_query_that_changes_the_state_on_a_rare_branch(wrapping, method):
    game = Heaps(wrapping)
    sound = getattr(game, method)

    def meddling(state):
        answer = sound(state)
        if game.heaps(state) == [0, 3, 1]:
            game.cells(state)[2] = 2
        return answer

    setattr(game, method, meddling)
    fault = only_fault(game)
    assert fault.method == method
    assert sorted(fault.moves) == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("wrapping", "place"),
    [("list in a dict", "state['rows'][0][0]"), ("object", "state.cells[0]"), ("slots", "cells")],
)
def test_a_shallow_copy_is_named_with_its_place(wrapping, place):
    class Shallow(Heaps):
        def next_state(self, state, action):
            state = copy.copy(state)
            self.cells(state)[0] += 1
            return state

    fault = only_fault(Shallow(wrapping))
    assert fault.method == "next_state"
    assert place in str(fault)


def test_a_change_that_no_answer_shows():
    class Logging(Heaps):
        def initial_state(self):
            return [0, 0, 0, []]

        def next_state(self, state, action):
            state[3].append(action)
            return [*super().next_state(state, action), state[3]]

    assert "at state[3][0]" in str(only_fault(Logging()))


@pytest.mark.parametrize("buffers", [1, 2, 8])
@pytest.mark.parametrize("wrapping", ["array", "object", "closure"])
def test_states_that_take_turns_in_a_pool(wrapping, buffers):
    class Pooled(Heaps):
        def next_state(self, state, action):
            heaps = self.heaps(super().next_state(state, action))
            pool.append(pool.pop(0))
            self.cells(pool[-1])[:] = heaps
            return pool[-1]

    pool = [Heaps(wrapping).initial_state() for _ in range(buffers)]
    assert only_fault(Pooled(wrapping)).method == "next_state"


class BoardOnSelf(Heaps):
    def initial_state(self):
        self.board = [0, 0, 0]
        return 0

    def heaps(self, state):
        return list(self.board)

    def next_state(self, state, action):
        self.board[action] += 1
        return state + 1


class TurnOnSelf(Heaps):
    turn = 0

    def current_player(self, state):
        return self.turn

    def next_state(self, state, action):
        self.turn = 1 - self.turn
        return super().next_state(state, action)


class SharedStart(Heaps):
    def __init__(self):
        super().__init__("array")
        self.start = np.zeros(3, int)

    def initial_state(self):
        return self.start

    def next_state(self, state, action):
        state[action] += 1
        return state.copy()


class WinnerOnSelf(Heaps):
    def __init__(self):
        super().__init__()
        self.score = 0

    def is_terminal(self, state):
        self.score = super().returns(state)[0]
        return super().is_terminal(state)

    def returns(self, state):
        return self.score, -self.score


class HistoryOnSelf(Heaps):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def legal_actions(self, state):
        return [0] if tuple(state) in self.seen else [0, 1, 2]

    def next_state(self, state, action):
        if sum(state) > 8:
            self.seen.add(tuple(state))
        return super().next_state(state, action)


@pytest.mark.parametrize(
    ("game", "method", "place"),
    [
        (BoardOnSelf, "next_state", "self.board"),
        (TurnOnSelf, "next_state", "self.turn"),
        (SharedStart, "next_state", "at state"),
        (WinnerOnSelf, "is_terminal", "self.score"),
        (HistoryOnSelf, "next_state", "self.seen"),
    ],
)
def test_state_that_is_kept_on_the_game(game, method, place):
    fault = only_fault(game())
    assert fault.method == method
    assert place in str(fault)


NOISE = {
    "is_terminal": lambda noise, state: noise.random() < 0.5,
    "current_player": lambda noise, state: noise.randrange(2),
    "legal_actions": lambda noise, state: noise.sample(range(3), 2),
    "chance_outcomes": lambda noise, state: [(noise.randrange(3), 1)],
    "returns": lambda noise, state: (score := noise.random(), -score),
    "observation": lambda noise, state: np.full(30, noise.random(), np.float32),
    "next_state": lambda noise, state: (*state, noise.randrange(3)),
}


@pytest.mark.parametrize("depth", [0, 21])
@pytest.mark.parametrize("method", NOISE)
def test_undeclared_randomness(method, depth):
    noise = random.Random(0)
    game = with_fault(method, lambda state: len(state) >= depth, lambda s: NOISE[method](noise, s))
    game.state_key = None
    fault = only_fault(game)
    assert (fault.method, fault.kind) == (method, "varies")
    assert depth <= len(fault.moves) <= depth + 4


@pytest.mark.parametrize("method", ["legal_actions", "observation", "next_state"])
def test_randomness_in_one_call_of_a_hundred(method):
    noise = random.Random(0)
    game = with_fault(method, lambda _: noise.random() < 0.01, lambda s: NOISE[method](noise, s))
    game.state_key = None
    assert only_fault(game).method == method


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("method", ["initial_state", "next_state"])
def test_a_random_state_in_any_wrapping(wrapping, method):
    game, noise = Heaps(wrapping), random.Random(0)
    sound = Heaps(wrapping).next_state
    made = {
        "initial_state": lambda: game.wrap(noise.sample(range(4), 3)),
        "next_state": lambda state, action: sound(state, noise.randrange(3)),
    }
    setattr(game, method, made[method])
    assert only_fault(game).method == method


def test_a_deck_that_is_shuffled_at_the_start_and_shows_late():
    noise = random.Random(0)

    class Dealt(Heaps):
        def initial_state(self):
            return Plain([0, 0, 0, noise.random()])

        def next_state(self, state, action):
            return Plain([*super().next_state(state, action).cells, state.cells[3]])

        def returns(self, state):
            return np.multiply(super().returns(state), state.cells[3])

    assert only_fault(Dealt("object")).method == "initial_state"


def test_a_seed_that_is_ignored():
    noise = random.Random(0)
    game = Altered(
        Words(),
        chance_outcomes=lambda state: None,
        next_state=lambda state, move: (*state, noise.random() if len(state) == 12 else move % 3),
    )
    fault = only_fault(game)
    assert (fault.method, len(fault.moves)) == ("next_state", 13)


def test_a_generator_that_is_kept_in_the_state():
    class Carrying(Heaps):
        def initial_state(self):
            return [0, 0, 0, np.random.default_rng(0)]

        def next_state(self, state, action):
            return [*super().next_state(state, state[3].integers(3)), state[3]]

    assert only_fault(Carrying()).method == "next_state"
