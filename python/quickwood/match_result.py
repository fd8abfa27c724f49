"""The result of a match, and the Elo difference that it implies."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_Z = 1.96  # for 95% confidence


@dataclass(frozen=True, eq=False)
class MatchResult:
    """Wins, draws, losses, score and Elo are the first player's, and only for two rivals.

    Attributes:
        returns: `[games, players]`, with the players in the order that they were given.
        distinct_games: games that differ in their moves or their result. Repeats prove nothing.
        truncated: games that `max_moves` cut short. They count by the returns so far.
        rivals: whether the game is zero-sum and for two.
    """

    returns: NDArray[np.float64]
    distinct_games: int
    truncated: int
    rivals: bool

    @property
    def games(self) -> int:
        return len(self.returns)

    @property
    def wins(self) -> int:
        return int(np.sum(self._points == 1))

    @property
    def draws(self) -> int:
        return int(np.sum(self._points == 0.5))

    @property
    def losses(self) -> int:
        return int(np.sum(self._points == 0))

    @property
    def score(self) -> float:
        """The share of the points, with half a point for a draw."""
        return float(self._points.mean())

    @property
    def elo(self) -> float:
        """The rating difference. A clean sweep counts as if half a game had been drawn."""
        margin = 0.25 / self.games
        return _elo(min(max(self.score, margin), 1 - margin))

    @property
    def elo_interval(self) -> tuple[float, float]:
        """95% confidence: Wilson's interval, on the number of games that the match is worth.

        The two games of an opening are one sample, and repeated games count once.
        """
        points, score = self._points, self.score
        pairs = np.array([points[first : first + 2].mean() for first in range(0, self.games, 2)])
        # One more pair, lost or won, keeps a short or uniform match from looking certain.
        variance = (np.sum((pairs - score) ** 2) + 0.25) / (len(pairs) + 1)
        worth = len(pairs) * score * (1 - score) / variance if 0 < score < 1 else len(pairs)
        worth = max(worth, len(pairs)) * self.distinct_games / self.games
        centre = (score + _Z**2 / (2 * worth)) / (1 + _Z**2 / worth)
        reach = (
            _Z
            * math.sqrt(score * (1 - score) / worth + (_Z / (2 * worth)) ** 2)
            / (1 + _Z**2 / worth)
        )
        return _elo(centre - reach if score > 0 else 0), _elo(centre + reach if score < 1 else 1)

    def __str__(self) -> str:
        games = f"{_counted(self.games, 'game', 'games')} ({self.distinct_games} distinct"
        games += f", {self.truncated} cut short)" if self.truncated else ")"
        if not self.rivals:
            means = ", ".join(f"{mean:.4g}" for mean in self.returns.mean(axis=0))
            return f"{games}: mean returns {means}"
        low, high = self.elo_interval
        return (
            f"{games}: {_counted(self.wins, 'win', 'wins')}, "
            f"{_counted(self.draws, 'draw', 'draws')}, "
            f"{_counted(self.losses, 'loss', 'losses')}; "
            f"Elo {self.elo:+.0f} (95%: {low:+.0f} to {high:+.0f})"
        )

    @property
    def _points(self) -> NDArray[np.float64]:
        if not self.rivals:
            raise AttributeError("only a zero-sum game for two has wins and Elo: read .returns")
        points: NDArray[np.float64] = (np.sign(self.returns[:, 0]) + 1) / 2
        return points


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


def _elo(score: float) -> float:
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return 400 * math.log10(score / (1 - score))
