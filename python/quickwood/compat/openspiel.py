"""A stand-in for the module `open_spiel.python.algorithms.mcts`."""

import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from quickwood.algorithms import UCT, Algorithm
from quickwood.arguments import integer, real, switch
from quickwood.compat.rules import LEAST_PRIOR, textbook_puct
from quickwood.evaluator import Batch, as_evaluator
from quickwood.game import CHANCE
from quickwood.games import load_game
from quickwood.games.openspiel import OpenSpielGame, Rollouts
from quickwood.options import Options
from quickwood.player import Player
from quickwood.tree import Node

# isort: split
# After the adapter, which says how to install OpenSpiel.
import pyspiel
from open_spiel.python.algorithms.mcts import Evaluator, RandomRolloutEvaluator, SearchNode

__all__ = ["Evaluator", "MCTSBot", "RandomRolloutEvaluator", "SearchNode"]

# OpenSpiel's games that are built in with the same rules and the same numbers for the actions.
_BUILT_IN = {"tic_tac_toe": "tic-tac-toe", "connect_four": "connect-four", "othello": "othello"}


class MCTSBot(pyspiel.Bot):  # type: ignore[misc]
    """OpenSpiel's Python bot, with its arguments. Every search starts from a fresh tree.

    `evaluator` may also be one of ours, for `load_game("openspiel:...")`, and is then batched.
    A chance state is never evaluated, which satisfies `dont_return_chance_node` either way.
    """

    def __init__(
        self,
        game: Any,
        uct_c: float,
        max_simulations: int,
        evaluator: Any,
        solve: bool = True,
        random_state: Any = None,
        child_selection_fn: Any = SearchNode.uct_value,
        dirichlet_noise: tuple[float, float] | None = None,
        verbose: bool = False,
        dont_return_chance_node: bool = False,
    ) -> None:
        pyspiel.Bot.__init__(self)
        if child_selection_fn not in (SearchNode.uct_value, SearchNode.puct_value):
            raise ValueError(
                f"child_selection_fn={child_selection_fn!r} cannot be honoured: selection runs in "
                "C++, by SearchNode.uct_value or SearchNode.puct_value"
            )
        if hasattr(self, "_apply_tree_policy"):
            raise TypeError("_apply_tree_policy cannot be honoured: the descent runs in C++")
        self.uct_c, self.max_simulations, self.evaluator = uct_c, max_simulations, evaluator
        self.solve, self.verbose = solve, verbose
        self.dont_return_chance_node = dont_return_chance_node
        self.max_utility = game.max_utility()
        self._game = game
        self._random_state = np.random.default_rng() if random_state is None else random_state
        self._follows_priors = child_selection_fn is SearchNode.puct_value
        self._noise: tuple[float, ...] = ()
        if dirichlet_noise:
            share, alpha = dirichlet_noise
            self._noise = (
                real("dirichlet_noise[0]", share, most=1),
                real("dirichlet_noise[1]", alpha, 1e-6),
            )
        self._adapter = OpenSpielGame(game, observations=False)
        self._given: object = None
        self._wrapped: Any = None  # keeps a module's fast form from move to move
        name = game.get_type().short_name
        standard = name in _BUILT_IN and (
            game.get_parameters() == pyspiel.load_game(name).get_parameters()
        )
        self._built_in: Any = load_game(_BUILT_IN[name]) if standard else None
        self._terms: object = None
        self._lease: Callable[[], _Lease | None] = lambda: None
        integer("max_simulations", max_simulations, 1)
        self._player = self._new_player(built_in=False)  # refuses bad arguments now

    def restart_at(self, state: Any) -> None:
        """Nothing is kept from move to move."""

    def step(self, state: Any) -> int:
        return self.step_with_policy(state)[1]

    def step_with_policy(self, state: Any) -> tuple[list[tuple[int, float]], int]:
        """The action, after a policy that is certain of it."""
        if state.is_chance_node():
            return [(pyspiel.INVALID_ACTION, 1.0)], pyspiel.INVALID_ACTION
        start = time.perf_counter()
        root = self.mcts_search(state)
        best = root.best_child()
        if self.verbose:
            print(f"{root.explore_count} simulations in {time.perf_counter() - start:.3f} s")
            print("Root:", root.to_str(state), "Children:", root.children_str(state), sep="\n")
            if best.children:
                print("Children of chosen:", best.children_str(state.child(best.action)), sep="\n")
        action: Any = best.action
        return [(legal, float(legal == action)) for legal in state.legal_actions()], action

    def mcts_search(self, state: Any) -> "_Node":
        """The root of a search. As in the original, its own evaluation is the first simulation."""
        simulations = integer("max_simulations", self.max_simulations, 1) - 1
        twin = (
            self._twin_of(state) if self._built_in and _is_plain_rollouts(self.evaluator) else None
        )
        # The last player serves again, with its cache, unless the caller can still walk its tree.
        terms = (
            self.uct_c,
            self.solve,
            self.evaluator,
            getattr(self.evaluator, "n_rollouts", 0),
            twin is None,
        )
        if terms != self._terms or self._lease() is not None:
            self._player, self._terms = self._new_player(built_in=twin is not None), terms
        self._player.reset()
        self._player.think(state if twin is None else twin, simulations=simulations)
        self._lease = weakref.ref(lease := _Lease(self._player.game))
        mover = state.current_player()
        return _Node(self._player.tree(), lease, mover, mover)

    def _new_player(self, *, built_in: bool) -> Player:
        options = Options(
            algorithm=self._algorithm(), solve=switch("solve", self.solve), seed=self._seed()
        )
        evaluator = self.evaluator
        if _is_plain_rollouts(evaluator):
            count = integer("n_rollouts", evaluator.n_rollouts, 1)
            if built_in:
                return Player(self._built_in, **options | {"rollouts": count})
            return Player(self._adapter, Rollouts(self._adapter, count, self._seed()), **options)
        if hasattr(evaluator, "evaluate"):
            return Player(self._adapter, self._evaluate, **options | {"batch_size": 1})
        if not callable(evaluator):
            raise TypeError(
                f"evaluator={evaluator!r} cannot be honoured: pass one with evaluate() and "
                "prior(), such as mcts.RandomRolloutEvaluator(), or a torch.nn.Module, or a "
                "function of a batch"
            )
        if evaluator is not self._given:
            self._given, self._wrapped = evaluator, as_evaluator(evaluator)
        return Player(self._observed, self._wrapped, **options)

    def _seed(self) -> int:
        return int(self._random_state.random() * 2**53)

    @cached_property
    def _observed(self) -> OpenSpielGame:
        return OpenSpielGame(self._game)

    def _algorithm(self) -> Algorithm:
        c = real("uct_c", self.uct_c)
        return textbook_puct(c, *self._noise) if self._follows_priors else UCT(c=c, normalise=False)

    def _twin_of(self, state: Any) -> Any:
        """`state` in the built-in game, or None if its moves alone do not lead to it."""
        history, replayed = state.history(), self._game.new_initial_state()
        twin = self._built_in.initial_state()
        for action in history:
            if action not in replayed.legal_actions():
                return None
            replayed.apply_action(action)
            twin = self._built_in.next_state(twin, action)
        return twin if str(replayed) == str(state) else None

    def _evaluate(self, batch: Batch) -> tuple[Any, Any]:
        (state,) = batch.states
        mover = state.current_player()
        rewards = np.subtract(self.evaluator.evaluate(state), state.returns()).tolist()
        logits = None
        if self._follows_priors:
            priors = dict(self.evaluator.prior(state))
            logits = np.log([priors.get(legal, 0) + LEAST_PRIOR for legal in state.legal_actions()])
        return logits, [rewards[mover:] + rewards[:mover]]


