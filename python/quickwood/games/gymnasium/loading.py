"""Makes a game of an environment, or of its name."""

from contextlib import suppress
from importlib import import_module
from typing import Any

import gymnasium

from quickwood.games.gymnasium.game import GymnasiumGame
from quickwood.games.gymnasium.replica import playing_layers
from quickwood.specs import Spec

_OPTIONS = ("clairvoyant", "discount", "max_moves", "one_life", "returns_range", "serve_within")


def from_env(env: Any, **options: Any) -> Any:
    """The game of an environment that you have, which is only ever read.

    An Atari environment with no wrappers of yours gives an `AtariGame`, and any other a
    `GymnasiumGame`. `options` are theirs.
    """
    outermost = playing_layers(env)[0]
    if type(outermost).__module__ == "ale_py.env" and outermost._obs_type != "ram":
        return import_module("quickwood.games.atari").AtariGame(env, **options)
    return GymnasiumGame(env, **options)


def load(text: str) -> Any:
    """`text` is an id with literal keywords: the game's options, and any for `gymnasium.make`."""
    identifier, bracket, rest = text.partition("(")
    identifier = identifier.strip()
    try:
        spec = Spec.parse(f"make{bracket}{rest}")
    except ValueError:
        spec = None
    if not identifier or spec is None or spec.arguments:
        raise ValueError(
            f"cannot read {'gymnasium:' + text!r}: write an id and plain keywords, as in "
            '"gymnasium:FrozenLake-v1(is_slippery=False)"'
        )
    keywords = dict(spec.keywords)
    options = {name: keywords.pop(name) for name in _OPTIONS if name in keywords}
    if keywords.get("render_mode") == "human":  # nobody ever sees this environment
        del keywords["render_mode"]
    if identifier.startswith("ALE/"):
        _import_atari()
    elif identifier not in gymnasium.registry or "ale_py" in str(gymnasium.spec(identifier)):
        with suppress(ModuleNotFoundError):  # older Atari ids have no prefix
            _import_atari()
    try:
        env = gymnasium.make(identifier, **keywords)
    except gymnasium.error.Error as error:
        raise ValueError(f"cannot make the Gymnasium environment {identifier!r}: {error}") from None
    return from_env(env, name=f"gymnasium:{text}", **options)


def _import_atari() -> None:
    """Registers its environments, and keeps them from printing a banner."""
    try:
        import ale_py
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            'Atari games need ale-py: pip install "quickwood[gym]"', name="ale_py"
        ) from error
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
