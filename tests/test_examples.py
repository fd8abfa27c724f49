"""The example games follow their rules, by solvers that share no code with them."""

import runpy
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pytest

import quickwood as qw
from quickwood.playouts import random_action, random_game

EXAMPLES = Path(__file__).parent.parent / "examples"


def load(spec):
    return qw.load_game(f"{EXAMPLES}/{spec}")


def pig_wins(target):
    """The best chance to win by stake, own score and other score, by value iteration."""
    wins = np.ones((target + 6, target, target))
    wins[0] = 0.5
    scores = np.arange(target)
    for _ in range(150):
        passed = 1 - wins[0].T
        for stake in reversed(range(target)):
            live = scores[: target - stake]
            roll = (passed[live] + wins[stake + 2 : stake + 7, : len(live)].sum(axis=0)) / 6
            wins[stake, live] = np.maximum(roll, passed[live + stake])
    return wins


def test_pig_to_100_has_the_known_value_in_every_position():
    wins, game = pig_wins(100), load("pig.py:Pig")
    assert wins[0, 0, 0] == pytest.approx(0.5305927, abs=1e-7)

    def chance_to_win(state, seat):
        if game.is_terminal(state):
            return (1 + game.returns(state)[seat]) / 2
        if game.current_player(state) == qw.CHANCE:
            return sum(
                odds * chance_to_win(game.next_state(state, face), seat)
                for face, odds in game.chance_outcomes(state)
            )
        value = wins[state.stake, state.mine, state.theirs]
        return value if game.current_player(state) == seat else 1 - value

    # The table is a fixed point of the game's own moves only if they follow the same rules.
    for seed in range(30):
        *states, last = random_game(game, Random(seed), 10_000)
        assert sorted(game.returns(last)) == [-1, 1]
        for state in states:
            seat = game.current_player(state)
            after = [game.next_state(state, action) for action in game.legal_actions(state)]
            best = max(chance_to_win(each, seat) for each in after)
            assert best == pytest.approx(chance_to_win(state, seat), abs=1e-7)


def test_pig_takes_its_target():
    game = load("pig.py:Pig(target=6)")
    rolled = game.next_state(game.initial_state(), 0)
    ended = [game.is_terminal(game.next_state(rolled, face)) for face in range(1, 7)]
    assert ended == [False] * 5 + [True]


def test_the_best_return_in_the_grid_world_is_the_prize_less_the_cheapest_path():
    game = load("grid_world.py:GridWorld")
    maze = runpy.run_path(str(EXAMPLES / "grid_world.py"))["MAZE"]
    cells = {(row, column): maze[row][column] for row, column in product(range(6), repeat=2)}
    cheapest = {cell: 0 if mark == "G" else np.inf for cell, mark in cells.items() if mark != "#"}
    for _, cell, other in product(range(20), cheapest, cheapest):
        if abs(cell[0] - other[0]) + abs(cell[1] - other[1]) == 1:
            step = 5 if cells[other] == "~" else 1
            cheapest[cell] = min(cheapest[cell], step + cheapest[other])

    @cache
    def best(state):
        if game.is_terminal(state):
            return game.returns(state)[0]
        return max(best(game.next_state(state, action)) for action in game.legal_actions(state))

    start = game.initial_state()
    found = {
        divmod(cell, 6): best(game.next_state(start, cell))
        for cell, _ in game.chance_outcomes(start)
    }
    assert found == {cell: 20 - cheapest[cell] for cell, mark in cells.items() if mark == "."}


@pytest.mark.parametrize("size", [3, 5, 6])
def test_three_in_a_row_ends_at_the_first_line_on_a_plain_board(size):
    game, random = load(f"three_in_a_row.py:ThreeInARow(size={size})"), Random(0)
    for _ in range(100):
        state, board, won = game.initial_state(), {}, False
        while not won and len(board) < size * size:
            seat = len(board) % 3
            assert not game.is_terminal(state)
            assert game.current_player(state) == seat
            assert {
                (row, column): (seat + ahead) % 3
                for ahead, row, column in np.argwhere(game.observation(state))
            } == board
            assert len(game.legal_actions(state)) == size * size - len(board)
            action = random_action(game, state, random)
            state, board[divmod(action, size)] = game.next_state(state, action), seat
            won = any(
                all(board.get((row + k * down, column + k * right)) == seat for k in range(3))
                for row, column in board
                for down, right in [(0, 1), (1, 0), (1, 1), (1, -1)]
            )
        assert game.is_terminal(state)
        assert game.returns(state) == [won * (1 if each == seat else -0.5) for each in range(3)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("grid_world", ". . . ~ . @"), ("pig", "36, 4 at stake     roll")],
)
def test_an_example_shows_sensible_play(name, expected, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out


def test_search_beats_two_random_players(capsys):
    runpy.run_path(str(EXAMPLES / "three_in_a_row.py"), run_name="__main__")
    means = capsys.readouterr().out.rpartition("mean returns ")[2]
    assert float(means.split(",")[0]) > 0.6  # 0 for an equal player, and 1 for winning every game
