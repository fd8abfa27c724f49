"""What looks wrong in a run, and what to change. A missing figure is NaN, and finds nothing."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from quickwood.reporting.charts import short
from quickwood.reporting.history import History
from quickwood.reporting.strength import MODES, Estimate, Rung, self_play_returns
from quickwood.reporting.variety import distinct_games

Ladder = Mapping[tuple[str, str], Rung]

_YARDSTICK = "network", "rollouts-100"
_SMALL_BATCH = 12  # positions; below that, a call costs about the same whatever it holds
_LEAST_GAMES = 50  # to tell their variety
_LEAST_STEPS = 500  # before which no gain is expected
_PATIENCE = 10_000  # steps, in the first half of the budget; Atari games take thousands to start
_SOUND_RATES = 1e-4, 0.02
_LONG_GAME = 40  # decisions after the opening
_GAIN, _CERTAIN = 1.5, 3.5  # standard errors: a hint of a gain is enough, and a fall must be sure


@dataclass(frozen=True)
class Finding:
    """`settings` is what to change, in the form that `train` takes as `config=`."""

    title: str
    evidence: str
    advice: str
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def flags(self) -> str:
        """The settings as options of `quickwood train`."""
        return " ".join(
            f"--{key} {value}"
            if key in ("minutes", "games")
            else f"--set {key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in self.settings.items()
        )

    def __str__(self) -> str:
        flags = f" Try: {self.flags}" if self.settings else ""
        return f"{self.title}. {self.evidence} {self.advice}{flags}"


def findings_of(run: History, ladder: Ladder) -> list[Finding]:
    found = (check(run, ladder) for check in _CHECKS) if run.reports else ()
    return [finding for finding in found if finding is not None]


def _cut_short(run: History, ladder: Ladder) -> Finding | None:
    if not (share := run.recent("truncated")) > 0.5:
        return None
    # A task that gathers points as it goes may have no end, and its cuts lose nothing.
    contest = run.payoffs == "zero-sum" and run.num_players > 1
    if not contest and (run.recent("returns", 0) > 1 or _has_gained(run, ladder)):
        return None
    return Finding(
        "Most games are cut short",
        f"{share:.0%} of the recent games reached max_moves, and a game has "
        f"{run.recent('game_length'):,.0f} decisions on average. "
        + ("A cut counts as a draw, so" if contest else "They end before their reward, so")
        + " the network learns little about what wins.",
        "Raise the game's own max_moves, and resume. If play goes round in circles, give the game "
        "a rule that ends it.",
    )


def _all_alike(run: History, ladder: Ladder) -> Finding | None:
    # After long random openings, games repeat only if the game has no more to offer.
    opening, length = run.settings.opening_moves, run.recent("game_length")
    if opening is None or not opening < length / 2:
        return None
    distinct, games = distinct_games(run.folder)
    if games < _LEAST_GAMES or distinct > 0.7 * games:
        return None
    return Finding(
        "The games are all alike",
        f"The newest {games} games hold only {distinct} that differ, so the network sees a narrow "
        "part of the game.",
        "Start them with more random moves.",
        {"opening_moves": min(60 + opening, math.ceil(length))},
    )


def _no_gain(run: History, ladder: Ladder) -> Finding | None:
    steps = run.last("steps")
    is_due = steps >= (_LEAST_STEPS if run.last("progress") >= 0.5 else _PATIENCE)
    if not is_due or _has_gained(run, ladder):
        return None
    measured = {_subject(key): rung for key, rung in ladder.items() if len(rung.matches) > 1}
    if run.one_side and len((own := self_play_returns(run)).matches) >= 8:
        measured["Self-play"] = own
    if not measured or (_has_sound_rate(run) and _may_be_mastered(run, ladder)):
        return None
    subject = _subject(_YARDSTICK) if _subject(_YARDSTICK) in measured else next(iter(measured))
    first, last = measured[subject].ends()
    evidence = (
        f"{subject} had {_change(run, first, 'at first', last)} Taken together, the measures have "
        f"not risen beyond their noise in {steps:,.0f} learning steps."
    )
    return Finding("No gain in strength", evidence, *_cure(run))


def _may_be_mastered(run: History, ladder: Ladder) -> bool:
    """A small game may be learnt before the first match, and then has nothing left to gain."""
    if run.payoffs == "zero-sum" and not run.one_side:
        rung = ladder.get(_YARDSTICK)
        if rung is None or len(rung.matches) < 2:
            return True
        return rung.ends()[1].mean >= 0.3 if run.rivals else not rung.ends()[1].high < 0
    # Returns have no known best, so the sign is a policy that has grown sure of its moves.
    return not run.recent("policy_loss") > np.nanmax([0, *run.column("policy_loss")]) / 3


def _has_sound_rate(run: History) -> bool:
    rate = run.settings.learning_rate
    return rate is None or _SOUND_RATES[0] <= rate <= _SOUND_RATES[1]


def _cure(run: History) -> tuple[str, dict[str, Any]]:
    settings, check = run.settings, "" if run.built_in else " Run `quickwood check` on the game."
    if (rate := settings.learning_rate) and not _has_sound_rate(run):
        side = "low" if rate < _SOUND_RATES[0] else "high"
        return f"A learning_rate of {rate:g} is too {side}.", {"learning_rate": 0.003}
    if settings.algorithm == "puct" and run.recent("game_length") >= _LONG_GAME:
        return (
            "In a long game one move changes the value too little to move PUCT's visits, and "
            f"Gumbel search follows smaller differences.{check}",
            {"algorithm": "gumbel", "simulations": 16, "value_scale": 1.0},
        )
    return (
        f"The search may be too short to find better moves than the network's own.{check}",
        {"simulations": 4 * settings.simulations},
    )


def _stalled(run: History, ladder: Ladder) -> Finding | None:
    """A run that gained, stopped gaining, and has room to gain.

    Among rivals the sign of room is that rollouts still win, and else that the policy is a guess.
    """
    guesses = run.recent("policy_loss") > 0.97 * math.log(run.num_actions)
    end, stuck, leads = run.last("seconds"), None, []
    for key, rung in ladder.items() if _has_gained(run, ladder) else ():
        earlier, later = rung.between(end / 4, end / 2), rung.between(3 * end / 4, end)
        if earlier and later:
            before, now = rung.pool(earlier), rung.pool(later)
            leads.append(now.lead_over(before))
            has_room = key[0] == "search" and now.high < 0.5 if run.rivals else guesses
            if has_room and min(len(earlier), len(later)) >= 3:
                stuck = stuck or (key, before, now)
    if stuck is None or _show_a_gain(leads) or not run.last("steps") >= _PATIENCE:
        return None
    key, before, now = stuck
    return Finding(
        "No gain in the second half",
        f"{_subject(key)} had {_change(run, before, 'before half time', now)}",
        ("" if run.rivals else "Its policy is still nearly uniform. ")
        + "Give it better targets with a longer search, or start anew with a larger --network.",
        {"simulations": 2 * run.settings.simulations},
    )


def _fallen(run: History, ladder: Ladder) -> Finding | None:
    for key, rung in ladder.items():
        matches, count = rung.matches, max(3, len(rung.matches) // 4)
        earlier = [
            rung.pool(matches[first : first + count])
            for first in range(len(matches) - 2 * count + 1)
        ]
        if not earlier:
            continue
        best, now = max(earlier, key=lambda each: each.mean), rung.pool(matches[-count:])
        results = [match.result for match in matches]
        large = 0.2 if run.rivals else 0.4 * (max(results) - min(results))
        if best.lead_over(now) > _CERTAIN and best.mean - now.mean > large:
            rate = min(run.settings.learning_rate or 0.003, 0.009) / 3
            return Finding(
                "Strength has fallen",
                f"{_subject(key)} had {_change(run, best, 'at its best', now)}",
                "Learn in smaller steps, and from older games too, so that less is forgotten.",
                {"learning_rate": float(f"{rate:.1g}"), "window": max(0.5, run.settings.window)},
            )
    return None


def _few_steps(run: History, ladder: Ladder) -> Finding | None:
    steps, progress, settings = run.last("steps"), run.last("progress"), run.settings
    if not (progress >= 0.5 and steps / progress < _LEAST_STEPS):
        return None
    factor = math.ceil(4 * _LEAST_STEPS / max(steps / progress, 100))
    changes: dict[str, Any] = {}
    if settings.minutes or not settings.games:
        changes["minutes"] = math.ceil(factor * run.last("seconds") / 60 / progress)
    if settings.games:
        changes["games"] = factor * settings.games
    if settings.batch_size > 256:
        changes["batch_size"] = 256
    return Finding(
        "The budget allows little learning",
        f"The network has had {steps:,.0f} learning steps in {progress:.0%} of the budget, and "
        "most games need thousands.",
        "Give it longer" + (", and smaller steps." if "batch_size" in changes else "."),
        changes,
    )


def _small_batches(run: History, ladder: Ladder) -> Finding | None:
    share, batch = run.recent("time", "network"), run.recent("batch")
    # Each game in progress gives a batch one position at most.
    size = run.settings.parallel_games or math.nan if math.isnan(batch) else batch
    if not (size < _SMALL_BATCH and share > 0.4):
        return None
    # The cache, or the last games of a budget, may leave batches small however many games run.
    if (run.settings.parallel_games or 0) >= 64 or (run.settings.games or math.inf) < 1000:
        return None
    return Finding(
        "Batches are not full",
        f"The network takes {share:.0%} of the time, on {'at most ' * math.isnan(batch)}"
        f"{size:.2g} positions a call. It would answer many more for little more time.",
        "Play more games at once.",
        {"parallel_games": 64},
    )


def _slow_game(run: History, ladder: Ladder) -> Finding | None:
    # The names of other libraries' games have a colon, and those cannot be compiled.
    if run.built_in or ":" in run.name or not (share := run.recent("time", "game")) > 0.7:
        return None
    return Finding(
        "The game's own code takes most of the time",
        f"Its methods take {share:.0%} of it.",
        "If it is a plain Python class, train it with --compile. Otherwise make its slowest method "
        "faster: `quickwood check` times each.",
    )


def _slow_saving(run: History, ladder: Ladder) -> Finding | None:
    if not (run.last("seconds") > 10 and (share := run.recent("time", "saving")) > 0.25):
        return None
    return Finding(
        "Saving takes much of the time",
        f"It takes {share:.0%}, with a checkpoint every {run.settings.checkpoint_seconds:g} s.",
        "Save less often, or keep the run on a faster disk.",
        {"checkpoint_seconds": max(20.0, 5 * run.settings.checkpoint_seconds)},
    )


def _has_gained(run: History, ladder: Ladder) -> bool:
    rungs = [*ladder.values(), *([self_play_returns(run)] if run.one_side else [])]
    rungs = [rung for rung in rungs if len(rung.matches) > 1]
    leads = []
    for rung in rungs:
        first, last = rung.ends()
        # A quick gain shows only beside the very first match.
        leads.append(max(last.lead_over(first), last.lead_over(rung.pool(rung.matches[:1])) - 1))
    return _show_a_gain(leads)


def _show_a_gain(leads: list[float]) -> bool:
    """By Stouffer's sum, since one of many measures may rise by luck; or by one clear rise."""
    known = [lead for lead in leads if not math.isnan(lead)]
    return sum(known) > _GAIN * math.sqrt(len(known)) or max(known, default=0) > 2 * _GAIN


def _subject(key: tuple[str, str]) -> str:
    mode, opponent = key
    player = "The network alone" if mode == "network" else f"The player {MODES[mode]}"
    return player if opponent == "none" else f"Against {opponent}, {player.lower()}"


def _change(run: History, before: Estimate, when: str, now: Estimate) -> str:
    if run.rivals:
        return f"{before.mean:.0%} of the points {when}, and {now.mean:.0%} lately."
    return f"a mean return of {short(before.mean)} {when}, and {short(now.mean)} lately."


_CHECKS: tuple[Callable[[History, Ladder], Finding | None], ...] = (
    _no_gain,
    _stalled,
    _fallen,
    _cut_short,
    _all_alike,
    _few_steps,
    _small_batches,
    _slow_game,
    _slow_saving,
)
