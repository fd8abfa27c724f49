"""Ends the searches of daemon threads before the interpreter shuts down.

At shutdown, Python ends such a thread wherever it next asks for the GIL, which C++ code that holds
Python objects does not survive.
"""

import atexit
import threading
import time

from quickwood.arguments import shown

_PATIENCE = 5.0  # seconds
_running: set["Running"] = set()
_exiting = threading.Event()


class Running:
    """The span of one call into the core, which polls it to learn whether to stop."""

    def __init__(self, stop: threading.Event | None = None) -> None:
        if stop is not None and not hasattr(stop, "is_set"):
            raise TypeError(f"stop must be a threading.Event, got {shown(stop)}")
        self._stop = stop

    def __enter__(self) -> "Running":
        _running.add(self)
        if _is_dismissed():
            _running.discard(self)
            raise SystemExit
        return self

    def __exit__(self, *error: object) -> None:
        _running.discard(self)

    def __call__(self) -> bool:
        if _is_dismissed():
            raise SystemExit
        return self._stop is not None and self._stop.is_set()


def _is_dismissed() -> bool:
    return _exiting.is_set() and threading.current_thread().daemon


@atexit.register
def _dismiss() -> None:
    _exiting.set()
    deadline = time.monotonic() + _PATIENCE
    while _running and time.monotonic() < deadline:
        time.sleep(0.005)