def _is_plain_rollouts(evaluator: Any) -> bool:
    return type(evaluator) is RandomRolloutEvaluator and evaluator.max_length is None


@dataclass(frozen=True)
class _Lease:
    """Every node of one search holds this, so it lives for as long as the tree can be walked."""

    game: Any


class _Node(SearchNode):  # type: ignore[misc]
    """`decider` is the player whose reward it counts: the last one to move who is not chance."""

    def __init__(self, node: Node, lease: _Lease, player: int, decider: int) -> None:
        self._node, self._lease, self._decider = node, lease, decider
        self.action, self.player, self.prior = node.action, player, node.prior
        self.explore_count = node.visits
        self.total_reward = node.visits and node.visits * node.returns[decider]
        self.outcome = node.returns if node.proven else None
        self._made: dict[Node, _Node] = {}

    @cached_property
    def children(self) -> "list[_Node]":
        return [self._below(child) for child in self._node.children]

    def best_child(self) -> "_Node":
        """Not always the most explored, since a proven move gets no more simulations."""
        if (best := self._node.best) is None:
            raise ValueError("this node has no children")
        return self._below(best)

    def _below(self, child: Node) -> "_Node":
        if child not in self._made:
            mover = self._lease.game.current_player(self._node.state)
            decider = self._decider if mover == CHANCE else mover
            self._made[child] = _Node(child, self._lease, mover, decider)
        return self._made[child]
