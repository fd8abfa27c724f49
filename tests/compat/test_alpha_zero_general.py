import math
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
import small_runs
from foreign_games import BoardCrosses

import quickwood as qw
from quickwood.compat.alpha_zero_general import MCTS, AlphaZeroGeneralGame


class Net:
    def __init__(self, size=9):
        self.size, self.calls = size, 0

    def predict(self, board):
        self.calls += 1
        random = np.random.default_rng(zlib.crc32(board.tobytes()))
        return random.dirichlet([3] * self.size), random.uniform(-0.3, 0.3, 1)


class BatchedNet(Net):
    largest = 0

    def predict_batch(self, boards):
        self.largest = max(self.largest, len(boards))
        return zip(*map(self.predict, boards), strict=True)


def searcher(game=None, net=None, simulations=200):
    return MCTS(game or BoardCrosses(), net or Net(), {"numMCTSSims": simulations, "cpuct": 1.5})


def textbook_visits(game, net, board, simulations, c):
    """AlphaZero's search, by its paper."""
    tree = {}

    def visit(path, board):
        if ended := game.getGameEnded(board, 1):
            return round(ended)
        if path not in tree:
            prior, (value,) = net.predict(board)
            prior = prior * game.getValidMoves(board, 1)
            tree[path] = prior / prior.sum(), np.zeros(9), np.zeros(9)
            return value
        prior, visits, totals = tree[path]
        urge = c * prior * math.sqrt(1 + visits.sum()) / (1 + visits)
        action = np.where(prior > 0, totals / np.maximum(visits, 1) + urge, -np.inf).argmax()
        value = -visit((*path, action), game.getCanonicalForm(*game.getNextState(board, 1, action)))
        visits[action] += 1
        totals[action] += value
        return value

    for _ in range(1 + simulations):
        visit((), board)
    return tree[()][1]


@pytest.mark.parametrize("cells", [[0] * 9, [1, 0, 0, 0, -1, 0, 0, 0, -1]])
@pytest.mark.parametrize("temp", [1, 0.5, 1e-3])
def test_probabilities_are_the_textbooks_visits_to_a_power(cells, temp):
    board = np.reshape(cells, (3, 3))
    visits = textbook_visits(BoardCrosses(), Net(), board, 200, 1.5)
    expected = (visits / visits.max()) ** (1 / temp)
    probabilities = searcher().getActionProb(board, temp=temp)
    assert type(probabilities) is list
    assert probabilities == pytest.approx(expected / expected.sum())


@pytest.mark.parametrize("net", [Net, BatchedNet])
def test_a_loop_like_the_originals_plays_tic_tac_toe_to_a_draw(net):
    game, search = BoardCrosses(), searcher(net=net(), simulations=1500)
    board, player = game.getInitBoard(), 1
    while not game.getGameEnded(board, player):
        probabilities = search.getActionProb(game.getCanonicalForm(board, player), temp=0)
        assert sorted(probabilities) == [0] * 8 + [1]
        board, player = game.getNextState(board, player, np.argmax(probabilities))
    assert game.getGameEnded(board, player) == 1e-4
    assert net is Net or search.nnet.largest > 16


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_it_goes_on_from_its_tree_whoever_is_to_move(moves):
    game, search = BoardCrosses(), searcher(simulations=400)
    board = game.getInitBoard()
    best = np.argmax(search.getActionProb(board))
    search.args["numMCTSSims"] = 1
    for _ in range(moves):
        board = game.getCanonicalForm(*game.getNextState(board, 1, best))
        best = np.flatnonzero(board == 0)[0]
    assert np.count_nonzero(search.getActionProb(board)) > 1


class Sticks(BoardCrosses):
    """Action 0 passes, for ever if both do. Action 1 gives another turn, where 2 wins."""

    def getInitBoard(self):
        return np.zeros((1, 1), int)

    def getCanonicalForm(self, board, player):
        return board

    def getActionSize(self):
        return 3

    def getNextState(self, board, player, action):
        return np.full((1, 1), action), player if action == 1 else -player

    def getValidMoves(self, board, player):
        return [0, 0, 1] if board[0, 0] == 1 else [1, 1, 0]

    def getGameEnded(self, board, player):
        return -1 if board[0, 0] == 2 else 0


def test_repeating_positions_and_extra_turns_are_searched_rightly():
    search = searcher(Sticks(), Net(3), simulations=5000)
    assert search.getActionProb(Sticks().getInitBoard())[1] > 0.9


def test_a_network_that_gives_no_legal_move_a_chance_counts_as_uniform():
    net = SimpleNamespace(predict=lambda board: (np.zeros(9), 0.0))
    assert searcher(net=net, simulations=9).getActionProb(np.zeros((3, 3), int)) == pytest.approx(
        [1 / 9] * 9
    )


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="args has no cpuct"):
        MCTS(BoardCrosses(), Net(), SimpleNamespace(numMCTSSims=5))
    with pytest.raises(qw.EvaluatorError, match=r"predict\(\) gave shapes \(8,\)"):
        searcher(net=Net(8)).getActionProb(np.zeros((3, 3), int))
    with pytest.raises(qw.GameError, match="game is over"):
        searcher().getActionProb(np.ones((3, 3), int))
    with pytest.raises(qw.GameError, match="has no getInitBoard"):
        searcher(game=object())


def test_its_game_has_our_rules_of_tic_tac_toe():
    game = AlphaZeroGeneralGame(BoardCrosses())
    assert qw.Player(game).think(game.initial_state(), simulations=10**6).proven == 0
    lost = game.state_of(np.array([[1, 1, 1], [-1, -1, 0], [0, 0, 0]]), -1)
    assert game.returns(lost) == (1, -1)
    state = game.next_state(game.initial_state(), 1)
    for image, order in game.symmetries(game.observation(state)):
        assert image.ravel()[list(order).index(1)] == -1


def test_its_game_trains_and_opens_as_it_is(tmp_path):
    small_runs.train(BoardCrosses(), tmp_path, games=10)
    player = qw.load_player(tmp_path, game=BoardCrosses())
    assert player.act(player.game.state_of(np.array([[1, 1, 0], [-1, -1, 0], [1, 0, 0]]), -1)) == 5
