"""NumPy evaluators for Connect Four, and a meter for any evaluator."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Outputs = tuple[NDArray[np.float32], NDArray[np.float32]]
Evaluator = Callable[[Any], Any]

_WEIGHTS = np.random.default_rng(0).normal(scale=0.15, size=(84, 8)).astype(np.float32)


def linear_model(observations: Any, xp: Any = np) -> Any:
    """Logits and values from one small product, in `xp`: NumPy or `jax.numpy`.

    They are meaningless but varied: equal outputs would grow equal trees, which flatter any search.
    """
    outputs = xp.asarray(observations.reshape(-1, 84), dtype=xp.float32) @ _WEIGHTS
    return outputs[:, :7], xp.tanh(outputs[:, 7])


def linear(batch: Any) -> Outputs:
    return linear_model(batch.observations)


def _lines_of_four() -> NDArray[np.float32]:
    """`[42 cells, 69 lines]`: 1 where the cell is on the line."""
    lines = [
        [7 * (row + i * down) + column + i * right for i in range(4)]
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        for row in range(6 - 3 * down)
        for column in range(7)
        if 0 <= column + 3 * right < 7
    ]
    return np.eye(42, dtype=np.float32)[lines].sum(axis=1).T


_LINES = _lines_of_four()
# A line's code is the mover's stones on it plus five times the other player's.
_LINE_CODES = np.concatenate([_LINES, 5 * _LINES])
_LINE_WORTH = np.zeros(25, np.float32)
_LINE_WORTH[[1, 2, 3]] = 0.02, 0.08, 0.3
_LINE_WORTH[[5, 10, 15]] = -_LINE_WORTH[[1, 2, 3]]
_LINE_COLUMNS = _LINES.reshape(6, 7, 69).any(axis=0).T.astype(np.float32)


def open_lines(batch: Any) -> Outputs:
    """An informative heuristic: a line of four is worth more as one player alone fills it.

    The value is the balance of such lines, and the prior favours the columns that cross them.
    """
    codes = batch.observations.reshape(-1, 84) @ _LINE_CODES
    worth = _LINE_WORTH.take(codes.astype(np.intp))
    return np.abs(worth) @ _LINE_COLUMNS, np.tanh(worth.sum(axis=1))


class Metered:
    """Counts an evaluator's positions and the time inside it."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.evaluations = 0
        self.seconds = 0.0

    @property
    def version(self) -> Any:
        """Missing where the evaluator's is, so that the search caches the two alike."""
        return self._evaluator.version

    def __call__(self, batch: Any) -> Any:
        start = perf_counter()
        outputs = self._evaluator(batch)
        self.seconds += perf_counter() - start
        self.evaluations += len(batch)
        return outputs
