"""The whole check: the examination, the figures, compilation and a tiny real run."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from statistics import fmean
from typing import Any, Literal, TypeVar

import quickwood
from quickwood.arguments import real
from quickwood.checking import trial
from quickwood.checking.examination import PATIENCE, Examination
from quickwood.checking.rehearsal import rehearse
from quickwood.checking.report import CheckReport, Finding
from quickwood.checking.watch import Fault, described
from quickwood.errors import CompileError, GameError, RunError
from quickwood.game import Game, Terms, name_of, native_form, terms_of
from quickwood.games.loading import as_game
from quickwood.options import seed_from

_Result = TypeVar("_Result")

_POSITIONS_A_SECOND = 10_000  # more than a Python game gets through, so only the clock limits that
_REHEARSAL, _SEARCH, _SPEED = 0.3, 0.15, 0.08  # shares of `seconds`
_PLAY_SECONDS = 2.0  # at most, for search and for self-play
_LEARNING_SECONDS = 12.0  # at most; loading torch's optimiser is much of it
_COMPILE_SECONDS = 7.0
_SLOWEST_STEP = 0.05  # seconds for one call of each method
_MOST_ACTIONS = 100_000  # that a network in the trial has outputs for


def check(
    game: Game | str,
    *,
    seconds: float = 4.0,
    patience: float = PATIENCE,
    seed: int = 0,
    compiling: Literal["no", "try", "require"] = "no",
) -> CheckReport:
    """Looks for mistakes in a game, measures it, and tries search, self-play and learning on it.

    Args:
        game: a game, or its name.
        seconds: for examining the rules. More time finds rarer faults.
        patience: the seconds after which a call counts as one that never returns.
        seed: chooses the games that are played.
        compiling: with `"try"`, the report says whether `compile` takes the game and what that
            gains. With `"require"`, a failure is a problem, and learning uses the compiled game.
    """
    seconds, patience = real("seconds", seconds, 0.01), real("patience", patience, 0.01)
    if compiling not in ("no", "try", "require"):
        raise ValueError(f'compiling must be "no", "try" or "require", got {compiling!r}')
    game, seed = as_game(game), seed_from(seed)
    try:
        report = CheckReport(name_of(game), terms := terms_of(game))
    except GameError as error:
        return CheckReport(name_of(game), problems=[Finding.of("", str(error))])
    examination = Examination(game, patience=patience, seed=seed)
    if fault := rehearse(game, _REHEARSAL * seconds, patience, seed):
        examination.faults.append(fault)
    else:
        examination.run(seconds, round(_POSITIONS_A_SECOND * seconds))
        _describe(examination, report)
    if not examination.faults:
        try:
            _Trial(examination, terms, report, seconds).run(compiling)
        except Fault as fault:
            examination.add(fault, seconds)
    report.problems += [
        Finding.of(each.method, str(each), each.moves if each.method else None)
        for each in examination.faults
    ]
    return report


def _describe(examination: Examination, report: CheckReport) -> None:
    examination.census.fill(report.figures)
    report.figures.method_seconds = {
        method: timing.seconds / timing.calls
        for method, timing in examination.watch.timings.items()
        if timing.calls
    }
    if examination.faults:
        return
    report.warnings += examination.census.warnings()
    if declared := len(examination.mirrors.declared):
        tested = len(examination.mirrors.tested)
        report.figures.stages["symmetries"] = f"{tested} of {declared} permutations tested in play"
        if tested < declared:
            report.figures.stages["symmetries"] += "; play reached no image under the rest"


class _Trial:
    """The stages that follow the examination. One that runs out of time says so, and no more."""

    def __init__(
        self, examination: Examination, terms: Terms, report: CheckReport, seconds: float
    ) -> None:
        self._watch, self._game = examination.watch, examination.watch.game
        self._terms, self._report, self._seconds = terms, report, seconds
        self._figures, self._stages = report.figures, report.figures.stages
        times = report.figures.method_seconds.items()
        once = ("initial_state", "render", "action_name", "symmetries")
        self._step_seconds = 1e-6 + sum(each for method, each in times if method not in once)

    def run(self, compiling: str) -> None:
        self._play("search", partial(trial.try_search, seconds=min(1, _SEARCH * self._seconds)))
        self._play("self-play", trial.try_self_play)
        width, stored = fmean(self._figures.widths or [1]), native_form(self._game) is None
        self._figures.position_bytes = self._within(
            1, partial(trial.position_bytes, self._game, width, stored)
        )
        if speed := self._speed(self._game):
            self._stages["search speed"] = f"{speed:,.0f} simulations/s with rollouts, on one core"
        learner = self._compile(speed, required=True) if compiling == "require" else self._game
        self._learn(learner or self._game)
        if compiling == "try":
            self._compile(speed, required=False)

    def _play(self, stage: str, job: Callable[[Any], str], seconds: float = _PLAY_SECONDS) -> None:
        self._stages[stage] = self._traced(job, seconds) or "not finished in the time"

    def _traced(self, job: Callable[[Any], _Result], seconds: float) -> _Result | None:
        """A slow game is cut short, so that its rollouts fit: their cost is the length squared."""
        moves = max(2, int((_PLAY_SECONDS / 64 / self._step_seconds) ** 0.5))
        traced = trial.Traced(self._watch, self._terms, moves)
        return self._within(seconds, partial(traced.attempt, job), watched=True)

    def _speed(self, game: Any) -> float | None:
        seconds = min(1, _SPEED * self._seconds)
        return self._within(seconds + 1, partial(trial.search_speed, game, seconds))

    def _learn(self, game: Any) -> None:
        if getattr(game, "observation", None) is None:
            self._stages["learning"] = "not tried: it needs observation(state)"
            return
        if self._step_seconds > _SLOWEST_STEP:
            self._stages["learning"] = "not tried: the game is too slow to learn from in seconds"
            return
        learning = import_module("quickwood.checking.learning")

        def job(played: Any) -> str:
            self._figures.training_bytes = learning.training_bytes(played)
            if self._terms.num_actions > _MOST_ACTIONS:
                return "not tried: a network for so many actions takes too long to build"
            return str(learning.try_learning(played, _LEARNING_SECONDS / 3))

        try:
            if native_form(game) is None:
                self._play("learning", job, _LEARNING_SECONDS)
            else:
                done = self._within(2 * _LEARNING_SECONDS, partial(job, game))
                self._stages["learning"] = done or "not finished in the time"
        except RunError as error:
            self._report.problems.append(Finding.of("", f"training stopped: {error}"))

    def _compile(self, plain_speed: float | None, required: bool) -> Any:
        """The compiled game, if there is one."""
        if native_form(self._game) is not None:
            self._stages["compiled"] = "not needed: the game is native"
            return None
        seconds = float("inf") if required else _COMPILE_SECONDS
        try:
            compiled = self._within(seconds, lambda: quickwood.compile(self._game))
        except (CompileError, ImportError) as error:
            self._stages["compiled"] = "no" if required else f"no: {error}"
            self._report.problems += [Finding.of("", str(error))] * required
            return None
        if compiled is None:
            self._stages["compiled"] = "not finished in the time; --compile waits for it"
        elif (speed := self._speed(compiled)) and plain_speed:
            self._stages["compiled"] = (
                f"yes: {speed:,.0f} simulations/s, {speed / plain_speed:,.1f} times as many"
                + ("" if required else ". Add --compile to use it")
            )
        else:
            self._stages["compiled"] = "yes"
        return compiled

    def _within(
        self, seconds: float, job: Callable[[], _Result], watched: bool = False
    ) -> _Result | None:
        """None if it takes longer. A watched job ends between two calls, so a hang still shows."""
        results: list[_Result] = []
        try:
            self._watch.run(
                lambda: results.append(job()), seconds, float("inf") if watched else seconds
            )
        except (Fault, RunError, CompileError, ImportError):
            raise
        except Exception as error:
            text = f"a trial run failed with {described(error)}"
            raise Fault("", "raises", text, getattr(error, "moves", ())) from error
        return results[0] if results else None
