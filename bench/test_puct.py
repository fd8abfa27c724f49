"""PUCT with a cheap evaluator, where the search itself takes most of the time."""

import pytest
import torch

import quickwood as qw
from bench import ours
from bench.evaluators import linear
from bench.openings import openings
from bench.peers import gumbel, mctx
from bench.scoreboard import Row
from bench.timing import Work

FORESTS = pytest.mark.parametrize(("trees", "simulations"), [(256, 200), (1024, 800)])
THREADS = Row("PUCT 1024 x 800, two threads, evaluator aside", "sims/s", 1.7)
ONE_TREE = Row("PUCT 1 x 800", "sims/s", 5)
ONE_TREE_ROOTS = 16  # searched one after another, as one search is too short to time


def forest_row(trees, simulations):
    return Row(f"PUCT {trees} x {simulations}", "sims/s", 4)


def our_searcher(roots, simulations, threads=1):
    options = {"algorithm": qw.PUCT(), "threads": threads, "cache": 0}
    return ours.Searcher(roots, simulations=simulations, **options)


@pytest.fixture
def one_torch_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@FORESTS
def test_forest_ours(measure, trees, simulations):
    searcher = our_searcher(openings(trees), simulations)
    measure(forest_row(trees, simulations), lambda: searcher.run_metered(linear))


@FORESTS
@pytest.mark.usefixtures("one_torch_thread")
def test_forest_peer(measure, trees, simulations):
    searcher = gumbel.Searcher(openings(trees), gumbel.linear, simulations=simulations)
    measure(forest_row(trees, simulations), searcher.run, peer="gumbel-mcts")


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_ours(measure, threads):
    searcher = our_searcher(openings(1024), 800, threads)
    peer = "ours, one thread" if threads == 1 else None
    measure(THREADS, lambda: searcher.run_metered(linear), peer=peer, evaluator_aside=True)


def test_one_tree_ours(measure):
    searchers = [our_searcher([moves], 800) for moves in openings(ONE_TREE_ROOTS)]

    def search():
        done = [searcher.run_metered(linear) for searcher in searchers]
        return Work(sum(work.simulations for work in done), sum(work.evaluations for work in done))

    measure(ONE_TREE, search)


@pytest.mark.parametrize("policy", mctx.POLICIES)
def test_one_tree_peer(measure, policy):
    searcher = mctx.Searcher(openings(ONE_TREE_ROOTS), policy, simulations=800)
    measure(ONE_TREE, searcher.run, peer=f"mctx, {policy}")
