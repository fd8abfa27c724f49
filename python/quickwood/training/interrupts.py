"""Lets a run save itself before a signal ends it."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_log = logging.getLogger("quickwood")


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Lists a first Ctrl-C or SIGTERM, and raises it at the end. A second one acts at once."""
    caught: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if in_main else []
    earlier: dict[int, Any] = {number: signal.getsignal(number) for number in numbers}
    numbers = [number for number in numbers if earlier[number] != signal.SIG_IGN]

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def note(number: int, _frame: FrameType | None) -> None:
        caught.append(number)
        restore()

    for number in numbers:
        signal.signal(number, note)
    try:
        yield caught
    finally:
        restore()
    if caught:
        _log.warning("stopped and saved: the same command goes on from here")
        signal.raise_signal(caught[0])
