"""What a check found, and how it is printed."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from quickwood.errors import GameError
from quickwood.game import Terms

_WIDTH = 96
_LABEL = 18
_SEATS_SHOWN = 8


class Finding(str):
    """A problem or a warning, as text.

    Attributes:
        method: the method at fault; empty if no one method is.
        message: the text without the moves.
        moves: from the initial state to the position at fault, chance included. With `next_state`,
            the last move is the call at fault. None if no one position is.
    """

    method: str
    message: str
    moves: list[int] | None

    @staticmethod
    def of(method: str, message: str, moves: Sequence[int] | None = None) -> "Finding":
        start = " (in the initial state)" if moves is not None and not moves else ""
        finding = Finding(GameError(message + start, moves or ()))
        finding.method, finding.message = method, message
        finding.moves = None if moves is None else list(moves)
        return finding


@dataclass
class Figures:
    """What was measured. A part that did not run leaves its figures empty.

    Attributes:
        positions: those that were examined.
        lengths, returns: of each random game. A length counts the players' moves.
        widths: the number of legal actions at each move of those games.
        cut, repeating: the games that reached `max_moves`, and that came to a position again.
        repeat: the fewest moves that led to a position for the second time.
        method_seconds: the mean time of a call.
        position_bytes: what a position takes in a search tree, with its state.
        training_bytes: the memory of a run on default settings, apart from PyTorch's own.
        stages: how each further part went, by its name.
    """

    positions: int = 0
    lengths: list[int] = field(default_factory=list)
    returns: list[tuple[float, ...]] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)
    cut: int = 0
    repeating: int = 0
    repeat: tuple[int, ...] | None = None
    method_seconds: dict[str, float] = field(default_factory=dict)
    position_bytes: int | None = None
    training_bytes: int | None = None
    stages: dict[str, str] = field(default_factory=dict)


@dataclass(repr=False)
class CheckReport:
    """Print it to read it. `terms` is None if what was checked is not a game."""

    name: str
    terms: Terms | None = None
    problems: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    figures: Figures = field(default_factory=Figures)

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        heading = self.name
        if terms := self.terms:
            heading += f": {counted(terms.num_players, 'player')}, "
            heading += counted(terms.num_actions, "action")
            heading += f", {terms.payoffs} payoffs" if terms.num_players > 1 else ""
        rows = [_wrapped(f"  {label:<{_LABEL}}", text) for label, text in self._rows()]
        verdict = f"{counted(len(self.problems), 'problem')}, "
        verdict += counted(len(self.warnings), "warning")
        blocks = [
            heading,
            "\n".join(rows),
            *(_block("warning: ", finding) for finding in self.warnings),
            *(_block("PROBLEM: ", finding) for finding in self.problems),
            f"{'OK' if self.ok else 'FAILED'}: {verdict}",
        ]
        return "\n\n".join(filter(None, blocks))

    def _rows(self) -> Iterator[tuple[str, str]]:
        """None while a problem breaks off games, since that would skew them."""
        figures, games = self.figures, len(self.figures.lengths)
        if self.terms is None or not (self.ok or figures.stages):
            return
        played = counted(games, "whole random game") if games else "no whole game: it is too slow"
        yield "examined", f"{counted(figures.positions, 'position')}; {played}"
        if games:
            yield "game length", _spread(figures.lengths, "moves")
        if figures.widths:
            yield "branching", _spread(figures.widths, "legal actions")
        if games:
            yield "results by seat", _results(np.array(figures.returns))
            example = "" if figures.repeat is None else f", as after {list(figures.repeat[:40])}"
            example += " and more" if len(figures.repeat or ()) > 40 else ""
            yield (
                "repeats",
                f"a position repeats in {figures.repeating / games:.0%} of games{example}",
            )
            yield "max_moves", f"{figures.cut / games:.0%} of games reach {self.terms.max_moves:,}"
        slowest = sorted(figures.method_seconds.items(), key=lambda item: -item[1])
        yield "time per call", "\n".join(f"{name:<16}{_time(each):>9}" for name, each in slowest)
        if figures.position_bytes is not None:
            yield (
                "search memory",
                f"about {sized(figures.position_bytes)} a position, so "
                f"{sized(figures.position_bytes * 100_000)} for 100,000 simulations",
            )
        if figures.training_bytes is not None:
            yield "training memory", f"about {sized(figures.training_bytes)} on default settings"
        yield from figures.stages.items()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sized(size: float) -> str:
    for unit, name in (2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"):
        if size >= unit:
            return f"{size / unit:,.{int(size < 10 * unit)}f} {name}"
    return f"{size:.0f} bytes"


def _time(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


def _spread(values: list[int], unit: str) -> str:
    return f"{fmean(values):,.1f} {unit} on average, from {min(values):,} to {max(values):,}"


def _results(returns: NDArray[np.float64]) -> str:
    """A seat wins a game if it alone has the highest return."""
    best = returns == returns.max(axis=1, keepdims=True)
    wins = (best & (best.sum(axis=1, keepdims=True) == 1)).mean(axis=0)
    return "\n".join(
        f"seat {seat}: mean return {each.mean():+.3g}, from {each.min():g} to {each.max():g}"
        + (f"; wins {wins[seat]:.0%}" if len(wins) > 1 and wins.any() else "")
        for seat, each in enumerate(returns.T[:_SEATS_SHOWN])
    )


def _block(label: str, finding: Finding) -> str:
    text, _, line = finding.message.partition("\n")
    lines = [_wrapped(label, text), textwrap.indent(line, " " * len(label))]
    if finding.moves is not None:
        moves = f"moves: {finding.moves}" + ("" if finding.moves else " (the initial state)")
        lines.append(_wrapped(" " * len(label), moves))
    return "\n".join(filter(None, lines))


def _wrapped(label: str, text: str) -> str:
    lines = [
        line
        for each in text.splitlines()
        for line in textwrap.wrap(
            each, _WIDTH - len(label), break_long_words=False, break_on_hyphens=False
        )
    ]
    return label + f"\n{' ' * len(label)}".join(lines)
