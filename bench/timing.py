"""Timed rounds of a search."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from bench.scoreboard import Figure


@dataclass(frozen=True)
class Work:
    """What one run of a search did."""

    simulations: int  # those that ran, which a proof can make fewer than those asked for
    evaluations: int | None = None
    evaluator_seconds: float = 0.0


Search = Callable[[], Work]


@dataclass(frozen=True)
class Round:
    """One run and its wall time."""

    work: Work
    seconds: float

    @property
    def seconds_outside_evaluator(self) -> float:
        return self.seconds - self.work.evaluator_seconds

    def speed(self, *, evaluator_aside: bool = False) -> Figure:
        """Simulations and evaluations a second."""
        seconds = self.seconds_outside_evaluator if evaluator_aside else self.seconds
        evaluations = self.work.evaluations
        return Figure(self.work.simulations / seconds, evaluations and evaluations / seconds)


def time_round(search: Search) -> Round:
    start = perf_counter()
    work = search()
    return Round(work, perf_counter() - start)


def median_figure(figures: list[Figure]) -> Figure:
    """The middle figure itself, so that its parts all come from one round."""
    return sorted(figures, key=lambda figure: figure.value)[len(figures) // 2]
