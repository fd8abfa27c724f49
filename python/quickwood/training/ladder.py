"""Measures strength during a run, within a fixed share of its time."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from quickwood.evaluator import Evaluator
from quickwood.game import terms_of
from quickwood.matches import Contestant, MatchStoppedError, match
from quickwood.player import Player
from quickwood.playouts import random_action

_TIME_SHARE = 0.05
_SHORTEST_MATCH = 0.2  # seconds that a first try gets
_LONGEST_MATCH = 10.0  # seconds; checkpoints wait meanwhile
_SIMULATIONS = {"network": 0, "search": 100}
_OPPONENTS = {"random": 0, "rollouts-100": 100, "rollouts-1000": 1000, "rollouts-10000": 10_000}
_GAMES = 32


class _Deadline(threading.Event):
    def __init__(self, seconds: float, signals: Sequence[int]) -> None:
        super().__init__()
        self._signals = signals
        self._at = time.perf_counter() + seconds

    def is_set(self) -> bool:
        return time.perf_counter() >= self._at or bool(self._signals)


@dataclass
class _Rung:
    mode: str
    opponent: str | None
    games: int = _GAMES
    seconds: float = 0.0  # what its next match is expected to take
    played_at: float = -1.0


class Ladder:
    """A match that runs out of time is dropped, and tried again later with fewer games.

    `results[mode][opponent]` is the latest share of points against a rival, and the mean return in
    other games. Where all players are on one side, the opponent is `"none"`. `matches` has the
    same keys, for that match's `number`, its distinct `games` and its return's standard `error`.
    """

    def __init__(self, game: Any, seed: int) -> None:
        self.results: dict[str, dict[str, float]] = {mode: {} for mode in _SIMULATIONS}
        self.matches: dict[str, dict[str, Any]] = {mode: {} for mode in _SIMULATIONS}
        self._played = 0
        self._game = game
        self._terms = terms_of(game)
        self._random = Random(seed)
        alone = self._terms.num_players == 1 or self._terms.payoffs == "shared"
        opponents: list[str | None] = [None] if alone else list(_OPPONENTS)
        self._rungs = [_Rung(mode, opponent) for opponent in opponents for mode in _SIMULATIONS]
        self._spent = 0.0

    def climb(
        self, evaluator: Evaluator, elapsed: float, left: float, signals: Sequence[int] = ()
    ) -> None:
        """Plays the match that has waited longest, if `elapsed` seconds of training pay for it."""
        credit = min(_TIME_SHARE * elapsed - self._spent, _LONGEST_MATCH, left)
        # A costly rung waits in proportion, so that it never keeps the others from their turn.
        rung = min(self._rungs, key=lambda rung: rung.played_at + 2 * rung.seconds / _TIME_SHARE)
        needed = min(max(_SHORTEST_MATCH, 1.5 * rung.seconds), _LONGEST_MATCH)
        if credit < needed or elapsed < 1.05 * rung.played_at:
            return
        start = time.perf_counter()
        try:
            self.results[rung.mode][rung.opponent or "none"] = self._play(
                rung, evaluator, _Deadline(credit, signals)
            )
            rung.seconds = time.perf_counter() - start
            if 4 * rung.seconds < credit:
                rung.games = min(_GAMES, 2 * rung.games)
        except MatchStoppedError:
            rung.seconds = 2 * max(credit, rung.seconds)
            rung.games = max(1, rung.games // 2)
        rung.played_at = elapsed
        self._spent += time.perf_counter() - start

    def _play(self, rung: _Rung, evaluator: Evaluator, deadline: _Deadline) -> float:
        game, seats = self._game, self._terms.num_players
        ours = Player(game, evaluator, simulations=_SIMULATIONS[rung.mode], threads=1, cache=0)
        other: Contestant = ours
        if rung.opponent == "random":
            other = lambda state: random_action(game, state, self._random)  # noqa: E731
        elif rung.opponent is not None:
            other = Player(game, simulations=_OPPONENTS[rung.opponent], threads=1)
        result = match(
            game,
            [ours, *[other] * (seats - 1)],
            games=-(-rung.games // seats) * seats,
            seed=self._random.getrandbits(63),
            opening_moves=None if self._terms.rivals else 0,
            stop=deadline,
        )
        self._played += 1
        self.matches[rung.mode][rung.opponent or "none"] = {
            "number": self._played,
            "games": result.distinct_games,
            "error": float(result.returns[:, 0].std() / max(1, result.games - 1) ** 0.5),
        }
        return result.score if result.rivals else float(result.returns[:, 0].mean())
