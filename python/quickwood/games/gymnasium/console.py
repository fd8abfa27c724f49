"""Lets an Atari environment be copied, so that it can be searched through its wrappers."""

from functools import partial
from typing import Any

from quickwood.games.emulator import Emulator, snapshot_of
from quickwood.games.gymnasium.luck import Luck


class Console:
    """Stands in for an `ALEInterface`. A copy is a few bytes, since all run on one emulator.

    Its screen is right only after a frame of its own.
    """

    def __init__(self, parts: Any, snapshot: bytes, held: Any) -> None:
        # A function, since those are not copied. It gives the emulator, luck and stickiness.
        self._parts = parts
        self._snapshot, self._held = snapshot, held

    @staticmethod
    def like(env: Any, luck: Luck) -> "Console":
        parts = Emulator(env), luck, env.ale.getFloat("repeat_action_probability")
        return Console(lambda: parts, parts[0].switched_on, None)

    def showing(self, ale: Any) -> "Console":
        """One in the state of `ale`, which does not tell what action would stick."""
        return Console(self._parts, snapshot_of(ale), None)

    def act(self, button: Any, strength: float = 1.0) -> Any:
        _, luck, stickiness = self._parts()
        if self._held in (None, button.value) or luck.uniform() >= stickiness:
            self._held = button.value
        return self._run("act", type(button)(self._held), strength)

    def reset_game(self) -> None:
        self._held = 0
        self._run("reset_game")

    def loadROM(self, path: Any) -> None:
        self._snapshot = self._parts()[0].switched_on

    def setInt(self, key: str, value: int) -> None:
        """Only the seed is ever set, and the emulator draws no numbers."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        emulator = self._parts()[0]
        if name.startswith("set"):
            return partial(self._run, name)
        emulator.show(self._snapshot)
        return getattr(emulator.ale, name)

    def _run(self, name: str, *arguments: Any) -> Any:
        emulator = self._parts()[0]
        emulator.restore(self._snapshot)
        result = getattr(emulator.ale, name)(*arguments)
        self._snapshot = emulator.save()
        return result
