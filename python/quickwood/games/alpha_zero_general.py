"""Games written to the `Game` interface of alpha-zero-general."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quickwood.errors import GameError

_RULES = (
    *("getInitBoard", "getActionSize", "getNextState", "getValidMoves"),
    *("getGameEnded", "getCanonicalForm", "stringRepresentation"),
)
_DRAW = 0.01  # a result nearer to 0 than this stands for a draw


class Position(NamedTuple):
    board: Any  # in canonical form: the player to move is 1
    seat: int
    result: float  # getGameEnded's, for the player to move


def has_interface(game: object) -> bool:
    foreign = hasattr(game, "getInitBoard") and not hasattr(game, "initial_state")
    return foreign and not isinstance(game, type)


class BoardRules:
    """All that a search needs. Like the original's search, it plays on canonical boards."""

    num_players = 2

    def __init__(self, game: Any) -> None:
        self.name = type(game).__qualname__
        if missing := [method for method in _RULES if not hasattr(game, method)]:
            raise GameError(f"{self.name} has no {', '.join(missing)}")
        self.game = game
        self.num_actions = int(game.getActionSize())

    def state_of(self, board: Any, player: int = 1) -> Position:
        """The state in which `player`, 1 or -1, is to move on `board`."""
        return self.position(self.game.getCanonicalForm(board, player), int(player != 1))

    def position(self, canonical_board: Any, seat: int) -> Position:
        return Position(canonical_board, seat, float(self.game.getGameEnded(canonical_board, 1)))

    def initial_state(self) -> Position:
        return self.state_of(self.game.getInitBoard())

    def current_player(self, state: Position) -> int:
        return state.seat

    def legal_actions(self, state: Position) -> Sequence[int]:
        legal: list[int] = np.flatnonzero(self.game.getValidMoves(state.board, 1)).tolist()
        return legal

    def next_state(self, state: Position, action: int) -> Position:
        board, player = self.game.getNextState(state.board, 1, action)
        seat = state.seat if player == 1 else 1 - state.seat
        return self.position(self.game.getCanonicalForm(board, player), seat)

    def is_terminal(self, state: Position) -> bool:
        return state.result != 0

    def returns(self, state: Position) -> tuple[float, float]:
        if abs(state.result) < _DRAW:
            return 0.0, 0.0
        return (-state.result, state.result) if state.seat else (state.result, -state.result)

    def state_key(self, state: Position) -> tuple[Any, int]:
        return self.game.stringRepresentation(state.board), state.seat


class AlphaZeroGeneralGame(BoardRules):
    """An alpha-zero-general game as one of ours.

    The observation is the canonical board in float32, and a flat board is one plane.
    """

    returns_range = (-1.0, 1.0)

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self._board_shape = self.initial_state().board.astype(np.float32).shape
        self._shape = (1, *self._board_shape) if len(self._board_shape) == 2 else self._board_shape

    def observation(self, state: Position) -> NDArray[np.float32]:
        board: NDArray[np.float32] = state.board.astype(np.float32)
        return board.reshape(self._shape)

    def symmetries(self, observation: NDArray[Any]) -> list[tuple[NDArray[Any], NDArray[np.int64]]]:
        board = observation.reshape(self._board_shape).copy()
        return [
            (np.reshape(image, self._shape).astype(observation.dtype), np.array(order, np.int64))
            for image, order in self.game.getSymmetries(board, list(range(self.num_actions)))
        ]

    def render(self, state: Position) -> str:
        return str(state.board)
