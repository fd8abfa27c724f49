"""Builds a game's native form, and answers the questions that it has for Python."""

import reprlib
from collections.abc import Hashable
from typing import Any, NoReturn

import numpy as np
from numba.core import errors

from quickwood import _core
from quickwood.compiling.conversions import OVERFLOW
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
from quickwood.compiling.operations import Value, advice_in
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
    _state_layout(trial, shapes := Shapes())
    if not shapes.has_wide:
        try:
            return Bridge(game, trial, wide=False).tested(trial)
        except _OverflowError:
            pass
    return Bridge(game, trial, wide=True).tested(trial)


def _state_layout(trial: Trial, shapes: Shapes) -> Layout:
    try:
        return shapes.of(trial.states, "state")
    except ShapeError as error:
        raise CompileError(str(error)) from None


class Bridge:
    def __init__(self, game: Any, trial: Trial, *, wide: bool) -> None:
        self._game, self._wide = game, wide
        self._may_widen = not wide  # until the trial is over
        self.initial, self.example = trial.initial, trial.example
        self._state = _state_layout(trial, shapes := Shapes(wide=wide))
        self.needs_keys = shapes.has_order or bool(getattr(game, "state_key", None))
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
        for step in trial.steps:
            made = form.call(step.method, step.state, *step.action or (0,))
            if not self._agree(step, made):
                got = self._results[step.method].unpack(made)
                advice = (
                    f"{step} gives {reprlib.repr(step.result)}, but {reprlib.repr(got)} when "
                    "compiled. It must depend only on its arguments, and not on the order of a set "
                    "or on NumPy's small integers wrapping"
                )
                raise CompileError(pointing(*self._place(step.method), advice))
        self._may_widen = False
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
        program, entries = Program(wide=self._wide), {}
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

    def _place(self, method: str) -> tuple[str, int]:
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

    def refuse(
        self, method: str, packed: bytes, action: int, reason: str | None, place: str | None
    ) -> NoReturn:
        """Reports a step that the plain class takes, and that the compiled form cannot."""
        step = Step(method, self.unpack(packed), (action,) if method == "next_state" else (), None)
        filename, _, line = (place or "").rpartition(":")
        where = (filename, int(line)) if place else self._place(method)
        advice = f"{step} fails when compiled, because {reason or 'of this line'}. " + (
            "Keep integers within 64 bits, with a constant mask or modulus, or use the plain class"
            if reason == OVERFLOW
            else "Give each value one form from the start of the game, or use the plain class"
        )
        kind = _OverflowError if reason == OVERFLOW and self._may_widen else CompileError
        raise kind(pointing(*where, advice))


def _observation_layout(example: Any) -> Layout:
    try:
        if isinstance(example, dict):
            arrays = {key: np.asarray(value) for key, value in example.items()}
            return Shapes().of([arrays], "observation")
        return Shapes().of([np.asarray(example)], "observation")
    except ShapeError as error:
        raise CompileError(str(error)) from None


def _advice(error: Exception) -> str:
    if advice := advice_in(error):
        return advice
    if "unify" in str(error):
        return "a variable or a result takes values of different types: give it one form throughout"
    return "Numba cannot compile this line: write it as a loop over numbers, lists and arrays"
