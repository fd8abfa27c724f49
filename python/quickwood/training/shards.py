"""The form of self-play on disk: Parquet, with a row for each decision."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from quickwood.episodes import Episodes, offsets_of
from quickwood.game import fields_of
from quickwood.training.survey import shapes_of

_GROUP_ROWS = 4096
_GROUP_BYTES = 1 << 20


@dataclass(slots=True)
class Rows:
    """What learning needs of some decisions. `legal` and `policies` are flat."""

    fields: dict[str, NDArray[Any]]
    num_legal: NDArray[np.int64]
    legal: NDArray[np.int64]
    policies: NDArray[np.float16]
    values: NDArray[np.float32]  # [rows, num_values]

    def __len__(self) -> int:
        return len(self.num_legal)

    @staticmethod
    def join(parts: "list[Rows]") -> "Rows":
        fields = {
            name: np.concatenate([part.fields[name] for part in parts]) for name in parts[0].fields
        }
        columns = ("num_legal", "legal", "policies", "values")
        return Rows(
            fields, *(np.concatenate([getattr(part, name) for part in parts]) for name in columns)
        )


def row_bytes(observation: dict[str, Any], num_legal: float) -> int:
    """About what a row takes in memory. `observation` is as `run.json` describes it."""
    sizes = (
        math.prod(field["shape"]) * np.dtype(field["dtype"]).itemsize
        for field in observation.values()
    )
    return sum(sizes) + math.ceil(12 * num_legal) + 16


def group_rows(bytes_per_row: int) -> int:
    """The rows that are compressed, and so read, together."""
    return max(1, min(_GROUP_ROWS, _GROUP_BYTES // bytes_per_row))


def to_table(episodes: Episodes, first_game: int) -> pa.Table:
    count = len(episodes.actions)
    columns, forms = {}, {}
    for name, array in fields_of(episodes.observations).items():
        kind = pa.binary(array.nbytes // count)
        columns[_column(name)] = pa.Array.from_buffers(kind, count, [None, pa.py_buffer(array)])
        forms[name] = {"shape": array.shape[1:], "dtype": array.dtype.str}
    offsets = offsets_of(episodes.num_legal).astype(np.int32)
    values = episodes.value_targets
    columns |= {
        "legal": pa.ListArray.from_arrays(offsets, episodes.legal.astype(np.uint32)),
        # A thousandth is far below a search's noise, and float16 halves the largest column.
        "policy": pa.ListArray.from_arrays(offsets, episodes.policies.astype(np.float16)),
        "value": pa.ListArray.from_arrays(
            np.arange(0, len(values) + 1, len(values) // count, dtype=np.int32), values
        ),
        "player": episodes.players.astype(np.int16),
        "action": episodes.actions.astype(np.uint32),
        "game": first_game + np.repeat(np.arange(len(episodes)), episodes.lengths),
    }
    return pa.table(columns, metadata={"observation": json.dumps(forms)})


def encode(tables: list[pa.Table], rows_in_group: int) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.concat_tables(tables),
        sink,
        row_group_size=rows_in_group,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    return sink.getvalue()


def outline(contents: bytes) -> tuple[int, dict[str, list[int]]]:
    """A shard's rows, and the shapes of its observations."""
    footer = pq.read_metadata(pa.BufferReader(contents))
    forms = json.loads((footer.schema.to_arrow_schema().metadata or {}).get(b"observation", "{}"))
    return footer.num_rows, shapes_of(forms)


def read_groups(path: Path, count: int, random: np.random.Generator) -> list[Rows]:
    """`count` of a shard's row groups, at random."""
    with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
        forms = json.loads(file.schema_arrow.metadata[b"observation"])
        columns = [*map(_column, forms), "legal", "policy", "value"]
        return [
            _to_rows(file.read_row_group(number, columns, use_threads=False), forms)
            for number in random.permutation(file.num_row_groups)[:count]
        ]


def _to_rows(table: pa.Table, forms: dict[str, Any]) -> Rows:
    (batch,) = table.combine_chunks().to_batches()
    fields = {}
    for name, form in forms.items():
        shape = (len(batch), *form["shape"])
        cells = np.frombuffer(batch[_column(name)].buffers()[1], form["dtype"], math.prod(shape))
        fields[name] = cells.reshape(shape)
    return Rows(
        fields,
        np.diff(batch["legal"].offsets.to_numpy()).astype(np.int64),
        batch["legal"].values.to_numpy().astype(np.int64),
        batch["policy"].values.to_numpy(),
        batch["value"].values.to_numpy().reshape(len(batch), -1),
    )


def _column(field: str) -> str:
    return f"observation/{field}" if field else "observation"
