"""The settings that suit a game better than the general defaults."""

from typing import Any

from quickwood.errors import RunError
from quickwood.game import name_of, native_form
from quickwood.specs import Spec
from quickwood.training.settings import changes_from
from quickwood.training.survey import Survey

# In a game that is long or keeps a score, one move changes the value too little to move PUCT's
# visits. Gumbel's targets follow small differences, and need few simulations.
_LONG_GAME = 70  # decisions, in random play
_FOR_SMALL_GAINS = {"algorithm": "gumbel", "simulations": 16, "value_scale": 1.0, "batch_size": 256}
# For the built-in games, on top of those.
_BY_NAME: dict[str, dict[str, Any]] = {
    "2048": {
        "simulations": 32,
        "value_scale": 3.0,
        "opening_moves": 0,
        "parallel_games": 32,
        "reuse": 8.0,
        "value_weight": 10.0,
    },
    "go": {"simulations": 8, "value_scale": 0.5, "opening_moves": 120, "parallel_games": 128},
    "nine-mens-morris": {"opening_moves": 40, "parallel_games": 128},
}


def settings_of(game: Any) -> dict[str, Any]:
    """Those that the game itself asks for."""
    try:
        return changes_from(getattr(game, "training_settings", None))
    except RunError as error:
        raise RunError(f"{name_of(game)}.training_settings: {error}") from None


def for_card(game: Any, asked: dict[str, Any], multiprocessors: int) -> dict[str, Any]:
    """A small step takes a large card as long as a larger one. Only a fast game can fill those."""
    if multiprocessors < 64 or native_form(game) is None or asked.get("games"):
        return {}
    return {"batch_size": 2048 if multiprocessors >= 128 else 1024}


def with_presets(asked: dict[str, Any], survey: Survey) -> dict[str, Any]:
    """Adds to the settings of a new run. Asking for PUCT leaves the general defaults."""
    small_gains = survey.game_length >= _LONG_GAME or survey.step_rewards
    if not small_gains or asked.get("algorithm") == "puct":
        return asked
    built_in = Spec.parse(survey.record["name"]).name if survey.record["built_in"] else ""
    return _FOR_SMALL_GAINS | _BY_NAME.get(built_in, {}) | asked
