"""Two batches in flight against one, with a stand-in for a card that is as slow as the trees."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from bench import ours
from bench.openings import openings
from bench.scoreboard import Row
from bench.timing import time_round

TREES, SIMULATIONS, BATCH = 2048, 200, 1024
ROW = Row(f"a late evaluator, {TREES} x {SIMULATIONS}", "sims/s", 1.7)


class StandIn:
    """Takes its batches one after another, at `seconds` a position, and answers at random."""

    def __init__(self, seconds, batches_in_flight):
        self.batches_in_flight, self.positions = batches_in_flight, 0
        self._seconds, self._free_at = seconds, 0
        self._random = np.random.default_rng(0)
        self._logits = self._random.normal(size=(16 * BATCH, 7)).astype(np.float32)
        self._values = self._random.uniform(-0.5, 0.5, 16 * BATCH)

    def __call__(self, batch):
        self.positions += len(batch)
        first = self._random.integers(15 * BATCH)
        rows = slice(first, first + len(batch))
        due = self._free_at = max(self._free_at, time.perf_counter()) + self._seconds * len(batch)

        def result():
            while time.perf_counter() < due:  # a sleep would overshoot, and so flatter two batches
                pass
            return self._logits[rows], self._values[rows]

        return SimpleNamespace(result=result)


@pytest.fixture(scope="module")
def searcher():
    return ours.Searcher(openings(TREES), simulations=SIMULATIONS, batch_size=BATCH, threads=1)


@pytest.fixture(scope="module")
def tree_seconds(searcher):
    def once():
        instant = StandIn(0, 1)
        return time_round(lambda: searcher.run(instant)).seconds / instant.positions

    return np.median([once() for _ in range(5)])


@pytest.mark.parametrize("in_flight", [1, 2])
def test_batches_in_flight_ours(measure, searcher, tree_seconds, in_flight):
    evaluator = StandIn(tree_seconds, in_flight)
    measure(ROW, lambda: searcher.run(evaluator), peer="one batch" if in_flight == 1 else None)
