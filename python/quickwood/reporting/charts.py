"""Draws curves over a run's time as SVG. No name from a run reaches matplotlib."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from quickwood.reporting.history import Column

# Okabe and Ito's colours, which stay apart for the colour-blind, on white and on black.
COLOURS = ("#2b83c6", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#999999", "#c9bd2b")
_INK = "#010203"  # stands for the page's text colour
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.alpha": 0.2,
    "ytick.left": False,
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
    "grid.color": _INK,
}
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True)
class Curve:
    label: str
    seconds: Column
    values: Column
    colour: str = COLOURS[0]
    band: tuple[Column, Column] | None = None


def draw(curves: Sequence[Curve], end: float, kind: str) -> str:
    """`kind` is "amount" (from 0), "level" (any range), "share" or "stack" (shares of a whole)."""
    unit, scale = next(item for item in _UNITS.items() if end >= 3 * item[1] or item[1] == 1)
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.8, 2.6))
        axes = figure.add_axes((0.135, 0.19, 0.835, 0.77))
        if kind == "stack":
            _stack(axes, curves, scale)
        else:
            for curve in curves:
                _line(axes, curve, scale, end)
        axes.set(xlim=(0, 1.01 * end / scale), xlabel=unit)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: short(value, 4)))
        if kind in ("share", "stack"):
            axes.set(ylim=(-0.02, 1.02), yticks=np.linspace(0, 1, 5))
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        elif kind == "amount":
            axes.set_ylim(0, 1.1 * max(curve.values.max() for curve in curves) or 1)
        return _inline(figure)


def short(value: float, digits: int = 3) -> str:
    """Such as 0.25, 12.5k or 3M."""
    value = float(f"{round(value, 12):.{digits}g}") + 0.0
    units = (("G", 1e9), ("M", 1e6), ("k", 1e3))
    suffix, size = next((unit for unit in units if 1e12 > abs(value) >= unit[1]), ("", 1))
    return f"{value / size:g}{suffix}"


def _line(axes: Axes, curve: Curve, scale: float, end: float) -> None:
    times, look = curve.seconds / scale, dict[str, Any](color=curve.colour, linewidth=1.6)
    dotted = curve.band is not None or len(times) < 8
    axes.plot(times, curve.values, marker="o" if dotted else "", markersize=3, **look)
    if curve.band is not None:
        # The latest result stands until there is another.
        times, values, low, high = np.append(times, end / scale), curve.values, *curve.band
        axes.plot(times[-2:], values[[-1, -1]], linestyle=":", **look)
        low, high = np.append(low, low[-1]), np.append(high, high[-1])
        axes.fill_between(times, low, high, color=curve.colour, alpha=0.18, linewidth=0)


def _stack(axes: Axes, curves: Sequence[Curve], scale: float) -> None:
    """A report tells of the time before it, so the first one reaches back to the start."""
    times = np.append(0, curves[0].seconds)
    layers = [np.interp(times, curve.seconds, curve.values) for curve in curves]
    axes.stackplot(times / scale, layers, colors=[curve.colour for curve in curves], linewidth=0)


def _inline(figure: Figure) -> str:
    """Without the prologue, the ids and the styles that would clash within one page."""
    file = io.StringIO()
    figure.savefig(file, format="svg", transparent=True)
    svg = file.getvalue().replace(_INK, "currentColor")
    body = svg[svg.index("</defs>") + len("</defs>") :]
    body = re.sub(r'(?<=<g) id="[^"]*"|font-family:[^;"]*;?', "", body)
    width, height = 72 * figure.get_size_inches()
    return f'<svg viewBox="0 0 {width:g} {height:g}" role="img">' + re.sub(r"\s+", " ", body)
