"""Moves a game on from Python: chance steps, and random games."""

from collections.abc import Iterator
from random import Random
from typing import Any

from quickwood._core import MAX_CHANCE_RUN
from quickwood.errors import GameError
from quickwood.game import CHANCE


def pick(items: Any, random: Random) -> Any:
    """`Random.random` alone is promised to repeat in later versions of Python."""
    return items[int(random.random() * len(items))]


def roll(game: Any, state: Any, random: Random) -> Any:
    """Plays chance steps until a player is to move or the game is over, up to a limit."""
    for _ in range(MAX_CHANCE_RUN):
        if game.is_terminal(state) or game.current_player(state) != CHANCE:
            break
        if not hasattr(game, "chance_outcomes"):
            raise GameError(
                "current_player() gave CHANCE (-1), but the game has no chance_outcomes()"
            )
        outcomes, left = game.chance_outcomes(state), random.random()
        outcome = int(left * 2**32)
        for listed, probability in () if outcomes is None else outcomes:
            if probability > 0 and left >= 0:
                outcome, left = listed, left - probability
        state = game.next_state(state, outcome)
    return state


def is_live(game: Any, state: Any) -> bool:
    """Whether a player is to move."""
    return not game.is_terminal(state) and game.current_player(state) != CHANCE


def random_action(game: Any, state: Any, random: Random) -> int:
    if not (legal := sorted(game.legal_actions(state))):
        raise GameError("legal_actions() is empty in a state that is not terminal")
    return int(pick(legal, random))


def random_game(game: Any, random: Random, max_moves: int) -> Iterator[Any]:
    """The states in which a player moves, and then the last state."""
    state = roll(game, game.initial_state(), random)
    for _ in range(max_moves):
        if not is_live(game, state):
            break
        yield state
        state = roll(game, game.next_state(state, random_action(game, state, random)), random)
    yield state
