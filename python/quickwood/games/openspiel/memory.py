"""The memory that OpenSpiel's states hold in C++, where `sys.getsizeof` cannot see it."""

import ctypes
import math
import sys
from collections.abc import Callable
from statistics import median_low
from typing import Any

_CACHED_BLOCKS = 8  # of each size, which the allocator counts as in use while they are free
_COPIES = 64
_SLACK = 1 + _CACHED_BLOCKS / _COPIES  # what those blocks can hide
_HOLDER_BYTES = 128  # pybind11's record of an object, which comes from Python's own allocator
_TRIALS = 3  # other threads allocate too
_STAGES_PER_DOUBLING = 4


class StateSizes:
    """A state grows with its history, so each stage of a game is measured, once."""

    def __init__(self, next_state: Callable[[Any, int], Any]) -> None:
        self._next_state = next_state
        self._sizes: dict[tuple[int, int], int] = {}

    def measure(self, state: Any) -> int:
        """The bytes of a state like this one."""
        stage = int(_STAGES_PER_DOUBLING * math.log2(state.move_number() + 4))
        key = stage, min(0, state.current_player())
        if key not in self._sizes:
            size = median_low(self._trial(state) for _ in range(_TRIALS))
            self._sizes[key] = round(_SLACK * max(0, size)) + _HOLDER_BYTES
        return self._sizes[key]

    def _trial(self, state: Any) -> int:
        """Weighs children, since a clone lacks the spare room that a move leaves in its vectors."""
        actions = state.legal_actions()

        def make() -> Any:
            child = self._next_state(state, actions[0]) if actions else state.clone()
            child.legal_actions()  # some games keep them
            return child

        held = [make() for _ in range(_CACHED_BLOCKS)]
        before = _heap_bytes()
        held += [make() for _ in range(_COPIES)]
        return ctypes.c_int32(_heap_bytes() - before).value // _COPIES


if sys.platform == "darwin":

    class _Statistics(ctypes.Structure):
        _fields_ = [(name, ctypes.c_size_t) for name in ("total", "_", "used", "__", "free")]

    _statistics = ctypes.PYFUNCTYPE(_Statistics)(("mstats", ctypes.CDLL(None)))

    def _heap_bytes() -> int:
        return int(_statistics().used)

else:

    class _Statistics(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_uint32 * 10)]

    _statistics = ctypes.PYFUNCTYPE(_Statistics)(("mallinfo", ctypes.CDLL(None)))

    def _heap_bytes() -> int:
        """What malloc has handed out, modulo 2**32: `hblkhd` and `uordblks` of mallinfo(3)."""
        counts = _statistics().counts
        return int(counts[4] + counts[7])
