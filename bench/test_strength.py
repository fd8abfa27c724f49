"""Strength at equal simulations: on solved positions, and in matches.

In a match our Player keeps its tree between moves, as it does by default. OpenSpiel's bot does not.
"""

import pytest

import quickwood as qw
from bench.evaluators import open_lines
from bench.matches import Contestant, match_score
from bench.openings import openings
from bench.peers import openspiel
from bench.pons import mean_figure, mistake_rates
from bench.scoreboard import Row

OPENINGS = 100
USUAL_UCT_C = 2.0
UCT_C = pytest.mark.parametrize("uct_c", [0.7, 1.4, USUAL_UCT_C])

# Each pair is against OpenSpiel with its usual constant, then with whichever serves it best.
ROLLOUTS = f"rollouts, uct_c={USUAL_UCT_C:g}", "rollouts, best uct_c"
PONS = [Row(f"Pons: {name}", "% mistakes", 1, lower_is_better=True) for name in ROLLOUTS]
MATCHES = [Row(f"match: {name}", "% of points", 50, relative=False) for name in ROLLOUTS]

# Batching may lose a little: a tenth more mistakes, or 35 Elo.
BATCHING_PONS = Row("Pons: leaf batching", "% mistakes", 1.1, lower_is_better=True)
BATCHING_MATCH = Row("match: leaf batching", "% of points", 45, relative=False)


def our_player(name, evaluator=None, **options):
    game = qw.load_game("connect-four")
    return Contestant(name, game, qw.Player(game, evaluator, seed=0, **options).act)


def rollout_player():
    return our_player("ours", simulations=1000)


def batching_player(batch_size):
    name = f"ours, batch_size={batch_size}"
    return our_player(name, open_lines, simulations=800, batch_size=batch_size)


def openspiel_bot(uct_c):
    bot = openspiel.make_bot(simulations=1000, solve=True, uct_c=uct_c)
    return Contestant(f"OpenSpiel, uct_c={uct_c:g}", openspiel.ConnectFour(), bot.step)


def rows_for(uct_c, rows):
    return rows if uct_c == USUAL_UCT_C else rows[1:]


def mistakes(folder, player):
    rates = mistake_rates(folder, player.game, lambda states: list(map(player.act, states)))
    return mean_figure(rates)


def starts():
    # Short openings leave most of the game to the players.
    return openings(OPENINGS, shortest=2, longest=6)


def test_pons_rollouts_ours(scoreboard, pons_folder):
    figure = mistakes(pons_folder, rollout_player())
    for row in PONS:
        scoreboard.record(row, figure)


@UCT_C
def test_pons_rollouts_peer(scoreboard, pons_folder, uct_c):
    bot = openspiel_bot(uct_c)
    figure = mistakes(pons_folder, bot)
    for row in rows_for(uct_c, PONS):
        scoreboard.record(row, figure, peer=bot.name)


@UCT_C
def test_match_rollouts_ours(scoreboard, uct_c):
    figure = match_score(rollout_player(), openspiel_bot(uct_c), starts())
    for row in rows_for(uct_c, MATCHES):
        scoreboard.record(row, figure)


@pytest.mark.parametrize("batch_size", [None, 1])
def test_pons_batching_ours(scoreboard, pons_folder, batch_size):
    player = batching_player(batch_size)
    peer = player.name if batch_size else None
    scoreboard.record(BATCHING_PONS, mistakes(pons_folder, player), peer=peer)


def test_match_batching_ours(scoreboard):
    figure = match_score(batching_player(None), batching_player(1), starts())
    scoreboard.record(BATCHING_MATCH, figure)
