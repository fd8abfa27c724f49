"""Every interface at sizes that nothing was tuned to, on one thread and with a free evaluator."""

import subprocess
import sys
import time
from functools import cache
from itertools import pairwise

import pytest

import quickwood as qw
from bench.networks import make_network
from bench.newcomer_games import ArrayConnectFour
from bench.python_games import ConnectFour
from bench.scoreboard import Figure, Row, ceiling
from bench.shaped_game import Noise, Shaped

BUILT_IN = qw.load_game("connect-four")
noise = cache(Noise)


def microseconds(work, seconds=0.3):
    """For each unit that `work` says it did. A call that takes all the time is not repeated."""
    best, end = float("inf"), time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        units = work()
        best = min(best, (time.perf_counter() - start) / units)
    return 1e6 * best


def search(game, trees, simulations, *, rollouts=False, per=1, **options):
    states, evaluator = [game.initial_state()] * trees, None if rollouts else noise()
    options |= {"simulations": simulations, "threads": 1, "seed": 0}
    return lambda: per * sum(a.simulations for a in qw.search(game, states, evaluator, **options))


def self_play(game, games, simulations, **options):
    options |= {"games": games, "simulations": simulations, "threads": 1, "seed": 0}
    return lambda: sum(each.simulations for each in qw.self_play(game, noise(), **options))


def play(game, simulations):
    def one_game():
        player, total = qw.Player(game, noise(), simulations=simulations, seed=0), 0
        state = game.initial_state()
        while not game.is_terminal(state):
            analysis = player.think(state)
            state, total = game.next_state(state, analysis.action), total + analysis.simulations
        return total

    return one_game


def match(game, games, simulations):
    def positions():
        def counted(batch):
            counts.append(len(batch))
            return noise()(batch)

        counts = []
        player = qw.Player(game, counted, simulations=simulations, threads=1)
        qw.match(game, [player, player], games=games, seed=0)
        return sum(counts)

    return positions


SIMULATIONS = (2, 1000, 10**5, 10**6, 10**7)
LENGTHS = (5, 50, 500, 5000)
# What grows: the sizes, the unit of work, and the work at a size.
AXES = {
    "search, trees": ((1, 16, 1638, 16384), "simulation", lambda n: search(BUILT_IN, n, 50)),
    "PUCT, simulations": (SIMULATIONS, "simulation", lambda n: search(BUILT_IN, 1, n)),
    "rollouts, simulations": (
        SIMULATIONS,
        "simulation",
        lambda n: search(BUILT_IN, 1, n, rollouts=True),
    ),
    "Gumbel, simulations": (
        SIMULATIONS[:-1],
        "simulation",
        lambda n: search(BUILT_IN, 1, n, algorithm=qw.Gumbel()),
    ),
    "search, actions": (
        (2, 1000, 10**5, 10**6),
        "simulation",
        lambda n: search(Shaped(n, 2), 1, 800),
    ),
    "self_play, actions": (
        (2, 1000, 10**5, 10**6),
        "simulation",
        lambda n: self_play(Shaped(n, 2), 4, 16),
    ),
    "search, legal moves": (
        (2, 20, 200, 2000),
        "legal move",
        lambda n: search(Shaped(legal=n), 1, 800, per=n),
    ),
    "search, depth of a forced line": (
        (50, 500, 5000),
        "step down",
        lambda n: search(Shaped(legal=1, length=n + 1), 1, n, per=n / 2),
    ),
    "Player, moves in a game": (LENGTHS, "simulation", lambda n: play(Shaped(length=n), 16)),
    "self_play, moves in a game": (
        LENGTHS,
        "simulation",
        lambda n: self_play(Shaped(length=n), 4, 16),
    ),
    "match, moves in a game": (LENGTHS, "position", lambda n: match(Shaped(length=n), 4, 16)),
    "self_play, games at once": (
        (16, 1638, 16384),
        "simulation",
        lambda n: self_play(BUILT_IN, n, 16, batch_size=n),
    ),
    "match, games": ((20, 400, 4000), "position", lambda n: match(BUILT_IN, n, 16)),
}


@pytest.mark.parametrize("axis", AXES)
def test_growth_ours(scoreboard, axis):
    """A unit of work may cost at most twice what it does at the size before."""
    sizes, unit, work = AXES[axis]
    costs = {size: Figure(microseconds(work(size))) for size in sizes}
    for smaller, size in pairwise(sizes):
        row = Row(f"{axis}: {size:,}", f"µs a {unit}", 2, lower_is_better=True)
        scoreboard.record(row, costs[size])
        scoreboard.record(row, costs[smaller], peer=f"at {smaller:,}")


KINDS = {
    "built in": lambda: BUILT_IN,
    "compiled": lambda: qw.compile(ArrayConnectFour()),
    "Python": ConnectFour,
    "OpenSpiel": lambda: qw.load_game("openspiel:connect_four"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_interfaces_ours(scoreboard, kind):
    """Connect Four at 200 simulations. Whole games may cost twice what first moves do."""
    game = KINDS[kind]()
    interfaces = {
        "Player": (play(game, 200), 1),
        "self_play": (self_play(game, 16, 200), 16),
        "match": (match(game, 32, 200), 16),
    }
    for name, (work, trees) in interfaces.items():
        row = Row(f"{name}, {kind}", "µs a simulation", 2, lower_is_better=True)
        scoreboard.record(row, Figure(microseconds(work)))
        scoreboard.record(row, Figure(microseconds(search(game, trees, 200))), peer="search")


PROCESSES = {
    "import quickwood": (["-c", "import quickwood"], 0.3),
    "quickwood --help": (["-m", "quickwood", "--help"], 0.3),
    "quickwood games": (["-m", "quickwood", "games"], 0.5),
    "quickwood analyze": (["-m", "quickwood", "analyze", "connect-four", "--simulations=10"], 0.5),
    "quickwood match": (["-m", "quickwood", "match", "kalah", "random", "rollouts:10"], 0.5),
}


@pytest.mark.parametrize("name", PROCESSES)
def test_start_ours(scoreboard, name):
    arguments, seconds = PROCESSES[name]

    def run():
        return (
            1
            + subprocess.run(
                [sys.executable, *arguments], capture_output=True, check=True
            ).returncode
        )

    scoreboard.record(ceiling(name, "s", seconds), Figure(microseconds(run, 1.5) / 1e6))


def test_ten_simulations_ours(scoreboard):
    network, start = make_network(32, 2), [BUILT_IN.initial_state()]
    evaluators = {
        "rollouts": (None, 0.1),
        "a kept TorchEvaluator": (qw.TorchEvaluator(network), 5),
        "a bare module": (network, 50),
    }
    for name, (evaluator, target) in evaluators.items():
        cost = microseconds(
            lambda given=evaluator: len(qw.search(BUILT_IN, start, given, simulations=10))
        )
        scoreboard.record(ceiling(f"10 simulations, {name}", "ms", target), Figure(cost / 1000))
