"""An Atari console of our own, which can be put in any saved state."""

import threading
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
from ale_py import ALEInterface, ALEState, roms
from numpy.typing import NDArray

from quickwood.errors import GameError
from quickwood.playouts import pick

SIDE = 84  # of a frame, in pixels
_TRIAL_STEPS = 100


def snapshot_of(ale: ALEInterface) -> bytes:
    """Without the generator of sticky actions. As bytes, it has a size and a hash."""
    return ale.cloneState().serialize()


class Emulator:
    """It runs the same cartridge as `env`, with no window and no sticky actions.

    Hold `lock` from `restore` to the last look at `ale`.
    """

    def __init__(self, env: Any) -> None:
        self.lock = threading.RLock()
        self.ale = ALEInterface()  # `env` has already turned the banner off, for all consoles
        self.ale.setFloat("repeat_action_probability", 0.0)
        limit = "max_num_frames_per_episode"
        self.ale.setInt(limit, env.ale.getInt(limit))
        self.ale.setBool("sound_obs", env.ale.getBool("sound_obs"))
        self.ale.loadROM(str(roms.get_rom_path(env._game)))
        if env._game_mode is not None:
            self.ale.setMode(env._game_mode)
        if env._game_difficulty is not None:
            self.ale.setDifficulty(env._game_difficulty)
        self.switched_on = self.save()
        if not self._restores_faithfully():
            raise GameError(
                f"the Atari game {env._game} cannot be searched: ale-py's restore_state leaves out "
                "part of its state, so a copy made in mid-episode plays differently"
            )
        height, width = self.ale.getScreenDims()
        self._screens = np.empty((2, height, width), np.uint8)
        self._rows, self._columns = _Shrinker(height), _Shrinker(width)

    def save(self) -> bytes:
        self._at: bytes | None = snapshot_of(self.ale)
        return self._at

    def show(self, snapshot: bytes) -> None:
        """Puts the console in that state, only to be read. Its screen may be stale."""
        if self._at is not snapshot:
            self.ale.restoreState(ALEState(snapshot))
        self._at = snapshot

    def restore(self, snapshot: bytes) -> None:
        """Readies the console to run on from `snapshot`."""
        self.show(snapshot)
        self._at = None

    def run(self, buttons: Sequence[Any]) -> int:
        """Holds each for one frame, and returns the points."""
        return sum(map(self.ale.act, buttons))

    def _restores_faithfully(self) -> bool:
        """Random play must fill the memory alike when its steps are taken in reverse order."""
        random, buttons, steps = Random(0), self.ale.getMinimalActionSet(), []
        self.restore(self.switched_on)
        self.ale.reset_game()
        for _ in range(_TRIAL_STEPS):
            before, held = snapshot_of(self.ale), [pick(buttons, random)] * 4
            steps.append((before, held, self.run(held), self.ale.getRAM().tobytes()))
        for before, held, *result in reversed(steps):
            self.restore(before)
            if [self.run(held), self.ale.getRAM().tobytes()] != result:
                return False
        return True

    def film(self, buttons: Sequence[Any]) -> tuple[int, NDArray[np.uint8]]:
        """As `run`, with the brighter of the last two screens, since many sprites flicker."""
        points, shots = 0, 0
        for left, button in enumerate(buttons, 1 - len(buttons)):
            points += self.ale.act(button)
            over = self.ale.game_over()
            if left >= -1 or over:
                self.ale.getScreenGrayscale(self._screens[shots])
                shots += 1
            if over:
                break
        return points, self.shrink(self._screens[:shots].max(axis=0))

    def shrink(self, screen: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Averages over areas, in integers, so that all processors give the same pixels."""
        sums = self._columns(np.ascontiguousarray(self._rows(screen).T)).T
        whole = self._rows.whole * self._columns.whole
        return ((sums + whole // 2) // whole).astype(np.uint8, order="C")


class _Shrinker:
    """Sums `length` rows into SIDE, each weighted by its overlap. The weights add up to `whole`."""

    def __init__(self, length: int) -> None:
        unit = np.gcd(length, SIDE)
        self.whole, row = int(length // unit), SIDE // unit
        starts = np.arange(SIDE) * self.whole
        rows = starts // row + np.arange(-(-length // SIDE) + 1)[:, np.newaxis]
        overlaps = np.minimum(starts + self.whole, (rows + 1) * row) - np.maximum(
            starts, rows * row
        )
        used = (overlaps > 0).any(axis=1)
        self._rows = rows[used].clip(max=length - 1)
        self._weights = overlaps[used].clip(min=0).astype(np.uint32)[..., np.newaxis]

    def __call__(self, image: NDArray[Any]) -> NDArray[np.uint32]:
        sums: NDArray[np.uint32] = (image.take(self._rows, 0) * self._weights).sum(0, np.uint32)
        return sums
