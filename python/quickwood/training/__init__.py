"""Learns a game by self-play, and opens what was learnt."""

from quickwood.training.loading import load_player
from quickwood.training.settings import Settings
from quickwood.training.starting import train

__all__ = ["Settings", "load_player", "train"]
