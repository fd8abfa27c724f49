"""Draws a state for a terminal."""

import pprint
import re
from typing import Any

from rich.text import Text

from quickwood.game import name_of
from quickwood.showing.notation import printable

_SEAT_STYLES = ("bold red", "bold cyan", "bold green", "bold magenta", "bold yellow", "bold blue")
_WITH_STONES = ("connect-four", "go", "nine-mens-morris", "othello", "tic-tac-toe")
_COLOUR = re.compile(r"(\x1b\[[0-9;]*m)")
_STONES = re.compile(r"(?<![A-Za-z])[XO]+(?![A-Za-z])")
_ROW_OF_STONES = re.compile(r"^(?:[^A-Za-z\n]|[xo])+$", re.MULTILINE)
_TILE_STYLES = ("none", "cyan", "green", "yellow", "magenta", "red", "blue")
_MOST_CHARACTERS = 4000  # of a state that has no picture


def picture(game: Any, state: Any) -> Text:
    """The game's own picture, in its own colours if it has any, or else the state's contents."""
    if hasattr(game, "render"):
        drawn = game.render(state)
        parts = _COLOUR.split("" if drawn is None else str(drawn))
        parts[::2] = map(printable, parts[::2])
        return Text.from_ansi("".join(parts).strip("\n"))
    if repr(state) == object.__repr__(state):
        members = [name for name in dir(state) if not name.startswith("__")]
        values = {name: getattr(state, name, None) for name in members}
        state = {name: value for name, value in values.items() if not callable(value)}
    text = printable(pprint.pformat(state, compact=True, sort_dicts=False))
    return Text(text[:_MOST_CHARACTERS] + " ..." * (len(text) > _MOST_CHARACTERS))


def board(game: Any, state: Any, before: Text | None = None, colours: bool = True) -> Text:
    """The picture with its stones coloured. What differs from `before` is underlined."""
    text = picture(game, state)
    if text.spans:
        return text if colours else _with_brackets(text)
    kind = _built_in_kind(game)
    if kind == "2048":
        for tile in re.finditer(r"(?<= )\d+", text.plain[: text.plain.rindex("\n")]):
            style = _TILE_STYLES[(int(tile[0]).bit_length() - 2) % len(_TILE_STYLES)]
            text.stylize(style if style == "none" else f"bold {style}", *tile.span())
    elif kind == "kalah":
        text.highlight_regex(r"\A.*\n.*\n *\d+", _SEAT_STYLES[1])
        text.highlight_regex(r"\d+ *\n.*\n.*\Z", _SEAT_STYLES[0])
    else:
        _colour_stones(text)
    text.highlight_regex(r"(?<!\w)\.|--+|\|", "dim")
    if before is not None and kind != "2048":
        _underline_changes(text, before.plain)
    return text


def seat_name(game: Any, seat: int) -> Text:
    """Its number, and its stone where the picture is known to have stones."""
    stone = f" ({'XO'[seat]})" if _built_in_kind(game) in _WITH_STONES else ""
    return Text(f"{seat}{stone}", _SEAT_STYLES[seat % len(_SEAT_STYLES)])


def _built_in_kind(game: Any) -> str:
    return name_of(game).partition("(")[0] if getattr(game, "built_in", False) is True else ""


def _with_brackets(text: Text) -> Text:
    """Some games show where the player is by nothing but a coloured background."""
    plain = text.plain
    for start, end, style in sorted(text.spans, key=lambda span: -span.start):
        if not isinstance(style, str) and style.bgcolor:
            plain = f"{plain[:start]}[{plain[start:end]}]{plain[end:]}"
    return Text(plain)


def _colour_stones(text: Text) -> None:
    for run in (*_STONES.finditer(text.plain), *_ROW_OF_STONES.finditer(text.plain)):
        for index, letter in enumerate(run[0].upper(), run.start()):
            if letter in "XO":
                text.stylize(_SEAT_STYLES["XO".index(letter)], index, index + 1)


def _underline_changes(text: Text, before: str) -> None:
    if len(before) == len(text):
        for index, (old, new) in enumerate(zip(before, text.plain, strict=True)):
            if old != new and not new.isspace():
                text.stylize("underline", index, index + 1)
