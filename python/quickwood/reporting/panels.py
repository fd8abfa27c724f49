"""Chooses the page's charts, and their words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from quickwood.reporting.charts import COLOURS, Curve, draw, short
from quickwood.reporting.findings import Ladder
from quickwood.reporting.history import History
from quickwood.reporting.strength import MODES

_MIB = 2**20
_MOST_OPPONENTS = 8


@dataclass(frozen=True)
class Panel:
    """`legend` has each curve's label, colour and latest figure."""

    title: str
    note: str
    svg: str
    legend: list[tuple[str, str, str]]


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    panels: list[Panel]


def sections_of(run: History, ladder: Ladder) -> list[Section]:
    if not run.reports:
        return []

    def plain(title: str, key: str, note: str, kind: str = "amount") -> Iterator[Panel]:
        return _panel(run, title, note, [Curve("lately", *run.curve(key))], kind)

    learning = [
        *plain("Policy loss", "policy_loss", "Cross-entropy with the search's policy.", "level"),
        *plain("Value loss", "value_loss", "Squared error, relative to the largest targets."),
    ]
    games = [
        *plain("Game length", "game_length", "Decisions, without the random opening."),
        *_seats(run),
    ]
    if run.mean("truncated") > 0:
        games += plain("Cut short", "truncated", "Games that reached max_moves.", "share")
    seconds, memory = run.curve("memory")
    machine = [
        *plain("Simulations a second", "simulations_per_second", "In the games that ended."),
        *plain("Positions a second", "positions_per_second", "Stored to be learnt from."),
        *_time(run),
        *_panel(run, "Memory", "Resident, in MiB.", [Curve("lately", seconds, memory / _MIB)]),
        *plain("Batch", "batch", "Positions in a call of the network, in self-play."),
    ]
    sections = [
        Section(
            "Learning", "The targets move as play improves, so a loss need not fall.", learning
        ),
        Section("Self-play", "", games),
        Section("Speed and memory", "", machine),
    ]
    return [_strength(run, ladder), *(section for section in sections if section.panels)]


def _strength(run: History, ladder: Ladder) -> Section:
    panels: list[Panel] = []
    for opponent in list(dict.fromkeys(opponent for _, opponent in ladder))[:_MOST_OPPONENTS]:
        curves = []
        for (mode, label), colour in zip(MODES.items(), COLOURS, strict=False):
            if rung := ladder.get((mode, opponent)):
                points = rung.curve(run.last("seconds"))
                seconds, means, low, high = np.array([[*vars(each).values()] for each in points]).T
                curves.append(Curve(label, seconds, means, colour, (low, high)))
        name, _, simulations = opponent.partition("-")
        titles = {
            "none": "Mean return",
            "random": "Against random play",
            "rollouts": f"Against rollout search, {simulations} simulations",
        }
        title = titles.get(name, f"Against {opponent}")
        panels += _panel(run, title, "", curves, "share" if run.rivals else "level")
    if panels:
        note = "The share of the points" if run.rivals else "The mean return"
        note += " in the ladder's matches, with 0 and 100 simulations. Bands have 95% confidence"
        recorded = any("matches" in report for report in run.reports)
        note += "." if recorded else ", and are rough: this run did not record its matches' sizes."
    elif run.settings.ladder:
        note = "No match has ended yet. Matches get 5% of the run's time."
    else:
        note = "It is not measured, since the setting ladder is false."
    return Section("Strength", note, panels)


def _seats(run: History) -> Iterator[Panel]:
    seats = 1 if run.one_side else min(run.num_players, len(COLOURS))
    curves = [
        Curve("lately" if run.one_side else f"seat {seat}", *run.curve("returns", seat), colour)
        for seat, colour in enumerate(COLOURS[:seats])
    ]
    title = "Results" if run.one_side else "Results by seat"
    return _panel(run, title, "The mean return of a game.", curves, "level")


def _time(run: History) -> Iterator[Panel]:
    shares = run.reports[-1].get("time")
    names = shares if isinstance(shares, dict) else ()
    curves = [
        Curve(name, *run.curve("time", name), colour)
        for name, colour in zip(names, COLOURS, strict=False)
    ]
    for panel in _panel(run, "Where the time went", "Of all threads' time.", curves, "stack"):
        legend = [
            (name, colour, f"{run.mean('time', name):.0%}") for name, colour, _ in panel.legend
        ]
        yield Panel(panel.title, panel.note, panel.svg, legend)


def _panel(
    run: History, title: str, note: str, curves: list[Curve], kind: str = "amount"
) -> Iterator[Panel]:
    """One, or none if there is nothing to draw."""
    if curves := [curve for curve in curves if len(curve.values)]:
        legend = []
        for curve in curves:
            # A single report's figure is noisy, and a match's comes with its band.
            latest = curve.values[-1 if curve.band else -max(1, len(curve.values) // 10) :].mean()
            text = f"{latest:.0%}" if kind == "share" else short(latest)
            legend.append((curve.label, curve.colour, text))
        yield Panel(title, note, draw(curves, run.last("seconds"), kind), legend)
