"""An evaluator whose random games run inside OpenSpiel, with no call from Python for each move."""

from random import Random
from typing import TYPE_CHECKING, Any

import pyspiel

from quickwood.arguments import integer
from quickwood.evaluator import Batch
from quickwood.game import terms_of
from quickwood.games.openspiel_chance import SampledChance
from quickwood.options import seed_from

if TYPE_CHECKING:
    from quickwood.games.openspiel import OpenSpielGame


class Rollouts:
    """Values a position by the mean reward of `n_rollouts` random games, and has no policy.

    Args:
        game: the adapter whose states it will be given.
        n_rollouts: random games for each position.
        seed: makes a new evaluator repeat its values.
    """

    def __init__(self, game: "OpenSpielGame", n_rollouts: int = 1, seed: int | None = None) -> None:
        if not isinstance(getattr(game, "game", None), pyspiel.Game):
            raise TypeError(f"game must be an OpenSpielGame, got {game!r}")
        self.n_rollouts = integer("n_rollouts", n_rollouts, 1, 2**31 - 1)
        self._random = Random(seed_from(seed))
        self._returns, self._current_player = game.returns, game.current_player
        self._seats = range(game.num_players)

        sampled = game.game.get_type().chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
        self._chance = SampledChance(game.game) if sampled else None
        self._by_seat = sampled or terms_of(game).num_values > 1
        self._bots = [pyspiel.make_uniform_random_bot(seat, self._seed()) for seat in self._seats]
        # Python cannot call the C++ evaluator, but a search of one simulation calls it once, on the
        # root. The bot reads nothing else from its game, and would refuse one with step rewards.
        self._search = pyspiel.MCTSBot(
            pyspiel.load_game("tic_tac_toe"),
            pyspiel.RandomRolloutEvaluator(self.n_rollouts, self._seed()),
            uct_c=0,
            max_simulations=1,
            max_memory_mb=1,
            solve=False,
            seed=0,
            verbose=False,
        ).mcts_search

    def __call__(self, batch: Batch) -> tuple[None, list[Any]]:
        if self._by_seat:
            return None, list(map(self._rewards_by_seat, batch.states))
        search, returns, mover = self._search, self._returns, self._current_player
        return None, [
            search(state).total_reward - returns(state)[mover(state)] for state in batch.states
        ]

    def _rewards_by_seat(self, state: Any) -> list[float]:
        """Starting with the player to move. The C++ evaluator's search reports only theirs."""
        finals = [self._play_out(state) for _ in range(self.n_rollouts)]
        rewards = [
            sum(totals) / self.n_rollouts - so_far
            for so_far, *totals in zip(self._returns(state), *finals, strict=True)
        ]
        mover = self._current_player(state)
        return rewards[mover:] + rewards[:mover]

    def _play_out(self, state: Any) -> Any:
        copy = self._chance.reseeded(state, self._seed()) if self._chance else state.clone()
        return pyspiel.evaluate_bots(copy, self._bots, self._seed())

    def _seed(self) -> int:
        return self._random.getrandbits(31)
