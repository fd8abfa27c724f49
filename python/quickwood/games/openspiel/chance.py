"""Chance in the OpenSpiel games that draw from a generator of their own ("sampled stochastic")."""

from collections.abc import Hashable
from random import Random
from typing import Any
from weakref import WeakKeyDictionary

import pyspiel

from quickwood.games.openspiel.names import names_in

_TWISTER_WORDS = (624, 625)  # a Mersenne Twister as libc++ and as libstdc++ write it


class SampledChance:
    """Makes a chance step follow from a 32-bit seed.

    The generator belongs to the game, and only deserialising a game can set it, so a step is taken
    in a new copy of the game. It starts from the state before the player's move, since the
    serialised form of a chance state can lack what that move began. A game that does not serialise
    its generator, and a chance state that was made elsewhere, draw from it as it stands.
    """

    def __init__(self, game: Any) -> None:
        # A game that is written in Python, or that wraps another, cannot be serialised.
        plain = type(game) is pyspiel.Game and len(names_in(game)) == 1
        serialised: str = game.serialize() if plain else ""
        self._rules, _, generator = serialised.rpartition("\n")
        self._words = len(generator.split())
        self._seedable = self._words in _TWISTER_WORDS
        # For a chance state: its move number, its parent serialised, and the move between them.
        self._origins: WeakKeyDictionary[Any, tuple[int, str, int]] = WeakKeyDictionary()

    def outcomes(self, state: Any) -> None:
        return None

    def next_state(self, state: Any, action: int) -> Any:
        if not state.is_chance_node():
            child = state.child(action)
            if self._seedable and child.is_chance_node():
                self._origins[child] = child.move_number(), state.serialize(), action
            return child
        number, parent, move = self._origins.get(state, (None, "", 0))
        if number == state.move_number():  # or else its owner has since played on in place
            state = self._restore(parent, action).child(move)
        return state.child(pyspiel.sample_action(state.chance_outcomes(), action / 2**32)[0])

    def reseeded(self, state: Any, seed: int) -> Any:
        """A copy of a state in which a player is to move, with draws of its own from then on."""
        return self._restore(state.serialize(), seed) if self._seedable else state.clone()

    def record(self, state: Any) -> Hashable:
        """The history leaves out what was drawn, so without a serialised form nothing matches."""
        return state.serialize() if self._seedable else object()

    def _restore(self, serialised: str, seed: int) -> Any:
        words = Random(seed).getstate()[1][: self._words]  # Python's generator is the same one
        game = pyspiel.deserialize_game(f"{self._rules}\n{' '.join(map(str, words))}")
        return game.deserialize_state(serialised)
