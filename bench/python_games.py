"""Games in plain Python."""

import numpy as np
from numpy.typing import NDArray

# The mover's stones, the other player's, the moves made, and whether the last of them won.
# A column takes seven bits, bottom first; its empty seventh keeps lines from wrapping round.
Position = tuple[int, int, int, bool]

_CELL_BITS = np.array([[7 * column + 5 - row for column in range(7)] for row in range(6)])
_PLANE_BITS = np.stack([_CELL_BITS, _CELL_BITS + 64])


class ConnectFour:
    """The same actions and observations as the built-in game."""

    num_actions = 7
    num_players = 2
    returns_range = (-1.0, 1.0)

    def initial_state(self) -> Position:
        return 0, 0, 0, False

    def current_player(self, state: Position) -> int:
        return state[2] % 2

    def legal_actions(self, state: Position) -> list[int]:
        stones = state[0] | state[1]
        return [column for column in range(7) if not stones >> (7 * column + 5) & 1]

    def next_state(self, state: Position, action: int) -> Position:
        mine, theirs, moves, _ = state
        bottom = 1 << 7 * action
        mine |= ((mine | theirs) + bottom) & 63 * bottom
        for step in (1, 6, 7, 8):
            pairs = mine & mine >> step
            if pairs & pairs >> 2 * step:
                return theirs, mine, moves + 1, True
        return theirs, mine, moves + 1, False

    def is_terminal(self, state: Position) -> bool:
        return state[3] or state[2] == 42

    def returns(self, state: Position) -> tuple[float, float]:
        if not state[3]:
            return 0.0, 0.0
        return (1.0, -1.0) if state[2] % 2 else (-1.0, 1.0)

    def observation(self, state: Position) -> NDArray[np.uint8]:
        packed = np.frombuffer((state[0] | state[1] << 64).to_bytes(16, "little"), np.uint8)
        return np.unpackbits(packed, bitorder="little")[_PLANE_BITS]


class NearlyFree:
    """An endless game of Connect Four's shape whose methods cost almost nothing.

    Subtracting its methods' time from a search's leaves a remainder well above the noise.
    """

    num_actions = 7
    num_players = 2
    returns_range = (-1.0, 1.0)

    def __init__(self) -> None:
        pictures = np.random.default_rng(0).random((1021, 2, 6, 7)) < 0.15
        self._observations = list(pictures.astype(np.uint8))

    def initial_state(self) -> int:
        return 0

    def current_player(self, state: int) -> int:
        return state & 1

    def legal_actions(self, state: int) -> tuple[int, ...]:
        return 0, 1, 2, 3, 4, 5, 6

    def next_state(self, state: int, action: int) -> int:
        # An odd factor and an odd term flip the lowest bit, which is the player to move.
        return (15 * state + 2 * action + 1) & 0x3FFFFFFF

    def is_terminal(self, state: int) -> bool:
        return False

    def returns(self, state: int) -> tuple[float, float]:
        return 0.0, 0.0

    def observation(self, state: int) -> NDArray[np.uint8]:
        return self._observations[state % 1021]
