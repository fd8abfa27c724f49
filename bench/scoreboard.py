"""The closing table: our figure, the peer's and the target, for each workload."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """A workload and the target that it is held to."""

    workload: str
    unit: str
    target: float
    relative: bool = True  # the target is on ours / peer's, and otherwise on our figure alone
    lower_is_better: bool = False


def ceiling(workload: str, unit: str, target: float) -> Row:
    """A row in which our figure alone must stay at or under the target."""
    return Row(workload, unit, target, relative=False, lower_is_better=True)


@dataclass(frozen=True)
class Figure:
    """One side's result, in its row's unit."""

    value: float
    evaluations_per_second: float | None = None
    note: str = ""


class Scoreboard:
    """Of several figures for one side of a row, shows the one that flatters quickwood least."""

    def __init__(self) -> None:
        self._figures: dict[Row, list[tuple[str | None, Figure]]] = defaultdict(list)

    def record(self, row: Row, figure: Figure, *, peer: str | None = None) -> None:
        """Add a figure: the named peer's, or else ours."""
        self._figures[row].append((peer, figure))

    def lines(self) -> list[str]:
        """The table as text, with the figures' notes under it; empty if nothing was recorded."""
        if not self._figures:
            return []
        table = [_HEADINGS, *(self._cells(row) for row in self._figures)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
        notes = [
            f"{row.workload}, {peer or 'ours'}: {figure.note}"
            for row, figures in self._figures.items()
            for peer, figure in figures
            if figure.note
        ]
        return [*lines, "", *notes]

    def _cells(self, row: Row) -> tuple[str, ...]:
        sign = -1 if row.lower_is_better else 1
        worst_first = sorted(self._figures[row], key=lambda entry: sign * entry[1].value)
        ours = next((figure for peer, figure in worst_first if not peer), None)
        peer, theirs = next((entry for entry in reversed(worst_first) if entry[0]), (None, None))

        ratio = verdict = "-"
        if ours and theirs and theirs.value:
            ratio = f"{ours.value / theirs.value:.2f}x"
        if ours and (theirs or not row.relative):
            bound = row.target * (theirs.value if theirs and row.relative else 1)
            verdict = "met" if sign * ours.value >= sign * bound else "MISSED"
        target = f"{'<=' if row.lower_is_better else '>='} {row.target:g}{'x' * row.relative}"
        sides = (*_figure_cells(ours), peer or "-", *_figure_cells(theirs))
        return (row.workload, row.unit, *sides, ratio, target, verdict)


_HEADINGS = (
    *("workload", "unit", "ours", "evals/s"),
    *("peer", "peer's", "evals/s"),
    *("ratio", "target", "result"),
)


def _figure_cells(figure: Figure | None) -> tuple[str, str]:
    if figure is None:
        return "-", "-"
    return _number(figure.value), _number(figure.evaluations_per_second)


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value / 1000:,.1f}k" if value >= 1000 else f"{value:.4g}"
