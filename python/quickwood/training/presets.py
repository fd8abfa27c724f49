"""The settings that a game asks for in place of the general defaults."""

from typing import Any

from quickwood.errors import RunError
from quickwood.game import name_of
from quickwood.training.settings import changes_from


def settings_of(game: Any) -> dict[str, Any]:
    try:
        return changes_from(getattr(game, "training_settings", None))
    except RunError as error:
        raise RunError(f"{name_of(game)}.training_settings: {error}") from None
