"""Reads what a run has written about itself, while it may still be writing."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quickwood.errors import RunError
from quickwood.training.folder import MANIFEST, read_manifest
from quickwood.training.settings import Settings, validated
from quickwood.training.storage import parse_json

Column = NDArray[np.float64]

_BYTES_READ = 4 << 20  # of a longer log, only every so many lines are parsed
_FIRST_LINES = 500  # but all of these, since a run changes most at its start
_POINTS = 120
_RECENT = 0.25  # of the run's time
# What a figure is a mean over, unless that is time.
_COUNTED_IN = {
    "policy_loss": "steps",
    "value_loss": "steps",
    "game_length": "games",
    "truncated": "games",
    "returns": "games",
}


class History:
    """A figure is named by its keys in a report, such as `"time", "game"`. NaN is for no figure."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        game, stored = self.manifest["game"], self.manifest["settings"]
        try:
            self.name, self.built_in = str(game["name"]), bool(game["built_in"])
            self.num_players = int(game["terms"]["num_players"])
            self.num_actions = max(1, int(game["terms"]["num_actions"]))
            self.payoffs = game["terms"]["payoffs"]
            self.settings = validated(
                {key: stored[key] for key in stored.keys() & Settings.model_fields}
            )
        except (KeyError, TypeError, ValueError) as error:
            raise RunError(f"{folder / MANIFEST} is damaged: {error}") from None
        self.rivals = self.num_players == 2 and self.payoffs == "zero-sum"
        self.one_side = self.num_players == 1 or self.payoffs == "shared"

        self.unreadable = 0
        self.reports: list[dict[str, Any]] = []
        for line in _lines(folder / "metrics.jsonl"):
            self._add(line)
        self.seconds = self.column("seconds")

    def column(self, *keys: str | int) -> Column:
        return np.array([figure(report, *keys) for report in self.reports], float)

    def gained(self, total: str) -> Column:
        """How much of `"seconds"`, `"games"` or `"steps"` each report covers."""
        return np.diff(self.column(total), prepend=0).clip(0)

    def last(self, key: str) -> float:
        return figure(self.reports, -1, key)

    def mean(self, *keys: str | int, since: float = 0.0, until: float = 1.0) -> float:
        """Over the reports between two shares of the run's time."""
        end = self.last("seconds")
        within = (self.seconds > since * end) & (self.seconds <= until * end)
        return float(self._means(keys, within.astype(np.intp), 2)[1])

    def recent(self, *keys: str | int) -> float:
        return self.mean(*keys, since=1 - _RECENT)

    def curve(self, *keys: str | int) -> tuple[Column, Column]:
        """Seconds and means, at a bounded number of points."""
        bins = (self.seconds / self.last("seconds") * (_POINTS - 1)).astype(np.intp)
        ends = np.zeros(_POINTS)
        np.maximum.at(ends, bins, self.seconds)
        means = self._means(keys, bins, _POINTS)
        return ends[np.isfinite(means)], means[np.isfinite(means)]

    def _means(self, keys: tuple[str | int, ...], bins: NDArray[np.intp], count: int) -> Column:
        values, weights = self.column(*keys), self.gained(_COUNTED_IN.get(str(keys[0]), "seconds"))
        known = np.isfinite(values * weights)
        sums = np.bincount(bins[known], (values * weights)[known], count)
        totals = np.bincount(bins[known], weights[known], count)
        means: Column = sums / np.where(totals > 0, totals, np.nan)
        return means

    def _add(self, line: bytes) -> None:
        try:
            report = parse_json(line)
        except ValueError:
            report = None
        if not (seconds := figure(report, "seconds")) > 0:
            self.unreadable += line.endswith(b"\n")  # the last line may be on its way
            return
        # A run that resumes while the log is read goes back to its checkpoint.
        while self.last("seconds") >= seconds:
            self.reports.pop()
        self.reports.append(report)


def figure(value: Any, *keys: str | int) -> float:
    try:
        for key in keys:
            value = value[key]
        return float(value) if math.isfinite(value) else math.nan
    except (LookupError, TypeError, OverflowError):
        return math.nan


def _lines(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        stride = 1 + path.stat().st_size // _BYTES_READ
        skipped = None
        for number, line in enumerate(file):
            if number < _FIRST_LINES or number % stride == 0:
                yield line
                skipped = None if line.endswith(b"\n") else skipped
            elif line.endswith(b"\n"):
                skipped = line
        if skipped:
            yield skipped
