"""Makes a game from its name."""

import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from quickwood import _core
from quickwood.game import terms_of
from quickwood.games import libraries
from quickwood.games.alpha_zero_general import AlphaZeroGeneralGame, has_interface
from quickwood.specs import Spec

# By our module: the library's module, the class of its games, and what wraps one.
_ADAPTERS = {
    "gymnasium": ("gymnasium", "Env", "from_env"),
    "openspiel": ("pyspiel", "Game", "OpenSpielGame"),
}


def load_game(spec: str) -> Any:
    """A built-in game, or one of your own.

    Args:
        spec: such as `"connect-four"`, `"go(size=9)"`, `"my_game.py:MyGame"`,
            `"my_package:MyGame(size=5)"` or `"libmy_game.so:my-game"`.
    """
    library, _, name = spec.strip().partition(":") if isinstance(spec, str) else ("", "", "")
    if library in _ADAPTERS:
        return import_module(f"quickwood.games.{library}").load(name.strip())
    if not name and library.endswith(libraries.SUFFIXES):
        names = _core.games_in(str(libraries.find_library(library)))
        raise ValueError(
            f'{spec!r} names no game: add one of {names}, as in "{library}:{names[0]}"'
        )
    parsed = Spec.parse(spec)
    if not parsed.source:
        return _built_in(parsed)
    if parsed.source.endswith(libraries.SUFFIXES):
        game = _from_library(parsed)
    else:
        game = parsed.load()(*parsed.arguments, **parsed.keywords)
    game = _adapted(game)
    terms_of(game)
    return game


def as_game(game: object) -> Any:
    """A game from its name, from another library's game, or from itself."""
    return load_game(game) if isinstance(game, str) else _adapted(game)


def _adapted(game: object) -> Any:
    """A program that holds another library's game has imported that library."""
    if has_interface(game):
        return AlphaZeroGeneralGame(game)
    for library, (module, kind, adapter) in _ADAPTERS.items():
        if module in sys.modules and isinstance(game, getattr(sys.modules[module], kind)):
            return getattr(import_module(f"quickwood.games.{library}"), adapter)(game)
    return game


def is_built_in(spec: str) -> bool:
    """Whether `spec` names a built-in game, so that `load_game` would run no code of a user's."""
    try:
        parsed = Spec.parse(spec)
    except (TypeError, ValueError):
        return False
    return not parsed.source and parsed.name in _core.built_in_games()


def _built_in(spec: Spec) -> _core.NativeGame:
    names = _core.built_in_games()
    if spec.name not in names:
        close = get_close_matches(spec.name.lower(), names, n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise ValueError(
            f"unknown game {spec.name!r}: {hint}the built-in games are {', '.join(names)}, "
            'and one of your own is named as in "my_game.py:MyGame"'
        )
    return _core.NativeGame(spec.name, _literals(spec))


def _from_library(spec: Spec) -> _core.NativeGame:
    path = str(libraries.find_library(spec.source))
    if spec.name not in (names := _core.games_in(path)):
        raise ValueError(f"{spec.source} has no game {spec.name!r}; it registers {names}")
    return _core.NativeGame(spec.name, _literals(spec), path)


def _literals(spec: Spec) -> dict[str, str]:
    if spec.arguments:
        raise ValueError(
            f'{spec.name} takes parameters only by name, as in "go(size=9)"; '
            f"got {spec.arguments[0]!r}"
        )
    return {name: repr(value) for name, value in spec.keywords.items()}
