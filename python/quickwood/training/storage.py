"""Writes files so that a crash leaves each either whole or absent."""

import json
import os
import shutil
import zlib
from pathlib import Path
from typing import Any

PARTIAL = ".partial"  # the suffix of whatever is still being written
DAMAGED = ".damaged"  # and of whatever was set aside


def write_file(path: Path, contents: Any) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        publish(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_json(path: Path, value: Any) -> None:
    write_file(path, (json.dumps(value, indent=2, allow_nan=False) + "\n").encode())


def parse_json(contents: bytes) -> Any:
    """Raises ValueError for whatever is not JSON."""
    try:
        return json.loads(contents)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def publish(partial: Path, path: Path) -> None:
    """Renames a file or a folder, durably."""
    partial.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def remove(path: Path) -> None:
    """A file, a link or a whole folder."""
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def set_aside(path: Path) -> None:
    while (aside := path.with_name(path.name + DAMAGED)).exists():
        set_aside(aside)
    path.rename(aside)


def checksum(contents: Any) -> str:
    return f"{zlib.crc32(contents):08x}"
