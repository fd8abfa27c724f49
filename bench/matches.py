"""Connect Four matches between players that may come from different libraries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from bench.openings import Moves, play
from bench.python_games import ConnectFour
from bench.scoreboard import Figure

_REFEREE = ConnectFour()


@dataclass(frozen=True)
class Contestant:
    """A `state -> action` callable, and the game whose states it takes."""

    name: str
    game: Any
    act: Callable[[Any], int]


def match_score(first: Contestant, second: Contestant, starts: Sequence[Moves]) -> Figure:
    """The % of points that `first` takes, playing each opening from both seats."""
    # The two games of an opening share its bias, so the pair is the independent sample.
    pairs = [
        50 + 25 * (_returns(moves, first, second)[0] + _returns(moves, second, first)[1])
        for moves in starts
    ]
    score, margin = fmean(pairs), 1.96 * stdev(pairs) / len(pairs) ** 0.5
    note = f"{score:.1f} +- {margin:.1f} (95%) in {2 * len(pairs)} games against {second.name}"
    return Figure(score, note=note)


def _returns(opening: Moves, *seats: Contestant) -> tuple[float, float]:
    moves = list(opening)
    while not _REFEREE.is_terminal(state := play(_REFEREE, moves)):
        mover = seats[_REFEREE.current_player(state)]
        moves.append(int(mover.act(play(mover.game, moves))))
    return _REFEREE.returns(state)
