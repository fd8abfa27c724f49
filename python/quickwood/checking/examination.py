"""Examines a game's rules for a while, and finds a short way to each fault."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from time import perf_counter
from typing import Any

from quickwood.checking.census import Census
from quickwood.checking.inspector import Inspector
from quickwood.checking.mirrors import Mirrors
from quickwood.checking.reader import OPTIONAL, Reader, optional_methods
from quickwood.checking.walker import Walker
from quickwood.checking.watch import Fault, Moves, Watch
from quickwood.errors import GameError
from quickwood.game import native_form

PATIENCE = 5.0
_QUICK_SECONDS = 0.4
_QUICK_POSITIONS = 600
_QUICK_NATIVE_POSITIONS = 60
_POSITIONS_A_GAME = 50  # a game that is swept to its end gets one game for this many positions
_SHORTENING = 0.25  # of the time, for each fault
_MIRRORING = 0.25
_MOST_PAIRS = 200
_HANG_SECONDS = 0.2  # that show a hang again, once it is known


def require_sound(game: Any, *, symmetries: bool = True) -> None:
    """The quick part of `check`, for what training calls. Raises GameError at the first problem."""
    positions = _QUICK_POSITIONS if native_form(game) is None else _QUICK_NATIVE_POSITIONS
    examination = Examination(game, ["observation", "state_key", *["symmetries"] * symmetries])
    examination.run(_QUICK_SECONDS, positions, most_faults=1)
    for fault in examination.faults:
        where = "" if fault.moves else " (in the initial state)"
        raise GameError(f"{fault}{where}", fault.moves) from fault.__cause__


class Examination:
    """Raises GameError if `game` is not a game at all."""

    def __init__(
        self,
        game: Any,
        optional: Iterable[str] = OPTIONAL,
        *,
        patience: float = PATIENCE,
        seed: int = 0,
    ) -> None:
        self.watch = Watch(game, patience)
        self.faults: list[Fault] = []
        self._seed, self._positions = seed, 0
        self._optional = optional_methods(game, optional)
        self._reader = Reader(self.watch, self._optional)
        self._inspector = Inspector(self.watch, self._optional)
        self.census = Census(self._reader.terms)
        self.mirrors = Mirrors(self._reader, self.census, seed)

    def run(self, seconds: float, positions: int, most_faults: int = 8) -> None:
        self._positions, left = positions, seconds

        def walk() -> None:
            walker = Walker(self._inspector, self.census, self._seed)
            while self.census.positions < positions and not (
                walker.swept and self.census.games * _POSITIONS_A_GAME >= positions
            ):
                try:
                    walker.go()
                except Fault as fault:
                    if not any(map(fault.is_like, self.faults)):
                        raise
                    self.census.games += 1

        while fault := self._attempt(walk, left):
            left = min(self.watch.deadline - perf_counter(), seconds * _SHORTENING)
            self.add(fault, seconds)
            self._optional.discard(fault.method)
            # After any other kind of fault the game may be spoilt, and all else would follow.
            if fault.kind not in ("answers", "raises") or len(self.faults) == most_faults:
                return
        last = self.census.unfinished
        if last and self.census.games and not (self.census.decisions or self.faults):
            method = "is_terminal" if last.over else "current_player"
            self.faults.append(Fault(method, "answers", "never lets a player move", last.moves))
        if last and {"observation", "symmetries"} <= self._optional and not self.faults:
            self._optional &= {"observation", "symmetries"}
            self._mirror([*self.census.lines, last.moves], seconds, positions)

    def _mirror(self, lines: list[Moves], seconds: float, positions: int) -> None:
        def follow() -> None:
            steps = 0
            for moves in lines:
                self.mirrors.follow(moves)
                if (steps := steps + len(moves)) > positions // 8:
                    break

        def pair() -> None:
            seen = sorted((each.moves for each in self.census.by_observation.values()), key=len)
            for moves in seen[: min(positions // 32, _MOST_PAIRS)]:
                self.mirrors.try_pair(moves)

        for job in follow, pair, self.mirrors.verdict:
            if fault := self._attempt(job, seconds * _MIRRORING):
                return self.add(fault, seconds)

    def _attempt(self, job: Callable[[], object], seconds: float) -> Fault | None:
        try:
            self.watch.run(job, seconds)
        except Fault as fault:
            return fault
        return None

    def add(self, fault: Fault, seconds: float) -> None:
        """Records the fault, with fewer moves if some show it."""
        patience = self.watch.patience
        if fault.kind == "hangs":
            self.watch.patience = min(patience, _HANG_SECONDS)
        shorter = self._sweep_for(
            self._cut_down(fault, seconds * _SHORTENING), seconds * _SHORTENING
        )
        if fault.kind == "hangs":  # the first text has the full wait
            shorter = Fault(fault.method, fault.kind, fault.text, shorter.moves)
        self.watch.patience = patience
        self.faults.append(shorter)

    def _cut_down(self, fault: Fault, seconds: float) -> Fault:
        """Leaves out runs of moves, long ones first, for as long as the fault still shows."""
        end = perf_counter() + seconds
        reader = self._inspector if fault.kind in ("changes", "varies") else self._reader

        def play(moves: Moves) -> None:
            if fault.method == "symmetries":
                self.mirrors.follow(moves)
            else:
                deque(reader.follow(moves), maxlen=0)

        size, first = len(fault.moves) // 2 or 1, 0
        while size and (left := end - perf_counter()) > 0:
            moves = fault.moves[:first] + fault.moves[first + size :]
            found = self._attempt(partial(play, moves), left)
            if found and found.is_like(fault) and len(found.moves) < len(fault.moves):
                fault = found
            elif (first := first + max(1, size // 2)) >= len(fault.moves):
                size, first = size - 1 if size <= 4 else max(4, size // 2), 0
        return fault

    def _sweep_for(self, fault: Fault, seconds: float) -> Fault:
        """The same fault by other moves, if the sweep comes to one that is nearer."""
        reader = self._inspector if fault.kind in ("changes", "varies") else self._reader
        walker = Walker(reader, census := Census(reader.terms), self._seed)

        def sweep() -> None:
            while not walker.swept and walker.depth < len(fault.moves) - 1:
                if census.positions > self._positions // 8:
                    break
                walker.sweep()

        found = self._attempt(sweep, seconds)
        shorter = found and found.is_like(fault) and len(found.moves) < len(fault.moves)
        return found if found and shorter else fault
