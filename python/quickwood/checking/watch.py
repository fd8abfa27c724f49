"""Calls a game's methods on a thread that can be given up if one never returns."""

import contextvars
import ctypes
import math
import sys
import sysconfig
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

from quickwood.errors import GameError

Moves = tuple[int, ...]
Kind = Literal["answers", "raises", "changes", "varies", "breaks", "hangs"]

_TICK = 0.02  # seconds
_SLOWER = 10  # a call may take this many times as long as the method's slowest so far
_PACKAGE = str(Path(__file__).parent.parent)
_LIBRARIES = (_PACKAGE, *map(sysconfig.get_path, ["stdlib", "purelib", "platlib"]), "<frozen")


class Fault(Exception):
    """`text` follows the method's name. If the method is `next_state`, the last move is its own."""

    def __init__(self, method: str, kind: Kind, text: str, moves: Moves) -> None:
        super().__init__(f"{method}() {text}" if method else text)
        self.method, self.kind, self.text, self.moves = method, kind, text, moves

    def is_like(self, other: "Fault") -> bool:
        return (self.method, self.kind) == (other.method, other.kind)


class WrongAnswer(Exception):
    """A method's result breaks the contract. The watch adds the method and the moves."""


class OutOfTime(BaseException):
    """Not an `Exception`, which the game's own handlers would catch."""


@dataclass
class Timing:
    calls: int = 0
    seconds: float = 0.0
    slowest: float = 0.0


class Watch:
    def __init__(self, game: Any, patience: float) -> None:
        self.game, self.patience = game, patience
        self.deadline = math.inf
        self.timings: defaultdict[str, Timing] = defaultdict(Timing)
        self._thread: int | None = None  # the one whose calls count
        self._current: tuple[str, Moves, int | None] | None = None

    def call(
        self,
        method: str,
        moves: Moves,
        *arguments: Any,
        read: Callable[[Any], Any] | None = None,
        made: int | None = None,
    ) -> Any:
        """The method's result, through `read`. That is watched too, as a result may be lazy.

        Only the first `made` of the moves lead here, so that a replay need not copy them.
        """
        function, timing, start = getattr(self.game, method), self.timings[method], perf_counter()
        if start > self.deadline or threading.get_ident() != self._thread:
            raise OutOfTime
        self._current = method, moves, made
        try:
            result = function(*arguments)
            seconds = perf_counter() - start
            timing.calls += 1
            timing.seconds += seconds
            timing.slowest = max(timing.slowest, seconds)
            return read(result) if read else result
        except WrongAnswer as error:
            raise Fault(method, "answers", str(error), moves[:made]) from None
        except (Exception, SystemExit) as error:
            raise Fault(method, "raises", f"raised {described(error)}", moves[:made]) from error
        finally:
            if threading.get_ident() == self._thread:
                self._current = None

    def run(self, job: Callable[[], object], seconds: float, limit: float = math.inf) -> bool:
        """Whether `job` came to its end. It raises what the job raised, or a fault for a hang.

        After `seconds` the job ends at its next `call`, and after `limit` wherever it is.
        """
        outcome: futures.Future[object] = futures.Future()
        started = threading.Event()

        def work() -> None:
            with suppress(OutOfTime):  # an interruption may land anywhere
                try:
                    self._thread = threading.get_ident()
                    started.set()
                    outcome.set_result(job())
                except BaseException as error:
                    outcome.set_exception(error)

        thread = threading.Thread(
            target=contextvars.copy_context().run, args=[work], name="quickwood-check", daemon=True
        )
        self._current, self.deadline, end = None, perf_counter() + seconds, perf_counter() + limit
        thread.start()
        try:
            started.wait()
            self._wait(outcome, thread, end)
            outcome.result()
        except OutOfTime:
            return False
        finally:
            self._thread = None
            _interrupt(thread, outcome)
        return True

    def _wait(self, outcome: futures.Future[object], thread: threading.Thread, end: float) -> None:
        # Ticks are counted in place of the clock, so a suspended process does not look like a hang.
        watched, waited = None, 0.0
        while not futures.wait([outcome], _TICK).done:
            if perf_counter() > end:
                raise OutOfTime
            current = self._current
            watched, waited = current, waited + _TICK if current is watched else 0.0
            if current is not None and waited > self._allowance(current[0]):
                raise Fault(current[0], "hangs", _hang(waited, thread), current[1][: current[2]])

    def _allowance(self, method: str) -> float:
        """A first call gets more, since it may load or compile something."""
        timing = self.timings[method]
        return max(self.patience * (1 if timing.calls else 2), _SLOWER * timing.slowest)


def described(error: BaseException) -> str:
    text = str(error) if isinstance(error, GameError) else f"{type(error).__name__}: {error}"
    return text.removesuffix(": ") + _own_line(traceback.extract_tb(error.__traceback__))


def _hang(seconds: float, thread: threading.Thread) -> str:
    frame = sys._current_frames().get(thread.ident or 0)
    stack = traceback.extract_stack(frame) if frame else traceback.StackSummary()
    return f"had not returned after {seconds:.0f} s{_own_line(stack)}"


def _own_line(stack: traceback.StackSummary) -> str:
    """The innermost line that is the user's, or else the game's own if that is installed."""
    ours = [index for index, frame in enumerate(stack) if frame.filename == __file__]
    below = stack[ours[-1] + 1 :] if ours else stack
    own = [frame for frame in below if not frame.filename.startswith(_LIBRARIES)]
    for frame in own[-1:] or [each for each in below if not each.filename.startswith(_PACKAGE)][:1]:
        return f"\n{frame.filename}, line {frame.lineno}: {frame.line or frame.name}"
    return ""


def _interrupt(thread: threading.Thread, outcome: futures.Future[object]) -> None:
    """Ends a loop in Python. A thread that waits for something is left waiting."""
    for _ in range(10):
        if outcome.done() or not (thread.ident and thread.is_alive()):
            return
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident), ctypes.py_object(OutOfTime)
        )
        futures.wait([outcome], _TICK)
