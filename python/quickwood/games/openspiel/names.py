"""OpenSpiel's game strings.

Names and parameters are checked here first, because OpenSpiel prints its own complaint, with
every game that it knows, before it raises.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import pyspiel

# A value with no key, which OpenSpiel would pass over, or text after a closing bracket.
_MALFORMED = re.compile(r"[(,][^=(),]+[,)]|\)[^,)]")
_KINDS = {bool: "True or False", int: "an integer", float: "a number with a point", str: "text"}


def load_by_name(text: str, parameters: dict[str, Any] | None = None) -> Any:
    """The `pyspiel.Game` of a game string, with `parameters` added to those in it."""
    if not text or text.count("(") != text.count(")") or _MALFORMED.search(text):
        raise ValueError(f'cannot read {text!r}: write an OpenSpiel game as in "hex(board_size=5)"')
    try:
        given = pyspiel.game_parameters_from_string(text.replace(", ", ",")) | (parameters or {})
        for name, own in _games_in(given):
            _check(name, own)
        return pyspiel.load_game(given.pop("name"), given)
    except pyspiel.SpielError as error:
        raise ValueError(
            f"OpenSpiel cannot load {text!r}: {' '.join(str(error).split())}"
        ) from None


def names_in(game: Any) -> set[str]:
    """The short names of a game and of those that it wraps."""
    given = game.get_parameters() | {"name": game.get_type().short_name}
    return {name for name, _ in _games_in(given)}


def _games_in(given: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    games = [dict(given)]
    for game in games:
        games += [dict(value) for value in game.values() if isinstance(value, dict) and value]
        yield game.pop("name", ""), game


def _check(name: str, parameters: dict[str, Any]) -> None:
    if name not in pyspiel.registered_names():
        import_module("open_spiel.python.games")  # these register when they are imported
    known = {kind.short_name: kind.parameter_specification for kind in pyspiel.registered_games()}
    if name not in known:
        close = get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise ValueError(
            f"OpenSpiel has no game {name!r}: {hint}pyspiel.registered_names() lists them all"
        )
    defaults = known[name]
    for key, value in parameters.items():
        if key not in defaults:
            choices = ", ".join(sorted(defaults)) or "none"
            raise ValueError(f"{name} has no parameter {key!r}; it takes {choices}")
        if type(value) is not type(defaults[key]):
            wanted = _KINDS.get(type(defaults[key]), "a game with its brackets, as in hex()")
            raise ValueError(f"{name}'s {key} must be {wanted}, got {value!r}")
