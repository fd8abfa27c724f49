"""Plays a game in a copy of this process first, for the faults that no thread can survive.

A loop in compiled code can hold the GIL for ever, and a game in C++ can crash. Nothing else that
happens in the copy counts, since a game that needs threads, files or a GPU may not work there.
"""

import mmap
import os
import pickle
import signal
import threading
import time
import warnings
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from quickwood.checking.census import Census
from quickwood.checking.reader import Position, Reader, optional_methods
from quickwood.checking.walker import Walker
from quickwood.checking.watch import Fault, Moves, Watch
from quickwood.game import native_form

_CALL_BYTES, _NOTE_BYTES = 128, 1 << 16  # for the method and a count, and with the moves
_CRASHES = signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT


def rehearse(game: Any, seconds: float, patience: float, seed: int) -> Fault | None:
    with mmap.mmap(-1, _NOTE_BYTES) as note:
        with warnings.catch_warnings(action="ignore"):  # of threads, which the copy does not have
            child = os.fork()
        if child == 0:
            _perform(_NotingWatch(game, note), seconds, patience, seed)
        ending = _ending_of(psutil.Process(child), seconds + 3 * patience)
        if ending == signal.SIGPROF:
            text = f"had not returned after {2 * patience:g} s, in code that cannot be interrupted"
        elif ending in _CRASHES and native_form(game) is not None:
            text = f"crashed the process with {signal.Signals(ending).name}"
        else:
            return None
        method, made = pickle.loads(note[:_CALL_BYTES])
        return Fault(method, "hangs", text, pickle.loads(note[_CALL_BYTES:])[:made])


def _ending_of(child: psutil.Process, idle: float) -> int:
    """The signal that ends it. It is killed only once it stands still, however busy the machine."""
    used = -1.0
    try:
        while used < (used := sum(child.cpu_times()[:2])):
            with suppress(psutil.TimeoutExpired):
                return -int(child.wait(idle) or 0)
        return 0
    finally:
        with suppress(psutil.NoSuchProcess):
            child.kill()
            child.wait()


class _NotingWatch(Watch):
    """Writes each call where the parent can read it after this process has died."""

    def __init__(self, game: Any, note: mmap.mmap) -> None:
        super().__init__(game, patience=float("inf"))
        self._note = note
        self._noted: Moves | None = None

    def call(self, method: str, moves: Moves, *arguments: Any, **options: Any) -> Any:
        self._write(0, (method, options.get("made")))
        if moves is not self._noted:
            self._write(_CALL_BYTES, moves)
            self._noted = moves
        return super().call(method, moves, *arguments, **options)

    def _write(self, start: int, value: object) -> None:
        data = pickle.dumps(value)
        self._note[start : start + len(data)] = data


class _Understudy(Reader):
    """Also makes the calls that the examination makes beside its line."""

    def step(self, position: Position, move: int) -> Position:
        self.advance(position, position.other_than(move))
        if position.observation and "symmetries" in self.optional and len(position.moves) < 2:
            self.images(position)
        return super().step(position, move)


def _perform(watch: Watch, seconds: float, patience: float, seed: int) -> NoReturn:
    """This thread puts off a deadly timer for as long as it can get the GIL."""
    try:
        # The game's files and connections are the parent's to use.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        os.closerange(3, 1 << 16)
        for number in signal.SIGPROF, signal.SIGALRM:
            signal.signal(number, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds + 100 * patience)  # in case the parent dies
        reader = _Understudy(watch, optional_methods(watch.game))
        walker = Walker(reader, Census(reader.terms), seed)

        def walk() -> None:
            while True:
                with suppress(Fault):
                    walker.go()

        signal.setitimer(signal.ITIMER_PROF, 2 * patience)
        threading.Thread(target=watch.run, args=[walk, seconds], daemon=True).start()
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            signal.setitimer(signal.ITIMER_PROF, 2 * patience)
            time.sleep(0.02)
    finally:
        os._exit(0)
