"""Learns a game by self-play, and opens what was learnt."""

from importlib import import_module
from typing import TYPE_CHECKING

from quickwood.training.settings import Settings

__all__ = ["Settings", "load_player", "train"]

if TYPE_CHECKING:
    from quickwood.training.loading import load_player
    from quickwood.training.starting import train
else:
    # These import torch, which a reader of a run's folder does not need.
    _LAZY = {"load_player": "loading", "train": "starting"}

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
