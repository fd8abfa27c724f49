"""A game of any width and length, whose own methods cost next to nothing."""

import numpy as np

from quickwood import Batch


class Shaped:
    """A state is the number of moves made and a hash of them, which decides the winner."""

    num_players = 2
    returns_range = (-1, 1)

    def __init__(self, actions: int = 0, legal: int = 8, length: int = 50) -> None:
        self.num_actions = max(actions, legal)
        self.max_moves = self.length = length
        self.legal = list(range(0, self.num_actions, self.num_actions // legal))[:legal]

    def initial_state(self) -> tuple[int, int]:
        return 0, 1

    def current_player(self, state: tuple[int, int]) -> int:
        return state[0] & 1

    def legal_actions(self, state: tuple[int, int]) -> list[int]:
        return self.legal

    def next_state(self, state: tuple[int, int], action: int) -> tuple[int, int]:
        return state[0] + 1, (state[1] * 48271 + action + 1) % 2147483647

    def is_terminal(self, state: tuple[int, int]) -> bool:
        return state[0] == self.length

    def returns(self, state: tuple[int, int]) -> tuple[int, int]:
        result = (state[1] >> 8) % 3 - 1 if state[0] == self.length else 0
        return result, -result

    def observation(self, state: tuple[int, int]) -> np.ndarray:
        return np.array(state, np.int32)


class Noise:
    """Answers with a slice of numbers that were drawn beforehand, so it costs next to nothing."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._logits = self._random.standard_normal(1 << 22, np.float32)
        self._values = self._random.uniform(-0.5, 0.5, 1 << 22)
        self._at = 0

    def __call__(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        at = self._at = (self._at + 7919) % (1 << 20)
        return self._logits[at : at + batch.offsets[-1]], self._values[at : at + len(batch)]
