"""Sums up what happened since the last report, and writes the reports down."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

from quickwood.errors import RunError
from quickwood.training.actors import Harvest
from quickwood.training.storage import parse_json

ACTIVITIES = ("game", "tree", "network", "learning", "sampling", "ladder", "saving")


class Tally:
    def __init__(self) -> None:
        self.seconds = dict.fromkeys(ACTIVITIES, 0.0)
        self._sums: Counter[str] = Counter()
        self._losses = [0.0, 0.0]
        self._returns: Any = 0.0

    def add_play(self, harvest: Harvest) -> None:
        episodes = harvest.episodes
        for activity, seconds in harvest.seconds.items():
            self.seconds[activity] += seconds
        self._sums.update(
            harvest.counts,
            games=len(episodes),
            positions=len(episodes.actions),
            simulations=int(episodes.simulations.sum()),
            truncated=int(episodes.truncated.sum()),
        )
        if episodes:
            self._returns += episodes.returns.reshape(len(episodes), -1).sum(axis=0)

    def add_step(self, losses: tuple[float, float]) -> None:
        self._sums["steps"] += 1
        self._losses = [total + loss for total, loss in zip(self._losses, losses, strict=True)]

    def summary(self, seconds: float) -> dict[str, Any]:
        """`seconds` have passed. A mean of nothing is None."""
        games, steps, busy = self._sums["games"], self._sums["steps"], sum(self.seconds.values())
        return {
            **{
                f"{name}_per_second": self._sums[name] / seconds
                for name in ("games", "positions", "simulations")
            },
            "batch": self._sums["evaluations"] / calls if (calls := self._sums["calls"]) else None,
            "policy_loss": self._losses[0] / steps if steps else None,
            "value_loss": self._losses[1] / steps if steps else None,
            "game_length": self._sums["positions"] / games if games else None,
            "truncated": self._sums["truncated"] / games if games else None,
            "returns": (self._returns / games).tolist() if games else None,
            "time": {name: spent / busy if busy else 0.0 for name, spent in self.seconds.items()},
            "memory": psutil.Process().memory_info().rss,
        }


def wants_tensorboard(setting: bool | None) -> bool:
    installed = find_spec("tensorboard") is not None
    if setting and not installed:
        raise RunError('tensorboard = true needs the extra: pip install "quickwood[tensorboard]"')
    return installed and setting is not False


class MetricsLog:
    """A run that resumes at `seconds` drops the reports on the work that it lost."""

    def __init__(self, run: Path, seconds: float, tensorboard: bool) -> None:
        self._path = run / "metrics.jsonl"
        if self._path.exists():
            with self._path.open("rb") as file:
                lines = list(file)
            while lines and not _is_before(lines[-1], seconds):
                lines.pop()
            os.truncate(self._path, sum(map(len, lines)))
        self._events: Any = None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._events = SummaryWriter(run / "tensorboard")

    def write(self, report: dict[str, Any]) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps(report) + "\n")
        for name, value in _scalars(report) if self._events else ():
            self._events.add_scalar(name, value, report["positions"])

    def close(self) -> None:
        if self._events:
            self._events.close()


def _is_before(line: bytes, seconds: float) -> bool:
    try:
        return line.endswith(b"\n") and bool(parse_json(line)["seconds"] <= seconds)
    except (ValueError, KeyError, TypeError):
        return False


def _scalars(value: Any, path: str = "") -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(item, f"{path}/{key}".lstrip("/"))
    elif value is not None:
        yield path, value
