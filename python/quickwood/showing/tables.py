"""Lays an explanation out as a table: for a terminal of any width, and as HTML."""

import textwrap
from html import escape
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from quickwood.showing.notation import joined

if TYPE_CHECKING:
    from quickwood.showing.explanation import Candidate, Explanation

ROWS = 12
_BAR, _INDENT = 10, 8  # cells
_LONGEST_NAME = 40
_SHORTEST_LINE = 12
_PROOF_STYLES = {"win": "green", "loss": "red", "draw": "yellow", "exact": "cyan"}
_LEFT = ("move", "", "proof", "line")  # the nameless column is the bar
_DISPENSABLE = ("", "share", "line", "prior", "proof")  # in the order that they make way


def number(value: float) -> str:
    """With its sign, and at least three digits that matter unless it is all but nothing."""
    size = abs(value)
    if size >= 1e9:
        return f"{value:+.2e}"
    text = f"{value:+,.{3 if size < 10 else 1 if size < 1000 else 0}f}"
    return "0.000" if size < 0.0005 else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shortened(text: str, width: int) -> str:
    """Its middle goes, since long names tend to differ at either end."""
    if cell_len(text) <= width:
        return text
    tail = set_cell_size(text[::-1], width // 4)[::-1]
    return set_cell_size(text, max(1, width - 3 - width // 4)) + "..." + tail


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def as_text(explanation: "Explanation", width: int = 100, rows: int = ROWS, bar: str = "#") -> Text:
    """The summary, and the first `rows` moves. `bar` draws the shares of the visits."""
    moves = explanation.moves[:rows]
    columns = _columns(explanation, moves)
    most = max(1, *(move.visits for move in explanation.moves))
    columns[""] = [bar * round(_BAR * move.visits / most) for move in moves]
    widths = _widths(columns, width)
    lines = [
        Text.assemble((f"{'' if index else who:<{_INDENT}}", "bold"), part)
        for who, what in _summary(explanation)
        for index, part in enumerate(textwrap.wrap(what, max(1, width - _INDENT)))
    ]
    lines += [Text(), _row({title: title for title in widths}, widths, None)]
    for index, move in enumerate(moves):
        lines.append(_row({title: columns[title][index] for title in widths}, widths, move))
    lines[-len(moves)].stylize("bold")
    if rest := _rest(explanation, rows):
        lines.append(Text(rest, "dim"))
    return Text("\n").join(lines)


def _row(cells: dict[str, str], widths: dict[str, int], move: "Candidate | None") -> Text:
    styles = {"": "blue", "proof": _PROOF_STYLES.get(cells.get("proof", ""), "")}
    parts = []
    for title, cell in cells.items():
        if title == "line" and move is not None:
            cell = _fitted_line(_abridged(move.line), widths[title])
        part = Text(shortened(cell, widths[title]), styles.get(title, "") if move else "dim")
        part.align("left" if title in _LEFT else "right", widths[title])
        parts.append(part)
    row = Text("  ").join(parts)
    row.rstrip()
    return row


def _widths(columns: dict[str, list[str]], room: int) -> dict[str, int]:
    """Of the columns that fit."""
    widths = {title: max(map(cell_len, [title, *cells])) for title, cells in columns.items()}
    widths["move"] = min(widths["move"], _LONGEST_NAME, max(8, room // 3))
    if "line" in widths:
        widths["line"] = _SHORTEST_LINE

    def spare() -> int:
        return room - sum(widths.values()) - 2 * (len(widths) - 1)

    for title in _DISPENSABLE:
        if spare() < 0:
            widths.pop(title, None)
    if "line" in widths:
        widths["line"] += spare()
    return widths


def _abridged(line: list[str]) -> list[str]:
    """A row's move is in its first column, and a long name would crowd out what follows."""
    return line if cell_len(line[0]) <= _SHORTEST_LINE else ["..", *line[1:]]


def _fitted_line(line: list[str], width: int) -> str:
    """Whole moves only, as long as the first one fits."""
    count = len(line)
    while count > 1 and cell_len(joined(line[:count]) + " ..." * (count < len(line))) > width:
        count -= 1
    return joined(line[:count]) + " ..." * (count < len(line))


def as_html(explanation: "Explanation", rows: int = ROWS) -> str:
    """It takes its text and background colours from the page."""
    moves = explanation.moves[:rows]
    columns = _columns(explanation, moves)
    most = max(1, *(move.visits for move in explanation.moves))

    cells = {title: [escape(cell) for cell in columns[title]] for title in columns}
    cells[""] = [
        f'<div style="width:{6 * move.visits / most:.2f}em;height:0.8em;background:#4c8bd9"></div>'
        for move in moves
    ]

    def row(tag: str, texts: list[str], style: str = "") -> str:
        sides = ("left" if title in _LEFT else "right" for title in cells)
        parts = (
            f'<{tag} style="text-align:{side};padding:0.2em 0.7em">{text}</{tag}>'
            for side, text in zip(sides, texts, strict=True)
        )
        return f'<tr style="{style}">{"".join(parts)}</tr>'

    summary = "<br>".join(f"<b>{who}</b> {escape(what)}" for who, what in _summary(explanation))
    body = "".join(
        row("td", [column[index] for column in cells.values()], "" if index else "font-weight:bold")
        for index in range(len(moves))
    )
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{summary}</p>'
        '<table style="color:inherit;border-collapse:collapse;font-variant-numeric:tabular-nums">'
        f"<thead>{row('th', list(cells), 'border-bottom:1px solid #888')}</thead>"
        f"<tbody>{body}</tbody></table><p>{_rest(explanation, rows)}</p></div>"
    )


def _columns(explanation: "Explanation", moves: "list[Candidate]") -> dict[str, list[str]]:
    total = max(1, sum(move.visits for move in explanation.moves))
    columns = {
        "move": [move.name for move in moves],
        "prior": [_percent(move.prior) for move in moves],
        "visits": [f"{move.visits:,}" for move in moves],
        "share": [_percent(move.visits / total) for move in moves],
        "": [""] * len(moves),
        "value": ["-" if move.value is None else number(move.value) for move in moves],
    }
    if explanation.tree is not None:
        columns["proof"] = [move.proof or "" for move in moves]
        columns["line"] = [_fitted_line(_abridged(move.line), 120) for move in moves]
    return columns


def _summary(explanation: "Explanation") -> list[tuple[str, str]]:
    analysis, best = explanation.analysis, explanation.moves[0]
    verdict = f"{shortened(best.name, _LONGEST_NAME)}, value {number(analysis.value)}"
    if analysis.proven is not None:
        verdict += ", proven" if best.proof in (None, "exact") else f", a proven {best.proof}"
    effort = counted(analysis.simulations, "simulation")
    if explanation.seconds is not None:
        effort += f" in {explanation.seconds:.2f} s"
    lines = [("search", f"plays {verdict} ({effort})")]
    if (own := explanation.network_move) and explanation.network_value is not None:
        name, value = shortened(own.name, _LONGEST_NAME), number(explanation.network_value)
        lines.append(("network", f"plays {name}, value {value} (with no search)"))
    if explanation.tree is None:
        lines.append(("line", _fitted_line(best.line, 70)))
    return lines


def _rest(explanation: "Explanation", rows: int) -> str:
    hidden = explanation.moves[rows:]
    visits = counted(sum(move.visits for move in hidden), "visit")
    return f"and {counted(len(hidden), 'more move')}, with {visits}" if hidden else ""
