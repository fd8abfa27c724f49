"""Games by name."""

from quickwood.games.loading import load_game

__all__ = ["load_game"]
