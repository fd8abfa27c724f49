"""Gymnasium's environments as games. See docs/gymnasium.md."""

try:
    import gymnasium  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'Gymnasium games need gymnasium: pip install "quickwood[gym]"', name="gymnasium"
    ) from error

from quickwood.games.gymnasium.game import GymnasiumGame, GymnasiumState
from quickwood.games.gymnasium.loading import from_env, load

__all__ = ["GymnasiumGame", "GymnasiumState", "from_env", "load"]
