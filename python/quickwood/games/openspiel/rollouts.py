"""Random games that run inside OpenSpiel, with no call from Python for each move."""

from operator import sub
from random import Random
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pyspiel

from quickwood.arguments import integer
from quickwood.evaluator import Batch
from quickwood.game import Terms
from quickwood.games.openspiel.chance import SampledChance
from quickwood.options import seed_from

if TYPE_CHECKING:
    from quickwood.games.openspiel.game import OpenSpielGame

# A bot reads nothing from its game that one simulation needs, and refuses one with step rewards.
_ANY_GAME = pyspiel.load_game("tic_tac_toe")


def _evaluation(n_rollouts: int, seed: int) -> Any:
    """A function from a state to a node whose `total_reward` is the mover's mean final return.

    Python cannot call OpenSpiel's evaluator, but a search of one simulation calls it on the root.
    """
    evaluator = pyspiel.RandomRolloutEvaluator(n_rollouts, seed)
    # uct_c, max_simulations, max_memory_mb, solve, seed, verbose: keywords are slower to pass.
    return pyspiel.MCTSBot(_ANY_GAME, evaluator, 0.0, 1, 1, False, 0, False).mcts_search


class Playouts:
    """OpenSpiel's evaluator is the quicker way, but tells one return. Random bots tell them all."""

    def __init__(self, terms: Terms, chance: SampledChance | None) -> None:
        self._seats, self._rivals, self._chance = range(terms.num_players), terms.rivals, chance
        self.needs_bots = chance is not None or terms.num_values > 1

    def rewards(self, state: Any, seed: int) -> list[float]:
        """Each seat's reward from here on, in the random game that `seed` stands for."""
        seed %= 2**31
        if self.needs_bots:
            return self.rewards_with(self.bots(seed), state, seed)
        mover = state.current_player()
        reward: float = _evaluation(1, seed)(state).total_reward - state.returns()[mover]
        if self._rivals:
            return [-reward, reward] if mover else [reward, -reward]
        return [reward] * len(self._seats)

    def bots(self, seed: int) -> list[Any]:
        return [pyspiel.make_uniform_random_bot(seat, seed ^ (seat + 1)) for seat in self._seats]

    def rewards_with(self, bots: list[Any], state: Any, seed: int) -> list[float]:
        copy = self._chance.reseeded(state, seed) if self._chance else state.clone()
        return list(map(sub, pyspiel.evaluate_bots(copy, bots, seed), state.returns()))


class Rollouts:
    """An evaluator with no policy, whose value is the mean reward of `n_rollouts` random games.

    Args:
        game: the adapter whose states it will be given.
        n_rollouts: random games for each position.
        seed: makes a new evaluator repeat its values.
    """

    def __init__(self, game: "OpenSpielGame", n_rollouts: int = 1, seed: int | None = None) -> None:
        if not isinstance(getattr(game, "playouts", None), Playouts):
            raise TypeError(f"game must be an OpenSpielGame, got {game!r}")
        self._count = integer("n_rollouts", n_rollouts, 1, 2**31 - 1)
        self._playouts, self._returns, self._mover = (
            game.playouts,
            game.returns,
            game.current_player,
        )
        self._bits = Random(seed_from(seed)).getrandbits
        self._bots = self._playouts.bots(self._bits(31))
        self._evaluate = _evaluation(self._count, self._bits(31))

    def __call__(self, batch: Batch) -> tuple[None, list[Any]]:
        if self._playouts.needs_bots:
            return None, list(map(self._values, batch.states))
        evaluate, returns, mover = self._evaluate, self._returns, self._mover
        return None, [
            evaluate(state).total_reward - returns(state)[mover(state)] for state in batch.states
        ]

    def _values(self, state: Any) -> list[float]:
        """One for each seat, starting with the player to move."""
        play = self._playouts.rewards_with
        rewards = play(self._bots, state, self._bits(31))
        if self._count > 1:
            more = [play(self._bots, state, self._bits(31)) for _ in range(self._count - 1)]
            rewards = list(map(fmean, zip(rewards, *more, strict=True)))
        mover = self._mover(state)
        return rewards[mover:] + rewards[:mover]
