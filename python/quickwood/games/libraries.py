"""The files of games that users write in C++: our header, and their shared libraries."""

import os
from pathlib import Path

from quickwood import _core
from quickwood.errors import GameError

SUFFIXES = (".so", ".dylib")

_stamps: dict[Path, tuple[int, int]] = {}


def get_include() -> str:
    """The folder that holds `quickwood/game.hpp`, for a compiler's `-I`."""
    return str(Path(__file__).resolve().parent.parent / "include")


def find_library(source: str) -> Path:
    """The full path, so that the system's loader looks nowhere else."""
    path = Path(os.path.expanduser(source)).absolute()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {source} (looked for {path})")
    path = path.parent.resolve() / path.name
    status = path.stat()
    stamp = (status.st_mtime_ns, status.st_size)
    # The loader would hand back the old rules, without a word.
    if _core.is_loaded(str(path)) and _stamps.get(path, stamp) != stamp:
        raise GameError(
            f"{source} has changed since it was loaded, and a process can load a library only "
            "once: restart Python, or give the new library another name"
        )
    _stamps[path] = stamp
    return path
