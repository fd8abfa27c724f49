"""Reads a line of moves. Names may hold spaces and commas, so the rules say where each one ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from quickwood._core import MAX_CHANCE_RUN
from quickwood.game import CHANCE
from quickwood.showing.history import History, Step, written
from quickwood.showing.notation import SEPARATORS, Choices, one_line

_WORD = re.compile(rf"\[[^\]]*\]|(?:\([^()]*\)|[^{SEPARATORS}])+")
_PATIENCE = 10  # steps tried for each character, since the readings can multiply
_RECALLED = 8  # steps that a complaint shows


def read_moves(game: Any, text: str = "", *, seed: int | None = None) -> History:
    """The game after the moves in `text`, with a player to move unless it is over.

    Args:
        game: see `Game`.
        text: names, in any letter case, between spaces or commas. They may run together, as in
            `"4453"`, if that has only one reading. `#7` is action 7. A chance outcome may be in
            brackets, and one that is left out is drawn.
        seed: fixes the outcomes that are drawn.

    Raises:
        ValueError: with the move that cannot be played, and those that can.
    """
    reader = _Reader(History(game, seed), one_line(text))
    # A space parts two moves wherever it can, and is taken for a stray one only after that.
    steps = next(chain(reader.readings(), reader.readings(stray_spaces=True)), None)
    if steps is None and not set(reader.text) & set(SEPARATORS):
        readings = reader.readings(compact=True)
        steps, other = next(readings, None), next(readings, None)
        if steps and other:
            raise ValueError(
                f'"{reader.text}" could be "{written(steps)}" or "{written(other)}": '
                "put spaces between the moves"
            )
    if steps is None:
        raise ValueError(reader.complaint())
    history = reader.restore(steps)
    history.roll()
    return history


@dataclass(frozen=True, slots=True)
class _Branch:
    length: int  # of the history that it goes on from
    action: int | None  # None at the start
    end: int  # where the text goes on
    drawn: bool = False


class _Reader:
    def __init__(self, history: History, text: str) -> None:
        self.history, self.text = history, text
        self._furthest: tuple[int, list[Step]] = (-1, [])  # in the text, and the steps to there

    def restore(self, steps: list[Step]) -> History:
        self.history.rewind(0)
        for step in steps:
            self.history.play(step.action, drawn=step.drawn)
        return self.history

    def readings(self, compact: bool = False, stray_spaces: bool = False) -> Iterator[list[Step]]:
        """Depth first, with the longest name first."""
        history, branches = self.history, [_Branch(0, None, 0)]
        for _ in range(MAX_CHANCE_RUN + _PATIENCE * len(self.text) + 2):
            if not branches:
                return
            branch = branches.pop()
            history.rewind(branch.length)
            if branch.action is not None:
                history.play(branch.action, drawn=branch.drawn)
            start = len(self.text) - len(self.text[branch.end :].lstrip(SEPARATORS))
            onward = list(self._branches(start, compact, stray_spaces))
            if not onward and start == len(self.text):
                yield history.steps.copy()
            elif not onward and start > self._furthest[0]:
                self._furthest = start, history.steps.copy()
            branches += onward
        raise ValueError("these moves can be read in too many ways: put commas between them")

    def _branches(self, start: int, compact: bool, stray_spaces: bool) -> Iterator[_Branch]:
        """The steps that the text may go on with, from `start`."""
        history, text = self.history, self.text
        if start == len(text) or history.game.is_terminal(history.state):
            return
        choices, length = Choices(history.game, history.state), len(history.steps)
        fits = self._fits(choices, start, compact, stray_spaces)
        if fits and len(fits[max(fits)]) == 1:  # else the name that was meant is in doubt
            yield from (_Branch(length, fits[end][0], end) for end in fits if len(fits[end]) == 1)
        elif not fits and choices.by_chance and text[start] != "[":
            yield _Branch(length, history.draw(), start, drawn=True)

    def _fits(
        self, choices: Choices, start: int, compact: bool = False, stray_spaces: bool = False
    ) -> dict[int, list[int]]:
        """For each place where a name from `start` can end, the actions that it may mean."""
        text = self.text
        return {
            end: found
            for end in range(start + 1, min(len(text), start + 2 * choices.longest) + 1)
            if text[end - 1] != " " and (compact or end == len(text) or text[end] in SEPARATORS)
            if (found := choices.matches(text[start:end], stray_spaces))
        }

    def complaint(self) -> str:
        start, steps = self._furthest
        history = self.restore(steps)
        word = _WORD.match(self.text, start)
        assert word is not None
        number = 1 + sum(step.player != CHANCE for step in steps)
        recent = "... " * (len(steps) > _RECALLED) + written(steps[-_RECALLED:])
        where = f" (move {number}, after {recent})" if steps else " (move 1)"
        if history.game.is_terminal(history.state):
            return f'"{word[0][:60]}"{where} comes after the end of the game'
        choices = Choices(history.game, history.state)
        complaint = choices.complaint(self._culprit(choices, start, word[0]), where)
        if steps and steps[-1].drawn and not choices.by_chance:
            first = len(steps) - 1
            while first and steps[first - 1].drawn:
                first -= 1
            if listing := Choices(history.game, steps[first].before).listing():
                complaint += f"; chance was drawn before it, and its outcomes are {listing}"
        return complaint

    def _culprit(self, choices: Choices, start: int, word: str) -> str:
        """The part of the text that was most likely meant as one move."""
        if fits := self._fits(choices, start):
            return self.text[start : max(fits)]
        names = choices.names.values()
        if not set(self.text) & set(SEPARATORS) and start > 0:
            return word[: max(map(len, names), default=len(word))]
        if any(" " in name for name in names) and not word.startswith("["):
            words = self.text[start:].split(" ")[: max(name.count(" ") for name in names) + 1]
            phrase = " ".join(words)
            return re.split(";" if any("," in name for name in names) else "[,;]", phrase)[0]
        return word
