"""Checkpoints: numbered folders of safetensors and JSON, each of which appears whole."""

import json
import logging
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from quickwood.errors import RunError
from quickwood.training.storage import (
    PARTIAL,
    checksum,
    parse_json,
    publish,
    remove,
    set_aside,
    write_file,
    write_json,
)

_KEPT = 3
_STATE = "state.json"
_log = logging.getLogger("quickwood")


@dataclass(frozen=True)
class Checkpoint:
    state: dict[str, Any]
    tensors: dict[str, dict[str, Tensor]]  # by file


class Checkpoints:
    def __init__(self, run: Path) -> None:
        self._folder = run / "checkpoints"

    def save(self, checkpoint: Checkpoint) -> None:
        held = self._numbered()
        path = self._folder / f"{int(held[-1].name) + 1 if held else 0:06}"
        partial = path.with_name(path.name + PARTIAL)
        partial.mkdir(parents=True)
        try:
            checksums = {_STATE: _state_checksum(checkpoint.state)}
            for name, tensors in checkpoint.tensors.items():
                # Copies, since tied weights may not share their memory in the file.
                own = {
                    key: tensor.detach().cpu().contiguous().clone()
                    for key, tensor in tensors.items()
                }
                contents = safetensors.torch.save(own)
                checksums[f"{name}.safetensors"] = checksum(contents)
                write_file(partial / f"{name}.safetensors", contents)
            write_json(partial / _STATE, {"state": checkpoint.state, "checksums": checksums})
            publish(partial, path)
        except BaseException:
            shutil.rmtree(partial, ignore_errors=True)
            raise
        for old in held[: 1 - _KEPT]:
            remove(old.rename(old.with_name(old.name + PARTIAL)))

    def load(self, names: Sequence[str], *, repair: bool = False) -> Checkpoint | None:
        """The newest checkpoint whose state and files `names` are whole. None if none was saved.

        `repair` sets the damaged ones aside, once a whole one is found.
        """
        damaged: dict[Path, str] = {}
        paths = self._numbered()
        while paths:
            path = paths.pop()
            try:
                checkpoint = _read(path, names)
            except (OSError, ValueError, KeyError, TypeError) as error:
                if os.path.lexists(path):
                    damaged[path] = f"checkpoint {path} is damaged ({error})"
                else:  # a run in progress has saved newer ones
                    paths = self._numbered()
                continue
            for bad, message in damaged.items():
                _log.warning("%s: falling back to %s", message, path.name)
                if repair:
                    set_aside(bad)
            return checkpoint
        if damaged:
            raise RunError("no checkpoint is whole: " + "; ".join(damaged.values()))
        return None

    def _numbered(self) -> list[Path]:
        paths = [path for path in self._folder.glob("*") if path.name.isdecimal()]
        return sorted(paths, key=lambda path: int(path.name))


def _state_checksum(state: dict[str, Any]) -> str:
    return checksum(json.dumps(state, sort_keys=True).encode())


def _read(path: Path, names: Sequence[str]) -> Checkpoint:
    stored = parse_json((path / _STATE).read_bytes())
    if _state_checksum(stored["state"]) != stored["checksums"][_STATE]:
        raise ValueError(f"{_STATE} fails its checksum")
    tensors = {}
    for name in names:
        contents = (file := path / f"{name}.safetensors").read_bytes()
        if checksum(contents) != stored["checksums"][file.name]:
            raise ValueError(f"{file.name} fails its checksum")
        tensors[name] = safetensors.torch.load(contents)
    return Checkpoint(stored["state"], tensors)
