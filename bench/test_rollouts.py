"""UCT with one rollout a leaf, on one thread with the solver off, a root at a time."""

import pytest

import quickwood as qw
from bench import ours
from bench.openings import openings
from bench.peers import openspiel
from bench.scoreboard import Row
from bench.timing import Work

WORKLOADS = pytest.mark.parametrize(
    ("row", "roots", "simulations"),
    [
        pytest.param(Row("UCT 1 x 1,000, rollouts", "sims/s", 15), 64, 1_000, id="1000"),
        pytest.param(Row("UCT 1 x 50,000, rollouts", "sims/s", 10), 2, 50_000, id="50000"),
    ],
)


@WORKLOADS
def test_uct_ours(measure, row, roots, simulations):
    options = {"simulations": simulations, "algorithm": qw.UCT(), "solve": False, "threads": 1}
    searchers = [ours.Searcher([moves], **options) for moves in openings(roots)]
    measure(row, lambda: Work(sum(searcher.run().simulations for searcher in searchers)))


@WORKLOADS
def test_uct_peer(measure, row, roots, simulations):
    searcher = openspiel.Searcher(openings(roots), simulations=simulations)
    measure(row, searcher.run, peer="OpenSpiel")
