"""Counts what the walk meets, and notices positions that look alike and are not."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from quickwood.checking.answers import shown
from quickwood.checking.reader import Position, after
from quickwood.checking.report import Figures, Finding
from quickwood.checking.watch import Fault, Moves
from quickwood.game import Terms
from quickwood.states import content_key

_ROOM = 4_000_000  # moves and actions that the tables may hold
_LINES = 500
_OFTEN = 0.1


class Sighting(NamedTuple):
    moves: Moves
    player: int | None
    legal: tuple[int, ...]


class Line:
    """A game in progress. Only a typical one, played at random, counts in the figures."""

    def __init__(self, start: Position, typical: bool, widths: Counter[int]) -> None:
        self.typical, self._widths = typical, widths
        self.repeat: Moves | None = None
        self._seen: set[Hashable] = set()
        self.add(start)

    def add(self, position: Position) -> None:
        self.last = position
        if self.typical and position.legal:
            self._widths[len(position.legal)] += 1
            key = (position.key,) if position.key is not None else content_key(position.state)
            key = key or (position.observation and (position.observation, position.player))
            if self.repeat is None and key is not None:
                self.repeat = position.moves if key in self._seen else None
                self._seen.add(key)


class Census:
    """Attributes:
    by_observation: the first position with each observation, by the observation's hash.
    lookalikes: pairs of lines that end in the same observation.
    lines: games, from their start.
    """

    def __init__(self, terms: Terms) -> None:
        self.positions = self.decisions = self.games = 0
        self.by_observation: dict[int, Sighting] = {}
        self.lookalikes: list[tuple[Moves, Moves]] = []
        self.lines: list[Moves] = []
        self._terms, self._room = terms, _ROOM
        self._by_key: dict[Hashable, Sighting] = {}
        self._aliases: dict[str, tuple[Sighting, Sighting]] = {}
        self._widths: Counter[int] = Counter()
        self._lengths: list[int] = []
        self._returns: list[tuple[float, ...]] = []
        self._repeats: list[Moves] = []
        self._cut = 0
        self._endless_chance: Moves | None = None
        self._line: Line | None = None

    def see(self, position: Position) -> None:
        self.positions += 1
        self.decisions += bool(position.legal)
        here = Sighting(position.moves, position.player, position.legal)
        self._room -= len(here.moves) + len(here.legal)
        if position.key is not None and position.legal:  # only such a state can be a root
            there = self._by_key.get(position.key, here)
            if there[1:] != here[1:]:
                raise Fault(
                    "state_key",
                    "answers",
                    f"gave the same key as {after(there.moves)}, where the player to move or the "
                    "legal actions are others: a key must cover all that affects the game",
                    here.moves,
                )
            if self._room > 0:
                self._by_key[position.key] = there
        if position.observation is not None:
            digest = hash(position.observation)
            there = self.by_observation.get(digest, here)
            if self._room > 0:
                self.by_observation[digest] = min(there, here, key=lambda each: len(each.moves))
            if there.moves != here.moves:
                self._note_lookalike(there, here)

    def _note_lookalike(self, there: Sighting, here: Sighting) -> None:
        if self._room > 0:
            self.lookalikes.append((there.moves, here.moves))
        for aspect in ("legal", "player"):
            if getattr(there, aspect) != getattr(here, aspect):
                pairs = self._aliases.get(aspect, (there, here)), (there, here)
                self._aliases[aspect] = min(pairs, key=lambda two: len(two[0].moves + two[1].moves))

    def begin(self, start: Position, typical: bool) -> Line:
        self._line = Line(start, typical, self._widths)
        return self._line

    def end(self, line: Line, turns: int, *, endless_chance: bool) -> None:
        self.games += 1
        if len(self.lines) < _LINES:
            self.lines.append(line.last.moves)
        if line.typical:
            self._lengths.append(turns)
            self._returns.append(line.last.answers["returns"])
            self._repeats += [] if line.repeat is None else [line.repeat]
            self._cut += not line.last.over and turns >= self._terms.max_moves
            if endless_chance:
                self._endless_chance = line.last.moves

    @property
    def unfinished(self) -> Position | None:
        """The last position of the newest game."""
        return self._line.last if self._line else None

    def fill(self, figures: Figures) -> None:
        figures.positions = self.positions
        figures.lengths, figures.returns = self._lengths, self._returns
        figures.widths = list(self._widths.elements())
        figures.cut, figures.repeating = self._cut, len(self._repeats)
        figures.repeat = min(self._repeats, key=len, default=None)

    def warnings(self) -> list[Finding]:
        found = []
        if "legal" in self._aliases:
            there, here = self._aliases["legal"]
            text = (
                f"observation() is the same as {after(there.moves)}, but the legal actions differ: "
                f"{shown(here.legal)} here and {shown(there.legal)} there. A network cannot tell "
                "the two apart: add what is missing"
            )
            found.append(Finding.of("observation", text, here.moves))
        if "player" in self._aliases:
            there, here = self._aliases["player"]
            text = (
                f"observation() is the same as {after(there.moves)}, but the player to move "
                f"differs: {here.player} here and {there.player} there. That is right only if it "
                "shows the game from the mover's side, and the seats have the same aims"
            )
            found.append(Finding.of("observation", text, here.moves))
        if self._cut > _OFTEN * len(self._lengths):
            text = (
                f"is_terminal() was still false at max_moves ({self._terms.max_moves:,}) in "
                f"{self._cut:,} of {len(self._lengths):,} random games. They are scored by the "
                "returns so far. If a rule ends such games, put it in the state"
            )
            found.append(Finding.of("is_terminal", text))
        if self._endless_chance is not None:
            text = "current_player() gave CHANCE 1,000 times in a row, where the search cuts a line"
            found.append(Finding.of("current_player", text, self._endless_chance))
        return found
