"""A run's folder: who may write to it, and the manifest that says what it holds."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from quickwood.errors import RunError
from quickwood.training.storage import PARTIAL, write_json

FORMAT = 1
MANIFEST = "run.json"
# What file systems and file browsers leave in a folder that their user thinks empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", MANIFEST + PARTIAL}
_KEYS = {"format": int, "game": dict, "network": dict, "settings": dict, "seed": int}


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise RunError(
            f"{folder} holds no run: "
            + (f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder")
        )
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise RunError(f"{path} is damaged: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("made_by") != "quickwood":
        raise RunError(f"{folder} holds no run: its {MANIFEST} is not quickwood's")
    if manifest.get("format") != FORMAT:
        raise RunError(
            f"{folder} is in format {manifest.get('format')}, and this quickwood reads format "
            f"{FORMAT}: upgrade quickwood"
        )
    for key, kind in _KEYS.items():
        if not isinstance(manifest.get(key), kind):
            raise RunError(f"{path} is damaged: it has no {key}")
    return manifest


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
        yield read_manifest(folder) if names else None
    finally:
        if made and not any(folder.iterdir()):
            folder.rmdir()
        os.close(descriptor)


def remove_partial(folder: Path) -> None:
    """Clears away what a killed run was writing."""
    for path in [*folder.glob(f"checkpoints/*{PARTIAL}"), *folder.glob(f"replay/*{PARTIAL}")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
