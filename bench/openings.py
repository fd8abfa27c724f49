"""Seeded Connect Four openings, as move lists that any library can replay."""

import random
from collections.abc import Iterable
from functools import cache, reduce
from typing import Any

from bench.python_games import ConnectFour, Position

Moves = tuple[int, ...]

_RULES = ConnectFour()


def play(game: Any, moves: Iterable[int]) -> Any:
    """The state of `game` after `moves`."""
    return reduce(game.next_state, moves, game.initial_state())


@cache
def openings(count: int, *, shortest: int = 4, longest: int = 12) -> tuple[Moves, ...]:
    """Random openings in which neither side can force a win within three moves of its own.

    A solver would end its search of such a position early. No two openings reach the same
    position or its mirror image, which a cache could share.
    """
    rng = random.Random(0)
    found: dict[Position, Moves] = {}
    while len(found) < count:
        state, moves = _RULES.initial_state(), []
        for _ in range(rng.randint(shortest, longest)):
            moves.append(rng.choice(_RULES.legal_actions(state)))
            state = _RULES.next_state(state, moves[-1])
            if _RULES.is_terminal(state):
                break
        if not (_loses(state, 6) or _wins(state, 5)):
            mirrored = play(_RULES, (6 - move for move in moves))
            found.setdefault(min(state, mirrored), tuple(moves))
    return tuple(found.values())


def _wins(state: Position, plies: int) -> bool:
    """Whether the player to move can force a win within `plies`."""
    if _RULES.is_terminal(state):
        return False
    return any(_loses(child, plies - 1) for child in _children(state))


def _loses(state: Position, plies: int) -> bool:
    """Whether the player to move has lost, or must within `plies`."""
    if _RULES.is_terminal(state):
        return any(_RULES.returns(state))
    return plies > 0 and all(_wins(child, plies - 1) for child in _children(state))


def _children(state: Position) -> Iterable[Position]:
    return (_RULES.next_state(state, action) for action in _RULES.legal_actions(state))
