"""Draws the most visited part of a tree as SVG, from left to right."""

import heapq
import math
from dataclasses import dataclass, field
from html import escape
from itertools import count, islice
from typing import Any

from rich.cells import cell_len

from quickwood.arguments import integer
from quickwood.game import CHANCE, name_of, terms_of
from quickwood.playouts import is_live
from quickwood.showing.explanation import label_of, main_line, proof_of
from quickwood.showing.notation import one_line
from quickwood.showing.tables import counted, number, shortened
from quickwood.tree import Node

NODES = 40
# In pixels. The text is monospaced, so that its width is known.
_LETTER, _HEIGHT, _ROW, _GAP, _MARGIN, _TOP = 7.3, 38, 46, 52, 16, 92
_LONGEST_NAME = 28
_GOOD, _BAD = (110, 170, 240), (245, 150, 90)
_STYLE = """
.quickwood text { font: 12px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #1c1c1c }
.quickwood .name { font-weight: bold }
.quickwood .note { fill: #555 }
.quickwood g rect { stroke: #999 }
.quickwood .proven rect { stroke: #1c1c1c; stroke-width: 2 }
.quickwood path { fill: none; stroke: #b8b8b8 }
.quickwood .main path { stroke: #444 }
.quickwood .chance path { stroke-dasharray: 5 3 }
"""


@dataclass(eq=False)
class _Box:
    node: Node
    parent: "_Box | None"
    depth: int
    gained: float  # the viewer's discounted reward on the way from the root
    weight: float  # the discount so far
    value: float = 0.0  # for the viewer, as seen from the root
    children: "list[_Box]" = field(default_factory=list)
    texts: tuple[str, str, str, str] = ("", "", "", "")  # the corners, row by row
    row: int = 0


def draw_tree(game: Any, root: Node, nodes: int = NODES) -> str:
    """An SVG document of at most `nodes` positions, from `root` down. See `Player.tree`."""
    viewer = root
    while viewer.parent is not None and not is_live(game, viewer.state):
        viewer = viewer.parent
    seat = int(game.current_player(viewer.state))
    boxes = _choose(game, root, seat, integer("nodes", nodes, 1))
    for box in boxes:
        box.texts = _texts(game, box, seat)
    _assign_rows(boxes[0])

    widths = [0.0] * (1 + max(box.depth for box in boxes))
    for box in boxes:
        letters = max(cell_len("  ".join(box.texts[:2])), cell_len("  ".join(box.texts[2:])))
        widths[box.depth] = max(widths[box.depth], 16 + letters * _LETTER)
    lefts = [float(_MARGIN)]
    for width in widths:
        lefts.append(lefts[-1] + width + _GAP)

    notes = [
        f"{shortened(one_line(name_of(game)), 60)}: the main line and the most visited positions",
        f"Values are for seat {seat}: blue is better, orange is worse. A black frame is a proof.",
        "A line's width shows the visits. The dark one is the main line, and dashed is chance.",
    ]
    width = max(lefts[-1] - _GAP, _MARGIN + _LETTER * max(map(cell_len, notes))) + _MARGIN
    height = _TOP + _ROW * (1 + max(box.row for box in boxes)) + _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" class="quickwood" width="{width:.0f}" '
        f'height="{height}" viewBox="0 0 {width:.0f} {height}"><style>{_STYLE}</style>',
        '<rect width="100%" height="100%" fill="white"/>',
        *(
            _text(note, _MARGIN, 26 + 19 * index, "note" if index else "name")
            for index, note in enumerate(notes)
        ),
    ]
    main, shades = set(islice(main_line(root), len(widths))), _shades(game, boxes)
    # The main line goes last, to lie on top.
    for box in sorted(boxes, key=lambda box: box.node in main):
        kinds = {
            "main": box.node in main,
            "proven": box.node.proven,
            "chance": box.parent and not is_live(game, box.parent.node.state),
        }
        parts += [
            f'<g class="{" ".join(kind for kind in kinds if kinds[kind])}">',
            _edge(box, lefts, root.visits),
            _frame(box, lefts[box.depth], widths[box.depth], shades[box]),
            "</g>",
        ]
    return "\n".join([*parts, "</svg>\n"])


