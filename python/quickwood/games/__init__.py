"""Games by name."""

from quickwood.games.libraries import get_include
from quickwood.games.loading import is_built_in, load_game

__all__ = ["get_include", "is_built_in", "load_game"]
