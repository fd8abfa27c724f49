"""An OpenSpiel game's observation tensor, with the player to move."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

# Games whose source writes only whole numbers below 256, whatever the parameters. A sample of
# positions could not show that: a fraction may first appear late in a game.
# fmt: off
_BYTE_VALUED = {
    "amazons", "breakthrough", "catch", "checkers", "chinese_checkers", "cliff_walking", "clobber",
    "connect_four", "dots_and_boxes", "einstein_wurfelt_nicht", "go", "gomoku", "havannah", "hex",
    "hive", "lines_of_action", "maedn", "mnk", "nim", "nine_mens_morris", "othello", "pentago",
    "pig", "tic_tac_toe", "twixt", "ultimate_tic_tac_toe", "xiangqi", "y",
}
# fmt: on


class Observer:
    """The first axis gains a slice for each seat after the first, all ones when it is to move.

    It is set up on first use, so that a game whose tensor fails can still be searched without one.
    """

    def __init__(self, game: Any) -> None:
        self._game = game
        self._source: Any = None
        self._lock = threading.Lock()  # the source has one buffer

    def observe(self, state: Any) -> NDArray[Any]:
        """Seat 0's view where no player is to move."""
        seat = max(state.current_player(), 0)
        with self._lock:
            if self._source is None:
                self._set_up()
            self._source.set_from(state, seat)
            observation, tensor = self._blanks[seat].copy(), self._source.tensor
            observation.ravel()[: len(tensor)] = tensor
        return observation

    def _set_up(self) -> None:
        game = self._game
        kind, seats = game.get_type(), game.num_players()
        if kind.provides_observation_tensor:
            shape, view = game.observation_tensor_shape(), None
        else:
            shape, view = game.information_state_tensor_shape(), INFO_STATE_OBS_TYPE
        planes, *rest = _as_planes(game, tuple(shape))
        dtype = np.uint8 if kind.short_name in _BYTE_VALUED else np.float32
        self._blanks: list[NDArray[Any]] = [
            np.zeros((planes + seats - 1, *rest), dtype) for _ in range(seats)
        ]
        for seat in range(1, seats):
            self._blanks[seat][planes + seat - 1] = 1
        self._source = make_observation(game, view)


def _as_planes(game: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Gives a flat board the three axes that convolutions need."""
    parameters = game.get_parameters()
    if game.get_type().short_name == "gomoku" and parameters["dims"] == 2:
        return shape[0], parameters["size"], parameters["size"]
    return (1, *shape) if len(shape) == 2 and game.num_players() == 1 else shape
