"""UCT with rollouts on a compiled class, against the class uncompiled and against OpenSpiel."""

import random
from pathlib import Path

import pytest

import quickwood as qw
from bench import ours
from bench.newcomer_games import ArrayConnectFour, Gomoku, Hex, Mancala, Othello, TicTacToe
from bench.openings import openings
from bench.peers import openspiel
from bench.scoreboard import Row
from bench.timing import Work
from quickwood.playouts import random_game

OPTIONS = {"algorithm": qw.UCT(), "solve": False, "threads": 1}
AGAINST_OPENSPIEL = Row("Compiled Connect Four, UCT 1 x 1,000, rollouts", "sims/s", 2)
GAMES = {  # with the number of roots
    "connect-four": (ArrayConnectFour(), 4),
    "othello": (Othello(), 1),
    "gomoku": (Gomoku(), 1),
    "tic-tac-toe": (TicTacToe(), 8),
    "hex": (Hex(), 2),
    "mancala": (Mancala(), 4),
    "pig": (qw.load_game(f"{Path(__file__).parents[1]}/examples/pig.py:Pig"), 2),
}


@pytest.mark.parametrize("compiled", [True, False], ids=["ours", "peer"])
@pytest.mark.parametrize("name", GAMES)
def test_compiled_against_plain(measure, name, compiled):
    """Both sides grow the same trees, from the positions after one random move."""
    game, roots = GAMES[name]
    row = Row(f"Compiled {type(game).__name__}, UCT 1 x 500, rollouts", "sims/s", 20)
    states = [list(random_game(game, random.Random(seed), 1))[-1] for seed in range(roots)]
    searched = qw.compile(game) if compiled else game

    def search():
        found = qw.search(searched, states, simulations=500, seed=0, **OPTIONS)
        return Work(sum(analysis.simulations for analysis in found))

    measure(row, search, peer=None if compiled else "uncompiled")


def test_compiled_connect_four_ours(measure):
    game = qw.compile(ArrayConnectFour())
    searchers = [
        ours.Searcher([moves], game=game, simulations=1_000, **OPTIONS) for moves in openings(64)
    ]
    measure(AGAINST_OPENSPIEL, lambda: Work(sum(each.run().simulations for each in searchers)))


def test_compiled_connect_four_peer(measure):
    searcher = openspiel.Searcher(openings(64), simulations=1_000)
    measure(AGAINST_OPENSPIEL, searcher.run, peer="OpenSpiel")
