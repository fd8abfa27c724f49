"""Makes a game from its name."""

from difflib import get_close_matches
from importlib import import_module
from typing import Any

from quickwood import _core
from quickwood.game import terms_of
from quickwood.specs import Spec


def load_game(spec: str) -> Any:
    """A built-in game, or one of your own.

    Args:
        spec: such as `"connect-four"`, `"my_game.py:MyGame"` or `"my_package:MyGame(size=5)"`.
    """
    library, _, name = spec.strip().partition(":") if isinstance(spec, str) else ("", "", "")
    if library in ("gymnasium", "openspiel"):
        return import_module(f"quickwood.games.{library}").load(name.strip())
    parsed = Spec.parse(spec)
    if parsed.source:
        game = parsed.load()(*parsed.arguments, **parsed.keywords)
        terms_of(game)
        return game
    names = _core.built_in_games()
    if parsed.name not in names:
        close = get_close_matches(parsed.name.lower(), names, n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise ValueError(
            f"unknown game {parsed.name!r}: {hint}the built-in games are {', '.join(names)}, "
            'and one of your own is named as in "my_game.py:MyGame"'
        )
    if parsed.arguments or parsed.keywords:
        raise ValueError(f"{parsed.name} takes no parameters, got {spec!r}")
    return _core.NativeGame(parsed.name)
