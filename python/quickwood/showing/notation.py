"""Names moves, and finds the move that a person means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from quickwood.errors import GameError
from quickwood.game import CHANCE

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_NUMBER = re.compile(r"#([0-9]{1,10})")
SEPARATORS = " ,;"
_LISTED = 100
_STRAY_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # one between two digits parts two numbers
# Ways to compare text with a name, the strictest first. The second is how a terminal without
# Unicode shows the name.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: text.encode("ascii", "backslashreplace").decode(),
    lambda text: unicodedata.normalize("NFKC", text).casefold(),
    lambda text: _STRAY_SPACE.sub("", unicodedata.normalize("NFKC", text).casefold()),
)


def printable(text: str) -> str:
    """The text without what would steer a terminal or break XML. Lines and spaces stay."""
    text = _ESCAPE.sub("", text).expandtabs()
    return "".join(each for each in text if each.isprintable() or each == "\n" or _is_blank(each))


def _is_blank(character: str) -> bool:
    return unicodedata.category(character) == "Zs"


def one_line(text: str) -> str:
    return " ".join((text if text.isprintable() else printable(text)).split())


def outcomes_of(game: Any, state: Any) -> dict[int, float] | None:
    """The possible outcomes of a chance state with their probabilities, or None for any seed."""
    if not hasattr(game, "chance_outcomes"):
        raise GameError("current_player() gave CHANCE (-1), but the game has no chance_outcomes()")
    pairs = game.chance_outcomes(state)
    return None if pairs is None else {int(outcome): p for outcome, p in pairs if p > 0}


def _own_name(game: Any, state: Any, action: int) -> str:
    name = game.action_name(state, action) if hasattr(game, "action_name") else action
    return one_line(str(name)) or f"#{action}"


def names_in(game: Any, state: Any) -> dict[int, str]:
    """A distinct name for each legal move or listed outcome. Twins get their numbers added."""
    if game.current_player(state) != CHANCE:
        actions = map(int, game.legal_actions(state))
        names = {action: _own_name(game, state, action) for action in actions}
    else:
        outcomes = outcomes_of(game, state) or {}
        try:
            names = {outcome: _own_name(game, state, outcome) for outcome in outcomes}
        except Exception:  # many games name only their players' moves
            names = {outcome: str(outcome) for outcome in outcomes}
    uses = Counter(names.values())
    return {action: name + f"#{action}" * (uses[name] > 1) for action, name in names.items()}


def label(game: Any, state: Any, action: int) -> str:
    """A step as a line of play shows it: a move's name, or an outcome's in brackets."""
    if game.current_player(state) == CHANCE:
        return f"[{names_in(game, state).get(action, f'#{action}')}]"
    return _own_name(game, state, action)


def joined(labels: Iterable[str], rivals: Iterable[str] = ()) -> str:
    """With the lightest mark between them that tells them apart, and from `rivals` too."""
    labels = list(labels)
    names = [each for each in (*labels, *rivals) if not each.startswith("[")]
    spaced = any(" " in each for each in names)
    mark = "; " if any("," in each for each in names) else ", "
    return (mark if spaced else " ").join(labels)


class Choices:
    """What can happen next in a state that is not finished, looked up by text.

    Attributes:
        names: see `names_in`.
        by_chance: whether these are outcomes. With no names, any seed is one.
    """

    def __init__(self, game: Any, state: Any) -> None:
        self.names = names_in(game, state)
        self.by_chance = game.current_player(state) == CHANCE
        if not self.names and not self.by_chance:
            raise GameError("legal_actions() is empty in a state that is not terminal")
        self._spelt: list[dict[str, list[int]]] = [{} for _ in _SPELLINGS]
        for spell, actions in zip(_SPELLINGS, self._spelt, strict=True):
            for action, name in self.names.items():
                actions.setdefault(spell(name), []).append(action)
        # No text that is longer than this, spaces aside, can match.
        self.longest = max(map(len, [*self._spelt[1], "#4294967295"])) + len("[]")

    def matches(self, text: str, stray_spaces: bool = True) -> list[int]:
        """The actions that `text` may mean. `#7` is action 7, unless a move has that name."""
        text = one_line(text)
        spellings = list(zip(_SPELLINGS, self._spelt, strict=True))
        bracketed = self.by_chance and text.startswith("[") and text.endswith("]")
        for each in (text, text[1:-1].strip()) if bracketed else (text,):
            for spell, actions in spellings if stray_spaces else spellings[:-1]:
                if found := actions.get(spell(each)):
                    return found
            if number := _NUMBER.fullmatch(each):
                action = int(number[1])
                return [action] if action in (self.names or range(2**32)) else []
        return []

    def complaint(self, text: str, where: str = "") -> str:
        text = one_line(text)
        quoted = f'"{text[:60]}{"..." * (len(text) > 60)}"{where}'
        if found := self.matches(text):
            names = " or ".join(f'"{self.names[action]}"' for action in found)
            return f"{quoted} could be {names}: type it exactly"
        if not self.names:
            return f"{quoted} is not a seed for chance: write one as in [#7], or leave it out"
        kind, kinds = ("an outcome", "outcomes") if self.by_chance else ("legal", "legal moves")
        guess = ""
        if len(self.names) > _LISTED and (close := get_close_matches(text, self.names.values(), 1)):
            guess = f'did you mean "{close[0]}"? '
        return f"{quoted} is not {kind} here: {guess}the {kinds} are {self.listing()}"

    def listing(self, most: int | None = _LISTED) -> str:
        names = list(self.names.values())
        shown = names[:most]
        rest = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
        return joined(shown) + rest
