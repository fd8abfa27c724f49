"""The result of a search."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(slots=True, eq=False)
class Analysis:
    """What a search found. All values are reward still to come, for the player at the root.

    Attributes:
        action: the move to play.
        actions: the legal actions, in the game's order. The next four arrays align with it.
        visits: simulations through each move, those of a reused tree included.
        q: each move's mean value, or its exact one. An unvisited move has the root's mean.
        prior: the evaluator's policy, without noise.
        policy: the search's policy. It leaves out the moves that a proof rules out.
        value: the `q` of the best move.
        proven: the exact value, or None.
        line: the main line, from `action` on, chance outcomes included.
        simulations: those that this call ran.
        nodes: positions in the tree, the root included.
        stopped_by: what ended the search. `"capacity"` is two billion visits at the root.
    """

    action: int
    actions: NDArray[np.int64]
    visits: NDArray[np.int64]
    q: NDArray[np.float64]
    prior: NDArray[np.float64]
    policy: NDArray[np.float64]
    value: float
    proven: float | None
    line: list[int]
    simulations: int
    nodes: int
    stopped_by: Literal["simulations", "seconds", "proof", "stop", "capacity"]
