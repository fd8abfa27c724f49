"""What the search adds to a game written in plain Python."""

from collections import Counter
from time import perf_counter

import pytest

from bench import ours
from bench.evaluators import linear
from bench.openings import openings
from bench.python_games import ConnectFour, NearlyFree
from bench.scoreboard import Figure, ceiling
from bench.timing import median_figure, time_round

TREES, ROUNDS = 256, 7
OPTIONS = {"simulations": 200, "threads": 1, "cache": 0}


class Recorder:
    """Stands in for a game, and lists the calls of its methods."""

    def __init__(self, game):
        self.calls = []
        for name in dir(game):
            if not name.startswith("_"):
                member = getattr(game, name)
                setattr(self, name, self._recording(member) if callable(member) else member)

    def _recording(self, method):
        def call(*arguments):
            self.calls.append((method, arguments))
            return method(*arguments)

        return call

    def replay_seconds(self):
        start = perf_counter()
        for method, arguments in self.calls:
            method(*arguments)
        return perf_counter() - start


def row(game, unit, target):
    return ceiling(f"{type(game).__name__} in Python", unit, target)


@pytest.mark.parametrize("game", [ConnectFour(), NearlyFree()], ids=["connect-four", "nearly-free"])
def test_python_game_ours(scoreboard, game):
    recorder = Recorder(game)
    recorded = ours.Searcher(openings(TREES), game=recorder, **OPTIONS)
    recorder.calls.clear()  # the moves to the roots are not the search's calls
    positions = sum(analysis.nodes for analysis in recorded.analyse(linear))
    calls = Counter(method.__name__ for method, _ in recorder.calls)
    note = ", ".join(f"{name} {count:,}" for name, count in calls.most_common())
    busiest = Figure(max(calls.values()) / positions, note=f"{positions:,} positions; {note}")
    scoreboard.record(row(game, "calls/position", 1), busiest)

    searcher = ours.Searcher(openings(TREES), game=game, **OPTIONS)

    def own_microseconds():
        # The same seed makes the same calls. Each round replays them, to share the machine's load.
        timed = time_round(lambda: searcher.run_metered(linear))
        own = timed.seconds_outside_evaluator - recorder.replay_seconds()
        speed = timed.speed()
        note = f"{speed.value:,.0f} sims/s, with the game and the evaluator"
        return Figure(1e6 * own / timed.work.simulations, speed.evaluations_per_second, note)

    own = median_figure([own_microseconds() for _ in range(ROUNDS)])
    scoreboard.record(row(game, "own us/sim", 1.5), own)
