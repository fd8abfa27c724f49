"""Turns the ladder's matches into estimates of strength, with their uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from quickwood.reporting.history import History, figure

MODES = {"network": "network alone", "search": "with search"}
_Z = 1.96  # for 95% confidence
_MATCH_SIZES = (2, 4, 8, 16, 32)
_POINTS = 20


@dataclass(frozen=True)
class Match:
    """`games` and `error`, the standard error of a mean return, are NaN if they are not known."""

    seconds: float
    result: float
    games: float
    error: float


@dataclass(frozen=True)
class Estimate:
    """`low` and `high` have 95% confidence. They are NaN where nothing tells the noise."""

    seconds: float
    mean: float
    low: float
    high: float

    def lead_over(self, other: "Estimate") -> float:
        """In standard errors."""
        error = math.hypot(self.high - self.low, other.high - other.low) / (2 * _Z)
        return (self.mean - other.mean) / max(error, 1e-12)


class Rung:
    """The results of one way to play against one opponent: shares of the points, or returns."""

    def __init__(self, matches: Sequence[Match], shares: bool) -> None:
        self.matches = list(matches)
        self._shares = shares
        # Where a match does not tell its own noise, the steps from one to the next do.
        steps = np.diff([match.result for match in matches])
        self._noise = math.sqrt(np.mean(steps**2) / 2) if len(steps) > 1 else math.nan

    def between(self, since: float, until: float) -> list[Match]:
        return [match for match in self.matches if since < match.seconds <= until]

    def curve(self, end: float) -> list[Estimate]:
        groups = groupby(self.matches, lambda match: math.ceil(match.seconds / end * _POINTS))
        return [self.pool(list(group)) for _, group in groups]

    def ends(self) -> tuple[Estimate, Estimate]:
        """The first and the last third of the matches."""
        count = max(1, len(self.matches) // 3)
        return self.pool(self.matches[:count]), self.pool(self.matches[-count:])

    def pool(self, matches: Sequence[Match]) -> Estimate:
        games = np.array([match.games if match.games >= 1 else 1 for match in matches])
        total, seconds = float(games.sum()), float(np.mean([match.seconds for match in matches]))
        mean = float(games @ [match.result for match in matches]) / total
        if self._shares:
            # Wilson's interval. Draws make the true one narrower.
            prior = _Z**2 / total
            centre = (mean + prior / 2) / (1 + prior)
            reach = math.sqrt(prior * max(0, mean * (1 - mean)) + prior**2 / 4) / (1 + prior)
            return Estimate(seconds, mean, centre - reach, centre + reach)
        errors = [match.error if match.games > 1 else math.nan for match in matches]
        reach = _Z * float(np.linalg.norm(games * np.nan_to_num(errors, nan=self._noise))) / total
        return Estimate(seconds, mean, mean - reach, mean + reach)


def ladder_of(history: History) -> dict[tuple[str, str], Rung]:
    """By mode and opponent. A report repeats the latest match, so a change marks a new one."""
    found: dict[tuple[str, str], list[Match]] = {}
    latest: dict[tuple[str, str], tuple[float, str]] = {}
    for report in history.reports:
        ladder = report.get("ladder")
        for mode in MODES if isinstance(ladder, dict) else ():
            results = report["ladder"].get(mode)
            for opponent in results if isinstance(results, dict) else ():
                result = figure(results, opponent)
                number, games, error = (
                    figure(report, "matches", mode, opponent, key)
                    for key in ("number", "games", "error")
                )
                if math.isfinite(result) and latest.get((mode, opponent)) != (result, str(number)):
                    latest[mode, opponent] = result, str(number)
                    match = Match(report["seconds"], result, games, error)
                    found.setdefault((mode, opponent), []).append(match)
    # From weak to strong: "random", "rollouts-100", "rollouts-1000" and so on.
    found = dict(sorted(found.items(), key=lambda item: (len(item[0][1]), item[0])))
    if history.rivals:
        _fill_in_games(found)
    return {key: Rung(matches, history.rivals) for key, matches in found.items()}


def self_play_returns(history: History) -> Rung:
    """The first seat's, with each report as a match."""
    rows = zip(history.seconds, history.column("returns", 0), history.gained("games"), strict=True)
    matches = [Match(seconds, result, games, math.nan) for seconds, result, games in rows]
    return Rung([match for match in matches if math.isfinite(match.result)], shares=False)


def _fill_in_games(found: dict[tuple[str, str], list[Match]]) -> None:
    """A log without `matches` gets the fewest games that can give the scores in it.

    Opponents come from weak to strong, and a weaker one is quicker, so it had no fewer games.
    """
    fewest = dict.fromkeys(MODES, _MATCH_SIZES[0])
    for (mode, _), matches in reversed(found.items()):
        for match in matches:
            fitting = (size for size in _MATCH_SIZES if (2 * size * match.result).is_integer())
            fewest[mode] = max(fewest[mode], next(fitting, 0))
        matches[:] = [
            match if match.games >= 1 else replace(match, games=fewest[mode]) for match in matches
        ]
