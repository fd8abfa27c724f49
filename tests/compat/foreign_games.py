"""Small games written to other libraries' interfaces."""

import runpy
from importlib.metadata import distribution

import numpy as np

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def original_mcts():
    """PyPI's `mcts`, whose module the package of monte-carlo-tree-search hides."""
    return runpy.run_path(str(distribution("mcts").locate_file("mcts.py")))["mcts"]


def winner(cells):
    return next((cells[a] for a, b, c in LINES if cells[a] == cells[b] == cells[c] != 0), 0)


class Crosses:
    """A state of tic-tac-toe, for both `mcts` packages. An action is a pair (row, column)."""

    def __init__(self, cells=(0,) * 9, mover=1):
        self.cells, self.mover = cells, mover

    def get_current_player(self):
        return self.mover

    def get_possible_actions(self):
        return [divmod(cell, 3) for cell in range(9) if not self.cells[cell]]

    def take_action(self, action):
        cell = 3 * action[0] + action[1]
        return type(self)((*self.cells[:cell], self.mover, *self.cells[cell + 1 :]), -self.mover)

    def is_terminal(self):
        return bool(winner(self.cells)) or all(self.cells)

    def get_reward(self):
        return winner(self.cells)

    getPossibleActions, takeAction = get_possible_actions, take_action
    isTerminal, getReward = is_terminal, get_reward


class BoardCrosses:
    """Tic-tac-toe for alpha-zero-general."""

    def getInitBoard(self):
        return np.zeros((3, 3), int)

    def getBoardSize(self):
        return 3, 3

    def getActionSize(self):
        return 9

    def getNextState(self, board, player, action):
        board = board.copy()
        board.flat[action] = player
        return board, -player

    def getValidMoves(self, board, player):
        return (board.ravel() == 0).astype(int)

    def getGameEnded(self, board, player):
        return player * winner(board.ravel().tolist()) or (1e-4 if board.all() else 0)

    def getCanonicalForm(self, board, player):
        return player * board

    def getSymmetries(self, board, pi):
        grid = np.reshape(pi, (3, 3))
        return [(np.rot90(board, k), list(np.rot90(grid, k).ravel())) for k in range(4)]

    def stringRepresentation(self, board):
        return board.tobytes()
