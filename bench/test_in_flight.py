"""Two batches in flight against one, with a stand-in for a card that is as slow as the trees."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from bench import ours
from bench.openings import openings
from bench.scoreboard import Figure, Row
from bench.timing import median_figure, time_round

TREES, SIMULATIONS, BATCH = 2048, 200, 1024


class StandIn:
    """Takes its batches one after another, at `seconds` a position, and answers at random."""

    def __init__(self, seconds, batches_in_flight):
        self.batches_in_flight, self.positions = batches_in_flight, 0
        self._seconds, self._free_at = seconds, 0
        self._random = np.random.default_rng(0)
        self._logits = self._random.normal(size=(16 * TREES, 7)).astype(np.float32)
        self._values = self._random.uniform(-0.5, 0.5, 16 * TREES)

    def __call__(self, batch):
        self.positions += len(batch)
        first = self._random.integers(15 * TREES)
        rows = slice(first, first + len(batch))
        due = self._free_at = max(self._free_at, time.perf_counter()) + self._seconds * len(batch)

        def result():
            while time.perf_counter() < due:  # a sleep would overshoot, and so flatter two batches
                pass
            return self._logits[rows], self._values[rows]

        return SimpleNamespace(result=result)


@pytest.mark.parametrize("lone_batch", [TREES, BATCH])
def test_two_batches_ours(scoreboard, lone_batch):
    """A lone batch of twice the size has the same trees at work, and one of the same size half."""
    roots = openings(TREES)
    one, two = (
        ours.Searcher(roots, simulations=SIMULATIONS, batch_size=size, threads=1)
        for size in (lone_batch, BATCH)
    )

    def turn():
        instant = StandIn(0, 1)
        wait = time_round(lambda: one.run(instant)).seconds / instant.positions
        alone = time_round(lambda: one.run(StandIn(wait, 1))).speed()
        ratio = time_round(lambda: two.run(StandIn(wait, 2))).speed().value / alone.value
        return Figure(ratio, note=f"one batch gives {alone.value / 1000:,.0f}k sims/s")

    row = Row(f"two batches of {BATCH} against one of {lone_batch}", "ratio", 1.7, relative=False)
    scoreboard.record(row, median_figure([turn() for _ in range(7)]))
