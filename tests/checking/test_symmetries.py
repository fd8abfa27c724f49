"""A symmetry must commute with play."""

from pathlib import Path

import numpy as np
import pytest
from planted import Heaps, examine, only_fault

import quickwood as qw
from sample_games import Altered, Nim, play

CONNECT_FOUR, TIC_TAC_TOE = qw.load_game("connect-four"), qw.load_game("tic-tac-toe")
COLUMNS, CELLS = np.arange(7), np.arange(9).reshape(3, 3)


def turned(observation, turns, actions_turns):
    return [(np.rot90(observation, turns, (1, 2)), np.rot90(CELLS, actions_turns).ravel())]


class Dealt(Heaps):
    """Chance adds the first stone, and every third."""

    def current_player(self, state):
        return qw.CHANCE if sum(state) % 3 == 0 else sum(state) % 3 - 1

    def chance_outcomes(self, state):
        return [(heap, 1 / 3) for heap in range(3)]


@pytest.mark.parametrize(
    ("game", "symmetries"),
    [
        (CONNECT_FOUR, lambda seen: [(seen[:, :, ::-1], COLUMNS)]),
        (CONNECT_FOUR, lambda seen: [(seen, COLUMNS[::-1])]),
        (CONNECT_FOUR, lambda seen: [(seen[:, ::-1], COLUMNS)]),
        (CONNECT_FOUR, lambda seen: [(seen[::-1], COLUMNS)]),
        (CONNECT_FOUR, lambda seen: [(seen, COLUMNS), (seen[:, :, ::-1], COLUMNS)]),
        (TIC_TAC_TOE, lambda seen: turned(seen, 1, 3)),
        (Dealt(), lambda seen: [(np.roll(seen, 1), np.roll(range(3), -1))]),
        (Nim((4, 3, 1)), lambda seen: [(seen[[1, 0, 2]], np.arange(12))]),
    ],
)
def test_an_image_that_does_not_follow_its_permutation(game, symmetries):
    fault = only_fault(Altered(game, symmetries=symmetries), positions=500)
    assert str(fault).startswith("symmetries() does not commute with play")
    assert len(fault.moves) <= 4


def test_a_shift_of_the_columns_fails_only_where_a_line_is_broken():
    game = Altered(
        CONNECT_FOUR, symmetries=lambda seen: [(np.roll(seen, 3, 2), np.roll(COLUMNS, 3))]
    )
    fault = only_fault(game, positions=1500)
    shifted = [(move + 3) % 7 for move in fault.moves]
    assert game.is_terminal(play(game, fault.moves)) != game.is_terminal(play(game, shifted))
    assert len(fault.moves) <= 11


def test_rewards_that_are_not_symmetric():
    game = Altered(
        Heaps(),
        returns=lambda state: (score := state[0] * (sum(state) == 12), -score),
        symmetries=lambda seen: [(seen[::-1], [2, 1, 0])],
    )
    assert "rewards" in str(only_fault(game))


def flip_in_place(seen):
    seen[:] = seen[:, :, ::-1].copy()
    return [(seen, COLUMNS[::-1])]


@pytest.mark.parametrize(
    ("symmetries", "text"),
    [
        (lambda seen: [(seen.transpose(0, 2, 1), COLUMNS)], "shape (2, 7, 6)"),
        (lambda seen: [(seen, [0, 0, 1, 2, 3, 4, 5])], "not a permutation"),
        (lambda seen: [seen], "(image, permutation) pairs"),
        (lambda seen: seen.missing, "raised AttributeError"),
        (flip_in_place, "changes the observation"),
    ],
)
def test_a_malformed_symmetry(symmetries, text):
    fault = only_fault(Altered(CONNECT_FOUR, symmetries=symmetries), positions=50)
    assert fault.method == "symmetries"
    assert text in str(fault)


def without_repeats(seen):
    images = {image.tobytes(): (image, order) for image, order in TIC_TAC_TOE.symmetries(seen)}
    return list(images.values())


@pytest.mark.parametrize(
    ("game", "symmetries"),
    [
        (TIC_TAC_TOE, lambda seen: turned(seen.astype(float), 1, 1)),
        (TIC_TAC_TOE, without_repeats),
        (Dealt(), lambda seen: [(np.roll(seen, 1), np.roll(range(3), 1))]),
        (Nim((4, 3, 1)), lambda seen: [(seen[[1, 0, 2]], np.r_[4:8, 0:4, 8:12])]),
        (
            qw.load_game(f"{Path(__file__).parents[2]}/examples/three_in_a_row.py:ThreeInARow"),
            None,
        ),
    ],
)
def test_true_symmetries_are_played_out_and_pass(game, symmetries):
    examination = examine(Altered(game, symmetries=symmetries or game.symmetries))
    assert examination.faults == []
    assert examination.mirrors.tested == examination.mirrors.declared != set()
