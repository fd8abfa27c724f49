"""Builds a game's native form, and answers the questions that it has for Python."""

import collections
import contextlib
import reprlib
import warnings
from collections.abc import Hashable
from typing import Any, NoReturn

import numpy as np
from numba.core import errors

from quickwood import _core
from quickwood.compiling.conversions import OVERFLOW, WRAPS
from quickwood.compiling.kinds import BOOL, FLOAT
from quickwood.compiling.layouts import (
    LENGTH,
    Layout,
    Maybe,
    MisfitError,
    Record,
    Scalar,
    Sequence,
    Stream,
)
from quickwood.compiling.linking import link
from quickwood.compiling.operations import DOUBT, Value, advice_in
from quickwood.compiling.pipeline import compiling, place_in
from quickwood.compiling.program import Program, source_of
from quickwood.compiling.sequences import truth
from quickwood.compiling.shapes import ShapeError, Shapes
from quickwood.compiling.syntax import pointing
from quickwood.compiling.trial import Step, Trial, alike
from quickwood.errors import CompileError
from quickwood.game import terms_of
from quickwood.states import States

_NUMBER = Scalar(FLOAT, float)
_REMEDIES = {
    OVERFLOW: "Keep integers within 64 bits, with a constant mask or modulus",
    WRAPS: "Pass an array's cells through int()",
}
_OFTEN = 0.02  # of all calls, for the plain class to take


class _Truth(Scalar):
    def pack(self, value: Any) -> bytes:
        return super().pack(bool(value))

    def _store(self, stream: Stream, value: Value) -> None:
        super()._store(stream, stream.code.call(truth, value))


class _OverflowError(CompileError):
    """64 bits were too few for the random games."""


def native_form_of(game: Any) -> _core.BoundGame:
    """Compiles `game`, which must never change, and holds the result to its random games."""
    trial = Trial(game).play()
    if not (narrow := Bridge(game, trial, wide=False)).shapes.has_wide:
        with contextlib.suppress(_OverflowError):
            return narrow.tested(trial)
    return Bridge(game, trial, wide=True).tested(trial)


