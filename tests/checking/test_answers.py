"""Each breach of the contract is found, with moves that show it."""

import itertools
import math

import numpy as np
import pytest
from planted import Heaps, Words, examine, only_fault, with_fault

import quickwood as qw
from sample_games import Altered, Corridor, Nim, play

# Where a fault lies, and the fewest moves to a decision, a chance state and the end there.
PLACES = {
    "everywhere": (lambda state: True, (0, 2, 30)),
    "deep": (lambda state: len(state) >= 20, (20, 22, 30)),
    "on a run of one move": (lambda state: state[3:12] == (2,) * 9, (13, 12, 30)),
    "after an unlikely outcome": (lambda state: 7 in state, (3, 12, 30)),
}
DECISION, CHANCE, END = range(3)
BREACHES = [
    ("legal_actions", [], "is empty", DECISION),
    ("legal_actions", [0, 3], "gave 3, out of range", DECISION),
    ("legal_actions", [-1, 0], "gave -1, out of range", DECISION),
    ("legal_actions", [2, 0, 2], "gave 2 twice", DECISION),
    ("legal_actions", np.array([True, False, True]), "not a mask", DECISION),
    ("legal_actions", [0.0], "must list integers", DECISION),
    ("legal_actions", None, "where a sequence belongs", DECISION),
    ("chance_outcomes", [(0, 0.5), (7, 0.4)], "sum to 0.9", CHANCE),
    ("chance_outcomes", [(0, 1.5), (7, -0.5)], "probability -0.5", CHANCE),
    ("chance_outcomes", [(0, math.nan)], "probability nan", CHANCE),
    ("chance_outcomes", {0: 1.0}, "must give pairs", CHANCE),
    ("chance_outcomes", [], "is empty", CHANCE),
    ("observation", np.full(30, np.nan, np.float32), "nan at [0], which is not finite", DECISION),
    ("observation", {"a": np.array([0, np.inf])}, "inf at a[1]", DECISION),
    ("observation", "text", "array of numbers", DECISION),
    ("observation", [[1], [1, 2]], "array of numbers", DECISION),
    ("returns", (2, -2), "outside returns_range (-1, 1)", END),
    ("returns", (0, 0, 0), "of length 3", None),
    ("returns", 1, "where a sequence belongs", None),
    ("returns", {0: 0, 1: 0}, "by seat", None),
    ("returns", (1, 0), '"zero-sum"', None),
    ("returns", (math.nan, 0), "not finite", None),
    ("current_player", 2, "neither a seat", None),
    ("current_player", None, "neither a seat", None),
    ("is_terminal", np.zeros(2), "True or False", None),
    ("state_key", [], "must be hashable", None),
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("method", "wrong", "text", "stage"), BREACHES, ids=[b[2] for b in BREACHES]
)
def test_a_wrong_answer_is_found_by_the_fewest_moves(method, wrong, text, stage, place):
    where, fewest = PLACES[place]
    fault = only_fault(with_fault(method, where, lambda _: wrong), positions=600)
    assert fault.method == method
    assert text in str(fault)
    assert where(play(Words(), fault.moves))
    assert len(fault.moves) <= fewest[DECISION if stage is None else stage] + 2


@pytest.mark.parametrize(
    "wrong", [np.zeros(29, np.float32), np.zeros(30), {"board": np.zeros(30, np.float32)}]
)
def test_an_observation_must_keep_its_form(wrong):
    fault = only_fault(with_fault("observation", lambda state: len(state) > 24, lambda _: wrong))
    assert (fault.method, len(fault.moves)) == ("observation", 25)
    assert "but float32 of shape (30,) in the initial state" in str(fault)


@pytest.mark.parametrize("method", [name for name in vars(Words) if callable(getattr(Words, name))])
def test_an_exception_is_a_problem_with_its_line(method):
    def fail(*_):
        return {}["missing"]

    if method == "initial_state":
        game = Altered(Words(), initial_state=fail)
    else:
        game = with_fault(method, lambda state: state.count(1) >= 6, fail)
    fault = only_fault(game)
    assert str(fault).startswith(f"{method}() raised KeyError: 'missing'")
    assert f'{__file__}, line {fail.__code__.co_firstlineno + 1}: return {{}}["missing"]' in str(
        fault
    )
    assert len(fault.moves) <= 12
    arguments = {"initial_state": (), "next_state": ()}.get(
        method, (0,) * (method == "action_name")
    )
    with pytest.raises(KeyError):
        getattr(game, method)(play(game, fault.moves), *arguments)


def test_one_position_of_many_is_found():
    fault = only_fault(
        with_fault("legal_actions", (1, 2, 0, 0, 2, 1).__eq__, lambda _: []), positions=1500
    )
    assert fault.moves == (1, 2, 0, 0, 2, 1)


def test_a_fault_is_found_beyond_where_random_games_end():
    game = Altered(
        Corridor(60),
        num_actions=2,
        next_state=lambda state, action: state + 1 if action == state % 2 else 60,
        legal_actions=lambda state: [0, 1] * (state != 25),
    )
    assert only_fault(game).moves == (0, 1) * 12 + (0,)


def test_separate_problems_are_all_reported():
    game = with_fault("legal_actions", lambda state: state[:2] == (1, 1), lambda _: [])
    game.observation = lambda state: np.array([np.nan])
    game.render = lambda state: 1 / 0
    methods = {fault.method for fault in examine(game).faults}
    assert methods == {"legal_actions", "observation", "render"}


@pytest.mark.parametrize(
    ("members", "method", "text"),
    [
        ({"payoffs": "shared"}, "returns", 'payoffs is "shared"'),
        ({"current_player": lambda state: qw.CHANCE}, "current_player", "no chance_outcomes()"),
        ({"next_state": lambda state, action: None}, "next_state", "gave None"),
        ({"is_terminal": lambda state: True}, "is_terminal", "never lets a player move"),
        ({"state_key": lambda state: state[0]}, "state_key", "the same key as"),
        ({"legal_actions": lambda state: exit(3)}, "legal_actions", "raised SystemExit"),
    ],
)
def test_other_breaches(members, method, text):
    fault = only_fault(Altered(Nim(), **members))
    assert fault.method == method
    assert text in str(fault)


def test_an_endless_iterator_is_refused(monkeypatch):
    monkeypatch.setattr("quickwood.checking.answers._MOST_ITEMS", 1000)
    fault = only_fault(Altered(Heaps(), legal_actions=lambda state: itertools.repeat(0)))
    assert "may never end" in str(fault)
