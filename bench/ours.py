"""quickwood's side of a timed workload."""

from collections.abc import Sequence
from typing import Any

import quickwood as qw
from bench.evaluators import Evaluator, Metered
from bench.openings import Moves, play
from bench.timing import Work


class Searcher:
    """Calls `qw.search` on fixed roots. Each call starts from empty trees and a cold cache."""

    def __init__(self, roots: Sequence[Moves], *, game: Any = None, **options: Any) -> None:
        self._game = game or qw.load_game("connect-four")
        self._states = [play(self._game, moves) for moves in roots]
        self._options = options

    def analyse(self, evaluator: Any = None) -> list[Any]:
        return qw.search(self._game, self._states, evaluator, seed=0, **self._options)

    def run(self, evaluator: Any = None) -> Work:
        return Work(sum(analysis.simulations for analysis in self.analyse(evaluator)))

    def run_metered(self, evaluator: Evaluator) -> Work:
        meter = Metered(evaluator)
        return Work(self.run(meter).simulations, meter.evaluations, meter.seconds)
