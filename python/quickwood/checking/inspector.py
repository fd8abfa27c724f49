"""Finds methods that change what they are given, or that do not always give the same."""

from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from time import perf_counter
from typing import Any
from weakref import WeakKeyDictionary

from quickwood.checking.answers import Observation, shown
from quickwood.checking.contents import Snapshot, difference
from quickwood.checking.reader import Position, Reader
from quickwood.checking.watch import Fault, Moves, OutOfTime, Watch

_STATE_ROOM = 256
_GAME_ROOM = 24
_BLAME_SECONDS = 0.2  # for each experiment that looks for the method at fault
_RANDOM = "Let randomness come through chance states, and keep all that changes in the state"
_COPY = "Copy what changes, nested parts included"


class Inspector(Reader):
    """Makes each move twice, and asks each position again after other work has been done.

    A game may change itself, as a cache does. That is only a clue to who changed an answer.
    """

    def __init__(self, watch: Watch, optional: set[str]) -> None:
        super().__init__(watch, optional)
        self._snapshots: WeakKeyDictionary[Position, Snapshot] = WeakKeyDictionary()
        self._root: Position | None = None
        self._held: list[Position] = []
        self._clues: dict[str, str] = {}
        self._note_game()

    def start(self) -> Position:
        position = self.read(self.replay(()), ())
        self._confirm(position)
        self._confirm_twin(self._root or position, self.replay(()), "initial_state")
        self._root, self._held = self._root or position, [position]
        return position

    def step(self, position: Position, move: int) -> Position:
        state = self.advance(position, move)
        self._confirm(position, move)
        child = self.read(state, (*position.moves, move))
        self._confirm_twin(child, self.advance(position, move), "next_state")
        self.advance(position, position.other_than(move))
        self._confirm(child)
        if len(child.moves) >= 2 ** len(self._held):
            self.finish(child)
            self._held.append(child)
        return child

    def finish(self, position: Position) -> None:
        """The same moves must lead to the same place, and earlier states must be as they were."""
        for earlier in self._held:
            self._confirm(earlier, shown_by=position.moves)
        try:
            twin = self.replay(position.moves)
        except Fault as fault:
            evidence = f"when the same moves were played again, {fault}"
            raise self._accuse("next_state", evidence, position.moves) from fault
        self._compare(position, twin, "", position.moves)

    def resume(self, moves: Moves) -> Position:
        position = super().resume(moves)
        self._held = [position]
        return position

    def replay(self, moves: Moves) -> Any:
        state = super().replay(moves)
        self._note_change("next_state" if moves else "initial_state")
        return state

    def call(self, method: str, position: Position, *more: int) -> Any:
        if position not in self._snapshots:
            self._snapshots[position] = Snapshot(
                position.state, "state", self._shared, room=_STATE_ROOM, private=False
            )
        result = super().call(method, position, *more)
        self._require_unchanged(method, position, more if method == "next_state" else ())
        self._note_change(method)
        return result

    def _require_unchanged(self, method: str, position: Position, move: Moves = ()) -> None:
        if position in self._snapshots and (place := self._snapshots[position].change()):
            text = f"changes the state that it is given, at {place}. {_COPY}"
            raise Fault(method, "changes", text, position.moves + move)

    def _note_game(self) -> None:
        game = self.watch.game
        self._game = Snapshot(game, "self", room=_GAME_ROOM, private=True)
        self._shared = {id(game), *map(id, getattr(game, "__dict__", {}).values())}

    def _note_change(self, method: str) -> None:
        if place := self._game.change():
            self._clues.pop(method, None)  # the newest comes last
            self._clues[method] = f"changes {place}"
            self._note_game()

    def _confirm(self, position: Position, *move: int, shown_by: Moves | None = None) -> None:
        """`position` must be as it was when it was read."""
        moves = position.moves + move if shown_by is None else shown_by
        if place := self._snapshots[position].change():
            text = f"gives states that share memory: {place} of an earlier one changed. {_COPY}"
            raise Fault("next_state", "changes", text, moves)
        self._compare(position, position.state, "", moves)

    def _confirm_twin(self, position: Position, twin: Any, maker: str) -> None:
        """`maker` was called again with the same arguments, and gave `twin`."""
        if found := difference(position.state, twin):
            place, plain = found
            if plain:
                clue = f" It {self._clues[maker]}." if maker in self._clues else ""
                text = f"gave different states for the same call: they differ at {place}.{clue}"
                raise Fault(maker, "varies", f"{text} {_RANDOM}", position.moves)
            self._clues.setdefault(maker, f"gives states that differ at {place}")
        self._compare(position, twin, maker, position.moves)

    def _compare(self, position: Position, state: Any, maker: str, moves: Moves) -> None:
        """Asks in reverse, so that a method which leans on the one before it is found out."""
        again = position if state is position.state else replace(position, state=state)
        for method, first in reversed(position.answers.items()):
            if (second := self._answer(method, again)) != first:
                raise self._blame(again, method, _contrast(first, second), maker, moves)

    def _answer(self, method: str, position: Position) -> Any:
        try:
            answer = super().call(method, position)
        except Fault as fault:
            return _Failure(fault.text)
        self._require_unchanged(method, position)
        self._note_change(method)
        return answer

    def _blame(
        self, position: Position, method: str, contrast: str, maker: str, moves: Moves
    ) -> Fault:
        """`method` gave another answer. The cause may be in it, or in any call since the first."""
        if self._wavers(method, position):
            clue = f" It {self._clues[method]}." if method in self._clues else ""
            text = f"gave {contrast} for the same state.{clue} {_RANDOM}"
            return Fault(method, "varies", text, position.moves)
        evidence = f"{method}() gave {contrast} for the same position"
        if (meddler := self._meddler(method, position, moves)) and meddler not in self._clues:
            text = f"changes the state that it is given, or the game: {evidence}. {_COPY}"
            return Fault(
                meddler, "changes", text, moves if meddler == "next_state" else position.moves
            )
        return self._accuse(meddler or maker or "next_state", evidence, moves)

    def _accuse(self, suspect: str, evidence: str, moves: Moves) -> Fault:
        if suspect not in self._clues and self._clues:
            suspect = next(reversed(self._clues))
        clue = self._clues.get(suspect, "does not always give the same")
        return Fault(suspect, "varies", f"{clue}: {evidence}. {_RANDOM}", moves)

    def _wavers(self, method: str, position: Position) -> bool:
        self.watch.deadline = perf_counter() + _BLAME_SECONDS
        with suppress(OutOfTime):
            first = self._answer(method, position)
            return any(self._answer(method, each) != first for each in repeat(position, 3000))
        return False

    def _meddler(self, method: str, position: Position, moves: Moves) -> str | None:
        """The first method whose call changes the answer of `method` on a fresh copy."""
        self.watch.deadline = perf_counter() + _BLAME_SECONDS
        calls: list[tuple[str, Moves]] = [(each, ()) for each in position.answers if each != method]
        calls += [(other, ()) for other in sorted(self.optional & {"render", "state_key"})]
        calls += [("next_state", (move,)) for move in moves[len(position.moves) :][:1]]
        with suppress(OutOfTime, Fault):
            fresh = replace(position, state=Reader.replay(self, position.moves))
            first = self._answer(method, fresh)
            for other, arguments in calls:
                super().call(other, fresh, *arguments)
                if self._answer(method, fresh) != first:
                    return other
        return None


class _Failure(str):
    """In place of an answer that could not be had a second time."""


def _contrast(first: Any, second: Any) -> str:
    if isinstance(second, _Failure):
        return f"an answer, and then it {second.splitlines()[0]},"
    if isinstance(first, Observation):
        return "two different arrays"
    return f"{shown(first)} and then {shown(second)}"
