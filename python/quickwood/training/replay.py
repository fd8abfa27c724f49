"""A run's self-play, in immutable shards on disk. Memory holds only their names."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from quickwood.episodes import Episodes
from quickwood.training import shards
from quickwood.training.checkpoints import Checkpoints
from quickwood.training.folder import MANIFEST, read_manifest
from quickwood.training.shards import Rows
from quickwood.training.storage import checksum, set_aside, write_file
from quickwood.training.survey import shapes_of

SHARD_BYTES = 16 << 20  # before compression
_GROWTH = 0.01  # a shard is due at this share of all positions, so that learning sees fresh play
_LEAST_WINDOW = 20_000
_NAME = re.compile(r"(\d+)-(\d+)-(\d+)-([0-9a-f]{8})\.parquet")
_log = logging.getLogger("quickwood")


@dataclass(frozen=True)
class _Shard:
    """It holds positions `first` to `end` of the run, which by then had played `games`."""

    path: Path
    first: int
    end: int
    games: int
    checksum: str


class Replay:
    """`positions` and `games` are the run's totals. `stored` of the positions have been written."""

    def __init__(self, run: Path, bytes_per_row: int, max_positions: int) -> None:
        self._folder = run / "replay"
        self._folder.mkdir(exist_ok=True)
        self.bytes_per_row = bytes_per_row
        self._group_rows = shards.group_rows(bytes_per_row)
        self._max_positions = max_positions
        self._waiting: list[pa.Table] = []
        names = [(path, _NAME.fullmatch(path.name)) for path in sorted(self._folder.iterdir())]
        self._shards = [
            _Shard(path, int(name[1]), int(name[2]), int(name[3]), name[4])
            for path, name in names
            if name
        ]
        game = read_manifest(run)["game"] if (run / MANIFEST).exists() else None
        for shard in list(self._shards):
            if fault := _fault_of(shard, game):
                self._give_up(shard, fault)
        # What was learnt from still counts if its shards are gone, or learning would wait for it.
        checkpoint = Checkpoints(run).load([])
        saved = checkpoint.state if checkpoint else {"positions": 0, "games": 0}
        self.positions = self.stored = max([saved["positions"], *(s.end for s in self._shards)])
        self.games = max([saved["games"], *(shard.games for shard in self._shards)])

    def add(self, episodes: Episodes) -> None:
        if len(episodes.actions):
            self._waiting.append(shards.to_table(episodes, self.games))
        self.positions += len(episodes.actions)
        self.games += len(episodes)
        waiting = self.positions - self.stored
        if waiting >= min(_GROWTH * self.stored, SHARD_BYTES / self.bytes_per_row):
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        contents = shards.encode(self._waiting, self._group_rows)
        crc = checksum(contents)
        path = (
            self._folder / f"{self.stored:012}-{self.positions:012}-{self.games:010}-{crc}.parquet"
        )
        write_file(path, contents)
        self._shards.append(_Shard(path, self.stored, self.positions, self.games, crc))
        self.stored, self._waiting = self.positions, []
        while self._shards[0].end <= self.stored - self._max_positions:
            self._shards.pop(0).path.unlink(missing_ok=True)

    def draw(self, window: float, count: int, random: np.random.Generator) -> list[Rows]:
        """Row groups of about `count` rows in all, from the newest share `window` of positions."""
        oldest = self.stored - max(window * self.stored, _LEAST_WINDOW)
        recent = [shard for shard in self._shards if shard.end > oldest] or self._shards[-1:]
        sizes = np.array([shard.end - shard.first for shard in recent], np.int64)
        groups = -(-sizes // self._group_rows)
        wanted = min(groups.sum(), -(-count * groups.sum() // max(1, sizes.sum())))
        drawn = []
        for shard, share in zip(
            recent, random.multivariate_hypergeometric(groups, wanted), strict=True
        ):
            try:
                if share:
                    drawn += shards.read_groups(shard.path, share, random)
            except (OSError, pa.ArrowException) as error:
                self._give_up(shard, str(error).partition("\n")[0])
        return drawn

    def _give_up(self, shard: _Shard, cause: str) -> None:
        _log.warning("shard %s is damaged (%s): going on without it", shard.path, cause)
        self._shards.remove(shard)
        if os.path.lexists(shard.path):
            set_aside(shard.path)


def _fault_of(shard: _Shard, game: dict[str, Any] | None) -> str | None:
    """`game` is the run's record of it."""
    try:
        contents = shard.path.read_bytes()
        if checksum(contents) != shard.checksum:
            return "it fails its checksum"
        rows, shapes = shards.outline(contents)
    except (OSError, pa.ArrowException) as error:
        return str(error).partition("\n")[0]
    if rows != shard.end - shard.first:
        return f"it has {rows} rows, which is not what its name says"
    if game and shapes != shapes_of(game["observation"]):
        return "its observations are not this run's"
    return None
