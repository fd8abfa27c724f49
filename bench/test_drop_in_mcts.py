"""The stand-ins for the two `mcts` packages, beside them, on the user's own states."""

import random
import runpy
from importlib.metadata import distribution
from time import perf_counter

import pytest
from mcts.example.connectmnk import ConnectMNKState
from mcts.searcher.mcts import MCTS as OriginalMCTS

from bench.scoreboard import Figure, Row, ceiling
from bench.timing import Work
from quickwood.compat.mcts import MCTS, mcts

ITERATIONS = 1000
PACKAGES = pytest.mark.parametrize("package", ["mcts", "monte-carlo-tree-search"])
OURS = {"mcts": mcts, "monte-carlo-tree-search": MCTS}
THEIRS = {
    # The second package hides the first one's module.
    "mcts": runpy.run_path(str(distribution("mcts").locate_file("mcts.py")))["mcts"],
    "monte-carlo-tree-search": OriginalMCTS,
}


class Connect(ConnectMNKState):
    """The second package's own example, with the first one's names too."""

    getPossibleActions = ConnectMNKState.get_possible_actions
    takeAction = ConnectMNKState.take_action
    isTerminal = ConnectMNKState.is_terminal
    getReward = ConnectMNKState.get_reward


class Free:
    """An endless game whose methods are C functions that do next to nothing."""

    getPossibleActions = get_possible_actions = list(range(7)).copy
    isTerminal = is_terminal = bool
    get_current_player = (1).__int__

    def __init__(self):
        self.takeAction = self.take_action = dict.fromkeys(range(7), self).get


def searching(searcher, state):
    def search():
        random.seed(0)
        searcher(iterationLimit=ITERATIONS // 5).search(state)
        return Work(ITERATIONS // 5)

    return search


def row(package):
    return Row(f"{package}, its Connect Four", "sims/s", 1)


@PACKAGES
def test_mcts_ours(measure, package):
    measure(row(package), searching(OURS[package], Connect()), rounds=3)


@PACKAGES
def test_mcts_peer(measure, package):
    measure(row(package), searching(THEIRS[package], Connect()), peer=package, rounds=3)


@PACKAGES
def test_mcts_own_time_ours(scoreboard, package):
    """The whole call, set-up included, where the user's code costs nothing."""
    rewards = [random.random() for _ in range(ITERATIONS)]

    def microseconds(searcher):
        times = []
        for _ in range(21):
            draw = iter(rewards).__next__
            start = perf_counter()
            searcher(iterationLimit=ITERATIONS, rolloutPolicy=lambda _: draw()).search(Free())  # noqa: B023
            times.append(1e6 * (perf_counter() - start) / ITERATIONS)
        return sorted(times)[10]

    note = f"the package takes {microseconds(THEIRS[package]):.1f}"
    figure = Figure(microseconds(OURS[package]), note=note)
    scoreboard.record(ceiling(f"{package}, our own time", "us/sim", 2), figure)
