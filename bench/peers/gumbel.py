"""gumbel-mcts, with Connect Four in Numba."""

from collections.abc import Callable, Sequence
from typing import Any

import gumbel_mcts
import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray

from bench.evaluators import linear_model
from bench.openings import Moves
from bench.timing import Work

Board = NDArray[np.int8]
Network = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


@njit(inline="always")
def _run_length(board: Board, row: int, column: int, down: int, right: int) -> int:
    """How many of the mover's stones follow a cell in one direction."""
    length = 0
    row, column = row + down, column + right
    while 0 <= row < 6 and 0 <= column < 7 and board[7 * row + column]:
        length += 1
        row, column = row + down, column + right
    return length


@njit
def _open_columns(board: Board, player: int) -> tuple[bool, ...]:
    # The search asks at every step of a descent, and a tuple spares it an array's allocation.
    return (
        board[0] == board[42],
        board[1] == board[43],
        board[2] == board[44],
        board[3] == board[45],
        board[4] == board[46],
        board[5] == board[47],
        board[6] == board[48],
    )


@njit
def _step(board: Board, column: int, player: int) -> tuple[float, int, bool, Board]:
    row = 5
    while board[7 * row + column] != board[42 + 7 * row + column]:
        row -= 1
    board[7 * row + column] = 1
    won = False
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        ahead = _run_length(board, row, column, down, right)
        won |= ahead + _run_length(board, row, column, -down, -right) >= 3
    for cell in range(42):
        board[cell], board[42 + cell] = board[42 + cell], board[cell]
    if won:
        return 1.0, player, True, board
    return 0.0, 0, row == 0 and True not in _open_columns(board, player), board


class Rules:
    """A board is the flattened observation, so a leaf reaches the network with no encoding."""

    NUM_ACTIONS = MAX_LEGAL_MOVES = 7
    BOARD_SHAPE = (84,)
    MAX_MOVES = 42
    PLAYER_1, PLAYER_2 = 1, 2
    fast_step = staticmethod(_step)
    get_valid_mask = staticmethod(_open_columns)


def linear(observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    logits, values = linear_model(observations.numpy())
    return torch.from_numpy(logits), torch.from_numpy(values)


class Searcher:
    """Runs `gumbel_mcts.PUCT` in storage allocated once.

    Its `GumbelDense` is about half as fast here, and `GumbelSparse` expands each leaf in Python.
    """

    logic = Rules

    def __init__(self, roots: Sequence[Moves], network: Network, *, simulations: int) -> None:
        self._network = network
        self._simulations = simulations
        self._evaluations = 0
        self._boards = np.zeros((len(roots), *Rules.BOARD_SHAPE), np.int8)
        for board, moves in zip(self._boards, roots, strict=True):
            for ply, move in enumerate(moves):
                _step(board, move, 1 + ply % 2)
        self._players = np.array([1 + len(moves) % 2 for moves in roots], np.int8)
        nodes = len(roots) * (simulations + 1) + 1
        self._trees = gumbel_mcts.PUCT(len(roots), nodes, Rules, device="cpu")

    def forward_for_mcts(self, batch: dict[str, torch.Tensor]) -> dict[str, Any]:
        logits, values = self._network(batch["boards"].view(-1, 2, 6, 7))
        self._evaluations += len(values)
        # Along a last axis this short, torch's softmax is several times slower than along a first.
        return {"policy": logits.T.softmax(dim=0).T, "value": values}

    def run(self, simulations: int | None = None) -> Work:
        games = list(range(len(self._boards)))
        self._evaluations = 0
        self._trees.reset()
        self._trees.initialize_roots(games, self._boards, self._players)
        with torch.inference_mode():
            self._trees.run_simulation_batch(self, games, simulations or self._simulations)
        return Work(int(self._trees.get_all_root_visits().sum()), self._evaluations)
