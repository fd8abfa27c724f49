"""Games and searches for people: moves by name, tables, drawings, and a game in the terminal."""

from quickwood.showing.drawing import draw_tree
from quickwood.showing.explanation import Candidate, Explanation, explain
from quickwood.showing.history import History, Step
from quickwood.showing.reading import read_moves
from quickwood.showing.sitting import play

__all__ = [
    "Candidate",
    "Explanation",
    "History",
    "Step",
    "draw_tree",
    "explain",
    "play",
    "read_moves",
]
