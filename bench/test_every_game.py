"""Trains each built-in and example game on its defaults, and holds the player to a bar."""

from functools import cache, partial
from pathlib import Path
from statistics import fmean

import pytest

import quickwood as qw
from bench.scoreboard import Figure, Row
from bench.training import reports_of, start_training

EXAMPLES = Path(__file__).parent.parent / "examples"
MINUTES, SIMULATIONS = 2, 100


def against_rollouts(simulations, game, load):
    """The % of points, or among more than two the mean return, against rollout search."""
    rivals = [qw.Player(game, simulations=simulations, seed=0)] * (game.num_players - 1)
    games = 120 if game.num_players == 2 else 600  # a mean return among three varies more
    result = qw.match(game, [load(simulations=SIMULATIONS), *rivals], games=games, seed=0)
    return 100 * result.score if result.rivals else result.returns[:, 0].mean()


def mean_score(game, load):
    return qw.match(game, [load(simulations=0)], games=200, seed=0, opening_moves=0).returns.mean()


def against_holding_at_20(game, load):
    players = [load(simulations=0), lambda state: int(state.stake >= 20)]
    return 100 * qw.match(game, players, games=10_000, seed=0, opening_moves=0).score


def share_of_best_routes(game, load):
    """The % of starts from which the network alone gets the most that can be had."""
    player = load(simulations=0)

    @cache
    def total(state, perfect):
        if game.is_terminal(state):
            return game.returns(state)[0]
        actions = game.legal_actions(state) if perfect else [player.act(state)]
        return max(total(game.next_state(state, action), perfect) for action in actions)

    start = game.initial_state()
    starts = [game.next_state(start, cell) for cell, _ in game.chance_outcomes(start)]
    return 100 * fmean(total(state, False) == total(state, True) for state in starts)


TEN_TIMES = "% points vs rollouts-1000", partial(against_rollouts, 10 * SIMULATIONS)
EQUAL = "% points vs rollouts-100", partial(against_rollouts, SIMULATIONS)
BARS = {
    "tic-tac-toe": (*TEN_TIMES, 50),
    "connect-four": (*TEN_TIMES, 70),
    "othello(size=6)": (*TEN_TIMES, 70),
    "othello": (*TEN_TIMES, 70),
    "kalah": (*TEN_TIMES, 70),
    "nine-mens-morris": (*TEN_TIMES, 70),
    "go(size=5)": (*TEN_TIMES, 70),
    "go(size=9)": (*EQUAL, 70),
    "2048": ("mean score, no search", mean_score, 5000),
    "grid_world.py:GridWorld": ("% best routes, no search", share_of_best_routes, 95),
    "pig.py:Pig": ("% wins vs hold at 20, no search", against_holding_at_20, 50),
    "three_in_a_row.py:ThreeInARow": ("mean return vs rollouts-100", EQUAL[1], 0.2),
}


def score(name, run):
    game = qw.load_game(spec_of(name))
    return BARS[name][1](game, partial(qw.load_player, run, game=game, seed=0))


def spec_of(name):
    return str(EXAMPLES / name) if ".py:" in name else name


@pytest.mark.parametrize("name", BARS)
@pytest.mark.usefixtures("long")
def test_every_game_ours(scoreboard, tmp_path, name):
    assert start_training(spec_of(name), tmp_path, "--minutes", MINUTES, "--seed", 0).wait() == 0
    unit, _, bar = BARS[name]
    figure = Figure(score(name, tmp_path), note=f"{reports_of(tmp_path)[-1]['games']:,} games")
    scoreboard.record(Row(f"{name}, {MINUTES} minutes", unit, bar, relative=False), figure)
