"""Makes learning batches from the replay, through a pool of fixed size."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quickwood.episodes import offsets_of
from quickwood.training.replay import Replay
from quickwood.training.shards import Rows
from quickwood.training.symmetry import Symmetries

POOL_BYTES = 24 << 20
_POOL_BATCHES = 128


@dataclass(frozen=True)
class Examples:
    """Legal actions and policies are `[rows, most legal actions]`; `real` is false for padding."""

    fields: dict[str, NDArray[Any]]
    legal: NDArray[np.int64]
    real: NDArray[np.bool_]
    policies: NDArray[np.float16]
    values: NDArray[np.float32]

    def part(self, rows: slice) -> "Examples":
        fields = {name: array[rows] for name, array in self.fields.items()}
        return Examples(
            fields, self.legal[rows], self.real[rows], self.policies[rows], self.values[rows]
        )


class Sampler:
    """Reads row groups from all over the window, shuffles them together, and uses each row once."""

    def __init__(
        self,
        replay: Replay,
        symmetries: Symmetries | None,
        window: float,
        random: np.random.Generator,
    ) -> None:
        self._replay = replay
        self._symmetries = symmetries
        self._window = window
        self._random = random
        self._pool: Rows | None = None
        self._starts = self._order = np.empty(0, np.int64)

    def sample(self, size: int) -> Examples | None:
        """At most `size` rows, or None if there are not even two."""
        if len(self._order) < size:
            self._refill(size)
        if self._pool is None or len(self._order) < 2:
            return None
        pool, rows, self._order = self._pool, self._order[:size], self._order[size:]
        counts = pool.num_legal[rows, np.newaxis]
        columns = np.arange(counts.max())
        real = columns < counts
        entries = self._starts[rows, np.newaxis] + columns * real
        return Examples(
            {name: array.take(rows, axis=0) for name, array in pool.fields.items()},
            pool.legal.take(entries),
            real,
            pool.policies.take(entries),
            pool.values[rows],
        )

    def _refill(self, size: int) -> None:
        self._pool = None
        count = max(2 * size, min(_POOL_BATCHES * size, POOL_BYTES // self._replay.bytes_per_row))
        groups = self._replay.draw(self._window, count, self._random)
        if not groups:
            return
        if self._symmetries is not None:
            groups = [self._symmetries.apply(group, self._random) for group in groups]
        self._pool = Rows.join(groups)
        self._starts = offsets_of(self._pool.num_legal)
        self._order = self._random.permutation(len(self._pool))
