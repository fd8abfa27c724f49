"""OpenSpiel's C++ bot, with one rollout a leaf."""

import random
from collections.abc import Sequence
from functools import reduce

import pyspiel

from bench.openings import Moves
from bench.timing import Work

_GAME = pyspiel.load_game("connect_four")


class ConnectFour:
    """As much of the game interface as it takes to replay moves."""

    def initial_state(self) -> pyspiel.State:
        return _GAME.new_initial_state()

    def next_state(self, state: pyspiel.State, action: int) -> pyspiel.State:
        return state.child(action)


def make_bot(
    *, simulations: int, solve: bool, uct_c: float = 2.0, game: pyspiel.Game = _GAME
) -> pyspiel.MCTSBot:
    return pyspiel.MCTSBot(
        game,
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

    def __init__(
        self, roots: Sequence[Moves], *, simulations: int, game: str = "connect_four"
    ) -> None:
        rules = pyspiel.load_game(game)
        self._states = _replay(rules, roots)
        self._bot = make_bot(simulations=simulations, solve=False, game=rules)

    def run(self) -> Work:
        return Work(sum(self._bot.mcts_search(state).explore_count for state in self._states))


class Playouts:
    """A search's rollouts without its tree, in C++: the bot refuses a game with step rewards.

    Each pays for a call from Python, so this may be somewhat slower than a bot would be.
    """

    def __init__(self, roots: Sequence[Moves], *, simulations: int, game: str) -> None:
        rules = pyspiel.load_game(game)
        self._states = _replay(rules, roots) * simulations
        self._bots = [pyspiel.make_uniform_random_bot(i, 0) for i in range(rules.num_players())]

    def run(self) -> Work:
        for seed, state in enumerate(self._states):
            pyspiel.evaluate_bots(state.clone(), self._bots, seed)
        return Work(len(self._states))


def _replay(game: pyspiel.Game, roots: Sequence[Moves]) -> list[pyspiel.State]:
    return [reduce(pyspiel.State.child, moves, game.new_initial_state()) for moves in roots]


def random_openings(game: str, count: int) -> list[Moves]:
    """Seeded openings of 4 to 12 moves that leave a player to move."""
    rng, rules, found = random.Random(0), pyspiel.load_game(game), []
    while len(found) < count:
        state, length = rules.new_initial_state(), rng.randint(4, 12)
        while not state.is_terminal() and (state.move_number() < length or state.is_chance_node()):
            state.apply_action(rng.choice(state.legal_actions()))
        if not state.is_terminal():
            found.append(tuple(state.history()))
    return found
