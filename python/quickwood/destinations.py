"""Writes a file that is made from a run, and keeps it away from what any run is made of."""

import os
from pathlib import Path

from quickwood.errors import RunError
from quickwood.training.folder import MANIFEST
from quickwood.training.storage import PARTIAL, write_file

_OF_A_RUN = {MANIFEST, "metrics.jsonl", "checkpoints", "replay", "tensorboard"}


def destination(run: Path, out: str | os.PathLike[str] | None, name: str) -> Path:
    """`out`, or `name` in it if it is a folder. By default that folder is the run's."""
    path = run if out is None else Path(out).expanduser()
    if path.is_dir() or (out is not None and os.fspath(out).endswith(os.sep)):
        path /= name
    # Links may lead into a run or out of one, so the path counts both as given and as resolved.
    for form in (Path(os.path.abspath(path)), Path(os.path.realpath(path))):
        for part in (form, *form.parents):
            is_reserved = part.name.lower().removesuffix(PARTIAL) in _OF_A_RUN
            if is_reserved and (part.parent / MANIFEST).exists():
                raise RunError(f"{path} belongs to the run in {part.parent}: name another file")
    if path.exists() and not path.is_file():
        raise RunError(f"{path} is not a plain file: name another")
    return path


def deliver(path: Path, contents: bytes) -> None:
    """Replaces the file at one stroke, so that no reader sees half of it."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_file(target, contents)
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror}. Name another file with out= or --out"
        ) from None
