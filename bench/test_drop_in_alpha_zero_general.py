"""The stand-in for alpha-zero-general's search beside it, on its own Othello."""

import importlib
import zlib

import numpy as np
import pytest

from bench.scoreboard import Figure, Row
from bench.timing import Work
from quickwood.compat.alpha_zero_general import MCTS

WORKLOADS = pytest.mark.parametrize(("size", "simulations"), [(6, 25), (8, 200), (8, 800)])


@pytest.fixture
def project(pytestconfig, monkeypatch):
    """Imports a module of the checkout."""
    folder = pytestconfig.getoption("azg") or pytest.skip("needs --azg DIR")
    monkeypatch.syspath_prepend(folder)
    return importlib.import_module


def othello(project, size):
    game = project("othello.OthelloGame").OthelloGame(size)
    game.stringRepresentation = np.ndarray.tobytes  # it calls tostring(), which NumPy has dropped
    return game


class Cheap:
    """Priors from a table, by a hash of the board. The value counts the stones on the edges."""

    def __init__(self, game):
        self._priors = np.random.default_rng(0).dirichlet([1] * game.getActionSize(), 256)
        edge = np.isin(np.arange(game.n), (0, game.n - 1))
        self._weights = (np.add.outer(edge * 1, edge) ** 3).ravel() / 30

    def predict(self, board):
        return self._priors[zlib.crc32(board) & 255], np.tanh(board.ravel() @ self._weights)


def make(project, kind, game, simulations):
    return kind(game, Cheap(game), project("utils").dotdict(numMCTSSims=simulations, cpuct=1))


def playing(project, kind, size, simulations):
    """One search for each position of a fixed random game, as in an episode of its Coach."""
    game, random = othello(project, size), np.random.default_rng(0)
    boards = [game.getInitBoard()]
    while not game.getGameEnded(boards[-1], 1):
        action = random.choice(np.flatnonzero(game.getValidMoves(boards[-1], 1)))
        boards.append(game.getCanonicalForm(*game.getNextState(boards[-1], 1, action)))
    boards = boards[: -1 : 1 + simulations // 100]

    def play():
        search = make(project, kind, game, simulations)
        for board in boards:
            search.getActionProb(board)
        return Work(len(boards) * simulations)

    return play


def row(size, simulations):
    return Row(f"alpha-zero-general, Othello {size}, {simulations} simulations", "sims/s", 3)


@WORKLOADS
def test_alpha_zero_general_ours(measure, project, size, simulations):
    measure(row(size, simulations), playing(project, MCTS, size, simulations), rounds=3)


@WORKLOADS
def test_alpha_zero_general_peer(measure, project, size, simulations):
    search = playing(project, project("MCTS").MCTS, size, simulations)
    measure(row(size, simulations), search, peer="its MCTS", rounds=3, warm_up=lambda: None)


def test_alpha_zero_general_strength_ours(scoreboard, project):
    """In its own Arena. Each side draws its first moves from its visits, so that games differ."""
    game, games = othello(project, 6), 200
    random, points = np.random.default_rng(0), 0

    def player(kind):
        search = make(project, kind, game, 25)

        def act(board):
            shares = search.getActionProb(board, temp=int(np.count_nonzero(board) < 12))
            return random.choice(len(shares), p=shares)

        return act

    for _ in range(games // 2):
        arena = project("Arena").Arena(player(MCTS), player(project("MCTS").MCTS), game)
        wins, _, draws = arena.playGames(2)
        points += wins + draws / 2
    figure = Figure(100 * points / games, note=f"+- {98 / games**0.5:.0f} (95%) in {games} games")
    scoreboard.record(Row("against alpha-zero-general", "% points", 45, relative=False), figure)
