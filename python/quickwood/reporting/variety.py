"""Counts how many of a run's newest games differ."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_GAMES = 200
_MOST_BYTES = 64 << 20
_MOST_ROWS = 100_000


def distinct_games(run: Path) -> tuple[int, int]:
    """The distinct games, and the games looked at. Observations count, since chance has no rows."""
    digests: dict[int, int] = {}
    size = rows = 0
    for table in _newest_first(run):
        for game, *row in zip(*(reversed(column.to_pylist()) for column in table), strict=True):
            digests[game] = hash((digests.get(game, 0), *row))
        size, rows = size + table.nbytes, rows + len(table)
        if len(digests) > _GAMES or size > _MOST_BYTES or rows > _MOST_ROWS:
            break
    whole = list(islice(digests.values(), max(0, min(_GAMES, len(digests) - 1))))
    return len(set(whole)), len(whole)


def _newest_first(run: Path) -> Iterator[pa.Table]:
    for path in sorted(run.glob("replay/*.parquet"), reverse=True):
        # A shard may be damaged, or deleted by the run since it was listed.
        with suppress(OSError, pa.ArrowException), pq.ParquetFile(path) as file:
            seen = [name for name in file.schema_arrow.names if name.startswith("observation")]
            for number in reversed(range(file.num_row_groups)):
                yield file.read_row_group(number, ["game", "action", *seen], use_threads=False)
