"""A run's folder: who may write to it, and the manifest that says what it holds."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from quickwood.arguments import shown
from quickwood.errors import RunError
from quickwood.game import MAX_PLAYERS
from quickwood.training.storage import PARTIAL, parse_json, remove, write_json

FORMAT = 1
MANIFEST = "run.json"
MAX_BLOCKS = 10_000  # of a stock network, which is built before its size is known
# What file systems and file browsers leave in a folder that their user thinks empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", MANIFEST + PARTIAL}
_IS_FOLDER = {"checkpoints": True, "replay": True, "tensorboard": True, "metrics.jsonl": False}

_Count = Annotated[int, Field(ge=1, lt=2**32)]
_Size = Annotated[int, Field(ge=0, lt=2**32)]
_Shape = list[_Size]
_Sample = Annotated[int, Field(ge=1, le=2**21)]  # more states than any survey sees


class _Terms(BaseModel):
    num_actions: _Count
    num_players: Annotated[int, Field(ge=1, le=MAX_PLAYERS)]
    payoffs: str
    discount: float


class _Array(BaseModel):
    shape: _Shape
    dtype: str


class _Play(BaseModel):
    games: _Sample
    last_states: _Sample
    digest: str


class _Game(BaseModel):
    name: str
    built_in: bool
    terms: _Terms
    observation: dict[str, _Array]
    play: list[_Play]


class _OwnNetwork(BaseModel):
    kind: Literal["own"]
    name: str


class _Arguments(BaseModel):
    """Those that the network's own class would trust."""

    observation_shape: _Shape | dict[str, _Shape]
    value_bound: Annotated[float, Field(ge=-3.4e38, le=3.4e38)] | None  # float32
    blocks: Annotated[int, Field(le=MAX_BLOCKS)]
    width: _Count = 1
    channels: _Count = 1


class _StockNetwork(BaseModel):
    kind: Literal["mlp", "resnet"]
    arguments: _Arguments


class _Manifest(BaseModel):
    game: _Game
    network: Annotated[_OwnNetwork | _StockNetwork, Field(discriminator="kind")]
    settings: dict[str, Any]
    seed: Annotated[int, Field(ge=0, lt=2**64)]


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise RunError(
            f"{folder} holds no run: "
            + (f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder")
        )
    try:
        manifest = parse_json(path.read_bytes())
    except ValueError as error:
        raise RunError(f"{path} is damaged: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("made_by") != "quickwood":
        raise RunError(f"{folder} holds no run: its {MANIFEST} is not quickwood's")
    if manifest.get("format") != FORMAT:
        raise RunError(
            f"{folder} is in format {shown(manifest.get('format'))}, and this quickwood reads "
            f"format {FORMAT}: upgrade quickwood"
        )
    try:
        _Manifest.model_validate(manifest, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise RunError(
            f"{path} is damaged: it has no {place}"
            if first["type"] == "missing"
            else f"{path} is damaged: {place} = {shown(first['input'])}: {first['msg'].lower()}"
        ) from None
    return manifest


def describe_network(record: dict[str, Any]) -> str:
    if record["kind"] == "own":
        return str(record["name"])
    fixed = ("observation_shape", "num_actions", "num_values", "value_bound")
    sizes = [f"{name}={value}" for name, value in record["arguments"].items() if name not in fixed]
    return f"{record['kind']}({', '.join(sizes)})"


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_json(folder / MANIFEST, {"made_by": "quickwood", "format": FORMAT} | manifest)


@contextmanager
def claim(folder: Path) -> Iterator[dict[str, Any] | None]:
    """Locks `folder` for training, and gives its manifest, or None if it is empty.

    The lock is the system's, on the folder itself: it writes nothing, and ends with its process.
    """
    if folder.exists() and not folder.is_dir():
        raise RunError(f"{folder} is a file: name a folder for the run")
    made = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            made = False
            raise RunError(
                f"{folder} holds a run in progress: stop it, or name another folder"
            ) from None
        names = sorted({path.name for path in folder.iterdir()} - _LITTER)
        if names and MANIFEST not in names:
            raise RunError(
                f"{folder} holds other files, such as {names[0]}: name a new or empty folder"
            )
        manifest = read_manifest(folder) if names else None
        for name in _IS_FOLDER.keys() & names:
            if not (Path.is_dir if _IS_FOLDER[name] else Path.is_file)(folder / name):
                kind = "a folder" if _IS_FOLDER[name] else "a file"
                raise RunError(f"{folder / name} is not {kind}: restore it, or move it away")
        yield manifest
    finally:
        if made and not any(folder.iterdir()):
            folder.rmdir()
        os.close(descriptor)


def remove_partial(folder: Path) -> None:
    """Clears away what a killed run was writing."""
    for path in [*folder.glob(f"checkpoints/*{PARTIAL}"), *folder.glob(f"replay/*{PARTIAL}")]:
        remove(path)
