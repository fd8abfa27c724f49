"""OpenSpiel's games. See docs/openspiel.md."""

try:
    import pyspiel  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'OpenSpiel games need OpenSpiel: pip install "quickwood[openspiel]"', name=error.name
    ) from error

from quickwood.games.openspiel.game import OpenSpielGame, load
from quickwood.games.openspiel.rollouts import Rollouts

__all__ = ["OpenSpielGame", "Rollouts", "load"]
