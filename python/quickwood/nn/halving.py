"""Splits batches that do not fit a card's memory."""

import logging
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import torch

_Result = TypeVar("_Result")
_log = logging.getLogger("quickwood")


class Halving:
    """Remembers the most positions that may still fit, and says once that there is such a limit."""

    def __init__(self, activity: str, least: int = 1) -> None:
        self.most = sys.maxsize
        self._activity = activity
        self._least = least

    def run(self, count: int, attempt: Callable[[list[slice]], _Result]) -> _Result:
        """Calls `attempt` with even parts of `count` rows, smaller each time that it runs out."""
        while True:
            parts = max(1, min(-(-count // self.most), count // self._least))
            bounds = [count * part // parts for part in range(parts + 1)]
            try:
                return attempt([slice(*ends) for ends in pairwise(bounds)])
            except torch.OutOfMemoryError:
                if parts >= count // self._least:
                    raise
            if self.most == sys.maxsize:
                _log.warning(
                    f"The card ran out of memory for {count:,} positions in {self._activity}. "
                    "From here on, a batch is split into parts that fit."
                )
            self.most = -(-count // (2 * parts))
