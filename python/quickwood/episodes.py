"""The games that self-play returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray


def map_observations(function: Callable[[Any], Any], observations: Any) -> Any:
    """Applies `function` to the lone array, or to each array of a dict."""
    if isinstance(observations, dict):
        return {name: function(array) for name, array in observations.items()}
    return None if observations is None else function(observations)


def offsets_of(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


@dataclass(slots=True, eq=False)
class Episode:
    """One game, with a row for each decision that a search made.

    Attributes:
        observations: `[rows, ...]`, or a dict of such. None if the game has no `observation`.
        players: who was to move.
        actions: what they played.
        legal: the legal actions of all rows, flat. Row i has `legal[offsets[i]:offsets[i + 1]]`.
        policies: the search's policy, aligned with `legal`.
        offsets: see `legal`.
        value_targets: the reward still to come, as an evaluator gives it: `[rows]` for the player
            to move where that tells everyone's, else `[rows, num_players]`, starting with them.
        returns: each seat's total reward.
        truncated: whether `max_moves` cut the game short.
        moves: every step from the initial state, the random opening and chance included.
        simulations: those that its searches ran.
    """

    observations: Any
    players: NDArray[np.int64]
    actions: NDArray[np.int64]
    legal: NDArray[np.int64]
    policies: NDArray[np.float32]
    offsets: NDArray[np.int64]
    value_targets: NDArray[np.float32]
    returns: NDArray[np.float64]
    truncated: bool
    moves: NDArray[np.int64]
    simulations: int
    num_actions: int

    def __len__(self) -> int:
        return len(self.actions)

    def dense_policies(self) -> NDArray[np.float32]:
        """`[rows, num_actions]`, with 0 for illegal actions."""
        return self._dense(self.policies)

    def dense_legal(self) -> NDArray[np.bool_]:
        """`[rows, num_actions]`, true for legal actions."""
        return self._dense(np.ones(len(self.legal), bool))

    def _dense(self, entries: NDArray[Any]) -> NDArray[Any]:
        dense = np.zeros((len(self), self.num_actions), entries.dtype)
        dense[np.repeat(np.arange(len(self)), np.diff(self.offsets)), self.legal] = entries
        return dense


@dataclass(slots=True, eq=False)
class Episodes:
    """Many episodes end to end, as the core gives them. `value_targets` and `returns` are flat."""

    observations: Any
    players: NDArray[np.int64]
    actions: NDArray[np.int64]
    num_legal: NDArray[np.int64]
    value_targets: NDArray[np.float32]
    legal: NDArray[np.int64]
    policies: NDArray[np.float32]
    lengths: NDArray[np.int64]
    returns: NDArray[np.float64]
    truncated: NDArray[np.bool_]
    num_moves: NDArray[np.int64]
    moves: NDArray[np.int64]
    simulations: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.lengths)

    def split(self, num_actions: int, num_values: int) -> Iterator[Episode]:
        """Each has its own arrays, so keeping one keeps no other."""
        row_at, move_at, legal_at = map(offsets_of, (self.lengths, self.num_moves, self.num_legal))
        targets = (
            self.value_targets.reshape(-1, num_values) if num_values > 1 else self.value_targets
        )
        for index, returns in enumerate(np.split(self.returns, len(self)) if self else ()):
            rows = np.arange(row_at[index], row_at[index + 1])
            offsets = legal_at[row_at[index] : row_at[index + 1] + 1]
            yield Episode(
                observations=map_observations(itemgetter(rows), self.observations),
                players=self.players[rows],
                actions=self.actions[rows],
                legal=self.legal[offsets[0] : offsets[-1]].copy(),
                policies=self.policies[offsets[0] : offsets[-1]].copy(),
                offsets=offsets - offsets[0],
                value_targets=targets[rows],
                returns=returns.copy(),
                truncated=bool(self.truncated[index]),
                moves=self.moves[move_at[index] : move_at[index + 1]].copy(),
                simulations=int(self.simulations[index]),
                num_actions=num_actions,
            )