def _choose(game: Any, root: Node, seat: int, most: int) -> list[_Box]:
    """The main line's start, and then by visits. A proof can end a line that has very few."""
    discount, order = terms_of(game).discount, count()
    favoured = set(islice(main_line(root), 1 + most // 5))
    boxes: list[_Box] = []
    waiting = [(0.0, next(order), _Box(root, None, 0, 0.0, 1.0))]
    while waiting and len(boxes) < most:
        box = heapq.heappop(waiting)[2]
        state, weight = box.node.state, 1.0
        so_far = float(game.returns(state)[seat])
        if parent := box.parent:
            before = parent.node.state
            box.gained = parent.gained + parent.weight * (so_far - game.returns(before)[seat])
            weight = parent.weight * (1 if game.current_player(before) == CHANCE else discount)
            parent.children.append(box)
        box.weight = weight
        box.value = box.gained + weight * (box.node.returns[seat] - so_far)
        boxes.append(box)
        for child in box.node.children if box.node.visits > 1 or not parent else ():
            if child.visits:
                urgency = math.inf if child in favoured else child.visits
                heapq.heappush(
                    waiting, (-urgency, next(order), _Box(child, box, box.depth + 1, 0, 1))
                )
    return boxes


def _texts(game: Any, box: _Box, seat: int) -> tuple[str, str, str, str]:
    node, value = box.node, number(box.value)
    if node.proven:
        proof = proof_of(game, list(islice(main_line(node), 100)), seat)
        verdicts = {"win": f"seat {seat} wins", "loss": f"seat {1 - seat} wins", "draw": "draw"}
        value = verdicts.get(str(proof), value)
    if box.parent is None:
        return "position", "", counted(node.visits, "visit"), value
    mover = game.current_player(box.parent.node.state)
    who = f"seat {mover}" if game.num_players > 1 else ""
    if mover == CHANCE:
        who = "" if game.chance_outcomes(box.parent.node.state) is None else f"{node.prior:.0%}"
    return shortened(label_of(game, node), _LONGEST_NAME), who, f"{node.visits:,}", value


def _assign_rows(root: _Box) -> None:
    """A position is level with its first child, so the main line runs straight along the top."""
    stack, row = [root], 0
    while stack:
        box = stack.pop()
        box.row = row
        row += not box.children
        stack += reversed(box.children)


def _shades(game: Any, boxes: list[_Box]) -> dict[_Box, str]:
    """Rivals' values are even at 0. Other games' are compared with the root's."""
    terms = terms_of(game)
    even = 0.0 if terms.rivals else boxes[0].value
    reach = max(abs(box.value - even) for box in boxes) or 1.0
    if terms.rivals and math.isfinite(terms.returns_range[1]):
        reach = max(reach, terms.returns_range[1])
    shades = {}
    for box in boxes:
        strength = math.sqrt(abs(box.value - even) / reach)
        full = _GOOD if box.value > even else _BAD
        shades[box] = "#" + "".join(f"{round(255 + (c - 255) * strength):02x}" for c in full)
    return shades


def _top(box: _Box) -> int:
    return _TOP + _ROW * box.row


def _edge(box: _Box, lefts: list[float], visits: int) -> str:
    if box.parent is None:
        return ""
    right = lefts[box.depth]
    left, middle = right - _GAP, right - _GAP / 2
    start, end = _top(box.parent) + _HEIGHT / 2, _top(box) + _HEIGHT / 2
    width = 1 + 9 * math.sqrt(min(1, box.node.visits / visits))
    return (
        f'<path d="M{left:.0f} {start:.0f} C{middle:.0f} {start:.0f} {middle:.0f} {end:.0f} '
        f'{right:.0f} {end:.0f}" stroke-width="{width:.1f}"/>'
    )


def _frame(box: _Box, left: float, width: float, shade: str) -> str:
    name, who, visits, value = box.texts
    top, start, end = _top(box), left + 8, left + width - 8
    prior = f"<title>prior {box.node.prior:.1%}</title>" if box.parent else ""
    return (
        f'{prior}<rect x="{left:.0f}" y="{top}" width="{width:.0f}" height="{_HEIGHT}" rx="5" '
        f'fill="{shade}"/>'
        + _text(name, start, top + 15, "name")
        + _text(who, end, top + 15, "note", "end")
        + _text(visits, start, top + 31, "visits")
        + _text(value, end, top + 31, "value", "end")
    )


def _text(text: str, x: float, y: float, kind: str, anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text class="{kind}" {place}>{escape(text)}</text>' if text else ""