class Bridge:
    def __init__(self, game: Any, trial: Trial, *, wide: bool) -> None:
        self._game, self._wide = game, wide
        self._may_widen = not wide  # until the trial is over
        self.initial, self.example = trial.initial, trial.example
        self.shapes = Shapes(wide=wide)
        self._state = _layout(self.shapes, trial.states, "state")
        self._doubts: collections.Counter[str] = collections.Counter()  # by their messages
        self.needs_keys = self.shapes.has_order or bool(getattr(game, "state_key", None))
        self._results: dict[str, Layout] = {
            "is_terminal": _Truth(BOOL, bool),
            "current_player": LENGTH,
            "legal_actions": Sequence(LENGTH),
            "next_state": self._state,
            "returns": Sequence(_NUMBER),
        }
        if getattr(game, "chance_outcomes", None):
            self._results["chance_outcomes"] = Maybe(Sequence(Record([LENGTH, _NUMBER], tuple)))
        if getattr(game, "observation", None):
            self._results["observation"] = _observation_layout(game.observation(self.example))
        self._code: Any = None  # the machine code, and the memory that it refers to

    def tested(self, trial: Trial) -> _core.BoundGame:
        form = _core.CompiledForm(self, self._compile())
        packed = {id(state): self.pack(state) for state in trial.states}
        for step in trial.steps:
            made = form.call(step.method, packed[id(step.state)], *step.action or (0,))
            if not self._agree(step, made):
                got = self._results[step.method].unpack(made)
                advice = (
                    f"{step} gives {reprlib.repr(step.result)}, but {reprlib.repr(got)} when "
                    "compiled. It must depend only on its arguments, and not on the order of a set"
                )
                raise CompileError(pointing(*self._place(step.method), advice))
        self._may_widen = False
        if (share := self._doubts.total() / len(trial.steps)) > _OFTEN:
            text = f"the plain class takes {share:.0%} of the calls, which is slow"
            warnings.warn(f"{text}\n{self._doubts.most_common()[0][0]}", stacklevel=5)
        return form

    def _agree(self, step: Step, made: bytes) -> bool:
        layout = self._results[step.method]
        try:
            wanted = layout.pack(step.result)
        except MisfitError:
            return False
        if made == wanted:
            return True
        pair = layout.unpack(made), layout.unpack(wanted)
        unordered = step.method in ("legal_actions", "chance_outcomes") and None not in pair
        return alike(*(map(sorted, pair) if unordered else pair))

    def _compile(self) -> dict[str, int]:
        program, entries = Program(wide=self._wide, has_arrays=self.shapes.has_arrays), {}
        with compiling():
            for name, result in self._results.items():
                method, count = getattr(self._game, name), 2 if name == "next_state" else 1
                try:
                    entries[name] = program.entry(method, count, self._state, result)
                    entries[name].lower()
                except (errors.NumbaError, NotImplementedError) as error:
                    place = place_in(error) or self._place(name)
                    raise CompileError(pointing(*place, _advice(error))) from None
            engine, addresses = link(entries | {"tables": program.tables()})
        self._code = engine, program.memory
        return addresses

    def _place(self, method: str, noted: str | None = None) -> tuple[str, int]:
        if noted:
            filename, _, line = noted.rpartition(":")
            return filename, int(line)
        code = source_of(getattr(self._game, method)).__code__
        return code.co_filename, code.co_firstlineno

    def pack(self, state: object) -> bytes:
        try:
            return self._state.pack(state)
        except MisfitError as error:
            raise CompileError(
                f"the state {reprlib.repr(state)} has {error}: the compiled game takes states of "
                "the form that its random games had"
            ) from None

    def unpack(self, packed: bytes) -> Any:
        return self._state.unpack(packed)

    def key(self, packed: bytes) -> Hashable:
        return States(self._game).key(self.unpack(packed)) or object()

    def plain_form(self) -> _core.BoundGame:
        return _core.PythonGame(self._game, terms_of(self._game), States(self._game), True)

    def take_over(
        self, method: str, packed: bytes, action: int, reason: str | None, place: str | None
    ) -> bytes | None:
        """The plain class's result, if compiled code only doubted its own and that one fits."""
        # Such a state has lost what it takes to tell whether the number wraps.
        lost = reason == DOUBT + WRAPS and self.shapes.has_mixed
        if reason is None or not reason.startswith(DOUBT) or lost:
            return None
        self._doubts[pointing(*self._place(method, place), reason.removeprefix(DOUBT))] += 1
        step = self._step(method, packed, action)
        try:
            return self._results[method].pack(getattr(self._game, method)(step.state, *step.action))
        except MisfitError:
            return None

    def _step(self, method: str, packed: bytes, action: int) -> Step:
        return Step(method, self.unpack(packed), (action,) if method == "next_state" else (), None)

    def refuse(
        self, method: str, packed: bytes, action: int, reason: str | None, place: str | None
    ) -> NoReturn:
        """Reports a step that the plain class takes, and that the compiled form cannot."""
        step, reason = self._step(method, packed, action), (reason or "").removeprefix(DOUBT)
        remedy = _REMEDIES.get(reason, "Give each value one form from the start of the game")
        advice = (
            f"{step} fails when compiled, because {reason or 'of this line'}. {remedy}, or use the "
            "plain class"
        )
        kind = _OverflowError if reason == OVERFLOW and self._may_widen else CompileError
        raise kind(pointing(*self._place(method, place), advice))


def _layout(shapes: Shapes, values: list[Any], name: str) -> Layout:
    try:
        return shapes.of(values, name)
    except ShapeError as error:
        raise CompileError(str(error)) from None


def _observation_layout(example: Any) -> Layout:
    if isinstance(example, dict):
        return _layout(Shapes(), [{k: np.asarray(v) for k, v in example.items()}], "observation")
    return _layout(Shapes(), [np.asarray(example)], "observation")


def _advice(error: Exception) -> str:
    if advice := advice_in(error):
        return advice
    if "unify" in str(error):
        return "a variable or a result takes values of different types: give it one form throughout"
    return "Numba cannot compile this line: write it as a loop over numbers, lists and arrays"
