"""Draws the README's chart from the ratios in docs/benchmarks.md: `python bench/chart.py`."""
# ruff: noqa: RUF001

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
CHART = DOCS / "ratios.svg"

# A bar's label, its peer, and text that only one row of the tables with a "ratio" column has.
BARS = [
    ("Rollouts, 1,000 a move", "OpenSpiel's C++ bot", "UCT with rollouts, 1 × 1,000"),
    ("Rollouts, 50,000 a move", "OpenSpiel's C++ bot", "UCT with rollouts, 1 × 50,000"),
    ("One tree, cheap evaluator", "mctx", "PUCT, 1 × 800"),
    ("1,024 trees, cheap evaluator", "gumbel-mcts", "PUCT, 1024 × 800"),
    ("256 trees, cheap evaluator", "gumbel-mcts", "PUCT, 256 × 200"),
    ("256 trees, ResNet", "gumbel-mcts", "ResNet 64 × 5, 256 × 200"),
    ("A Python class, compiled", "OpenSpiel's C++ bot", "the same, from varied roots"),
]
TITLE = "Simulations a second, as a multiple of the peer's"

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 560, 220, 56, 34, 42
# Each has a contrast of about 4 to 1 on white and on GitHub's dark page, since an image cannot
# tell which of them it is on.
_INK, _BAR = "#737c87", "#2b83c6"
_PEER = "#e69f00"


def ratio_of(row: str, page: str) -> str:
    """As the table prints it."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        header, _, *lines = (
            [cell.strip() for cell in line.split("|")] for line in table.splitlines()
        )
        if "ratio" in header:
            found += [cells[header.index("ratio")] for cells in lines if row in " | ".join(cells)]
    if len(found) != 1 or not re.fullmatch(r"\d+(\.\d+)?", found[0]):
        raise ValueError(f"{row!r} must pick one row with one ratio, and picks {found}")
    return found[0]


def draw(page: str) -> str:
    bars = [(label, peer, ratio_of(row, page)) for label, peer, row in BARS]
    bars.sort(key=lambda bar: -float(bar[2]))
    unit = (_WIDTH - _LEFT - _RIGHT) / float(bars[0][2])
    bottom = _TOP + _ROW * len(bars)
    shapes = [f'<text y="18" font-weight="600">{escape(TITLE)}</text>']
    for number, (label, peer, ratio) in enumerate(bars):
        y, length = _TOP + _ROW * number, float(ratio) * unit
        shapes += [
            f'<text y="{y + 15}" font-weight="600">{escape(label)}</text>',
            f'<text y="{y + 31}" font-size="13">beside {escape(peer)}</text>',
            f'<rect x="{_LEFT}" y="{y + 6}" width="{length:.1f}" height="24" fill="{_BAR}"/>',
            f'<text x="{_LEFT + max(length, unit) + 8:.1f}" y="{y + 23}" font-weight="600" '
            f'fill="{_BAR}">{ratio}×</text>',
        ]
    peer_at = f"{_LEFT + unit:.1f}"
    shapes += [
        f'<path d="M{peer_at} {_TOP}V{bottom}" stroke="{_PEER}" stroke-width="2"/>',
        f'<text x="{peer_at}" y="{bottom + 15}" font-size="13" text-anchor="middle">'
        "1×: the peer</text>",
    ]
    size = f'width="{_WIDTH}" height="{bottom + 22}" viewBox="0 0 {_WIDTH} {bottom + 22}"'
    look = f'font-family="Helvetica, Arial, sans-serif" font-size="15" fill="{_INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {look} role="img">'
    return "\n".join([opening, f"<title>{escape(TITLE)}</title>", *shapes, "</svg>\n"])


if __name__ == "__main__":
    CHART.write_text(draw((DOCS / "benchmarks.md").read_text(encoding="utf-8")), encoding="utf-8")
