"""OpenSpiel's C++ bot, with one rollout a leaf."""

from collections.abc import Sequence

import pyspiel

from bench.openings import Moves, play
from bench.timing import Work

_GAME = pyspiel.load_game("connect_four")


class ConnectFour:
    """As much of the game interface as it takes to replay moves."""

    def initial_state(self) -> pyspiel.State:
        return _GAME.new_initial_state()

    def next_state(self, state: pyspiel.State, action: int) -> pyspiel.State:
        return state.child(action)


def make_bot(*, simulations: int, solve: bool, uct_c: float = 2.0) -> pyspiel.MCTSBot:
    return pyspiel.MCTSBot(
        _GAME,
        pyspiel.RandomRolloutEvaluator(1, 0),
        uct_c=uct_c,
        max_simulations=simulations,
        max_memory_mb=4096,  # never reached, so that no time goes on pruning
        solve=solve,
        seed=0,
        verbose=False,
    )


class Searcher:
    """Searches the roots one at a time with the solver off."""

    def __init__(self, roots: Sequence[Moves], *, simulations: int) -> None:
        self._states = [play(ConnectFour(), moves) for moves in roots]
        self._bot = make_bot(simulations=simulations, solve=False)

    def run(self) -> Work:
        return Work(sum(self._bot.mcts_search(state).explore_count for state in self._states))
