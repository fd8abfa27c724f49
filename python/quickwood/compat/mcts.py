"""Stand-ins for the classes `mcts` (PyPI's mcts) and `MCTS` (monte-carlo-tree-search)."""

import math
import random
from collections.abc import Callable, Hashable
from functools import cached_property
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple

from quickwood.algorithms import UCT
from quickwood.arguments import integer, real
from quickwood.errors import GameError
from quickwood.player import Player
from quickwood.tree import Node

__all__ = ["MCTS", "TreeNode", "mcts", "randomPolicy", "random_policy"]

Policy = Callable[[Any], float]
# The user's state, whether it is over, the seat to move, the numbers of the actions, the actions,
# the returns, and the finished states that its actions have led to. Tuples are the quickest made.
_Position = tuple[Any, ...]
_SEATS = {1: 0, -1: 1}
_ALL_MEMORY = 1 << 40  # the originals keep every state


class _Names(NamedTuple):
    """What a package calls the methods of a state."""

    actions: str
    take: str
    terminal: str
    reward: str
    player: str | None


_CAMEL = _Names("getPossibleActions", "takeAction", "isTerminal", "getReward", None)
_SNAKE = _Names(
    "get_possible_actions", "take_action", "is_terminal", "get_reward", "get_current_player"
)


def randomPolicy(state: Any) -> float:
    """The reward at the end of a random game."""
    return _play_out(state, None, _CAMEL)


def random_policy(state: Any) -> float:
    """The reward at the end of a random game."""
    return _play_out(state, None, _SNAKE)


def _play_out(state: Any, actions: Any, names: _Names) -> float:
    """`actions` are the state's, if it is known to go on."""
    possible, take, terminal, reward, _ = names
    draw = random.random
    while actions or not getattr(state, terminal)():
        actions = actions or getattr(state, possible)() or _refuse_dead_end(state)
        state, actions = getattr(state, take)(actions[int(draw() * len(actions))]), None
    result: float = getattr(state, reward)()
    return result


def _refuse_dead_end(state: Any) -> Any:
    raise GameError(f"a state that is not terminal has no possible actions: {state}")


class _Game:
    """The user's states as a game for one search. Its actions are places in their lists."""

    num_actions = 2**31
    is_terminal, current_player, legal_actions, returns = map(itemgetter, (1, 2, 3, 5))
    _noisy_ends = True  # the originals ask for the reward at every visit

    def __init__(self, state: Any, names: _Names, policy: Policy, iterations: float) -> None:
        self.num_players = 2 if names.player else 1
        self._names, self._policy = names, policy
        self._random = policy is (random_policy if names.player else randomPolicy)
        self._nothing = (0.0,) * self.num_players
        self._left = iterations
        self._numbers: dict[int, tuple[int, ...]] = {}
        if getattr(state, names.terminal)():
            raise GameError("the game is over in the state to search")
        self._root = (*self._live(state), self)  # this last part keeps the root from being copied

    def initial_state(self) -> _Position:
        return self._root

    def next_state(self, position: _Position, number: int) -> _Position:
        self._left -= 1
        ends, names = position[6], self._names
        if number in ends:
            state = ends[number]
        else:
            state = getattr(position[0], names.take)(position[4][number])
            if not getattr(state, names.terminal)():
                if self._left:
                    return self._live(state)
                return state, False, 0, (0,), (), self._nothing, {}  # no iteration will go on here
            ends[number] = state
        reward = getattr(state, names.reward)() if self._random else self._policy(state)
        return state, True, 0, (), (), self._by_seat(reward), ends

    def playout_rewards(self, position: _Position, seed: int) -> tuple[float, ...]:
        if position is self._root:  # the originals never value it
            return self._nothing
        if self._random:
            reward = _play_out(position[0], position[4], self._names)
        else:
            reward = self._policy(position[0])
        return self._by_seat(reward)

    def _by_seat(self, reward: float) -> tuple[float, ...]:
        try:
            reward = float(reward)
        except TypeError:
            raise GameError(f"a reward was {reward!r}, which is not a number") from None
        return (reward, -reward) if self._names.player else (reward,)

    def _live(self, state: Any) -> _Position:
        possible, _, _, _, player = self._names
        actions = tuple(getattr(state, possible)()) or _refuse_dead_end(state)
        try:
            numbers = self._numbers[len(actions)]
        except KeyError:
            numbers = self._numbers[len(actions)] = tuple(range(len(actions)))
        seat = _SEATS.get(sign := getattr(state, player)()) if player else 0
        if seat is None:
            raise GameError(f"{player}() gave {sign!r}; it must be 1 to maximise or -1 to minimise")
        return state, False, seat, numbers, actions, self._nothing, {}


class TreeNode:
    """A node of the last search, with the attributes that the originals' nodes have."""

    def __init__(self, node: Node, position: _Position, parent: "TreeNode | None") -> None:
        self._node, self._position = node, position
        self.state, self.parent = position[0], parent
        self.isTerminal = self.is_terminal = position[1]
        self.numVisits = node.visits - (parent is None)
        self.totalReward = node.returns[0] * node.visits

    @cached_property
    def children(self) -> "dict[Hashable, TreeNode]":
        actions, ends = self._position[4], self._position[6]
        visited = {child.action: child for child in self._node.children if child.visits}
        return {
            action: TreeNode(
                node, (ends[i], True, 0, (), (), (), {}) if i in ends else node.state, self
            )
            for i, action in enumerate(actions)
            if (node := visited.get(i))
        }

    @property
    def isFullyExpanded(self) -> bool:
        return self.isTerminal or 0 < len(self.children) == len(self._position[4])

    is_fully_expanded = isFullyExpanded


class _Searcher:
    _STEPS: ClassVar[tuple[str, ...]]  # the original's methods that the core's search replaces
    root: TreeNode | None = None

    def __init_subclass__(cls) -> None:
        if replaced := [name for name in cls._STEPS if hasattr(cls, name)]:
            raise TypeError(
                f"{cls.__name__}.{replaced[0]} cannot be honoured: the search runs in C++, and "
                "would never call it"
            )

    def _search(
        self,
        state: Any,
        names: _Names,
        policy: Policy,
        exploration: float,
        milliseconds: float | None,
        iterations: int | None,
    ) -> tuple[Any, float]:
        """The action with the best mean, and that mean as the maximiser sees it."""
        game: Any = _Game(state, names, policy, iterations or math.inf)
        player = Player(
            game,
            algorithm=UCT(c=exploration, normalise=False, shuffle=False),
            solve=False,
            memory=_ALL_MEMORY,
            seed=random.getrandbits(63),
        )
        position = game.initial_state()
        seconds = None if milliseconds is None else milliseconds / 1000
        if player.think(position, simulations=iterations, seconds=seconds).nodes == 1:
            game._left = math.inf
            player.think(position, simulations=1)
        root = player.tree()
        self.root = TreeNode(root, position, None)
        visited = [child for child in root.children if child.visits]
        highest = max(child.q for child in visited)
        best = random.choice([child for child in visited if child.q == highest])
        return position[4][best.action], best.returns[0]


def _check_limits(milliseconds: float | None, iterations: int | None) -> None:
    if (milliseconds is None) == (iterations is None):
        raise ValueError("give either a time limit or an iteration limit, and not both")
    if milliseconds is not None:
        real("the time limit", milliseconds)
    elif iterations is not None:
        integer("the iteration limit", iterations, 1)


class mcts(_Searcher):
    """UCT in which every move maximises the reward. `timeLimit` is in milliseconds."""

    _STEPS = ("executeRound", "selectNode", "expand", "backpropogate", "getBestChild", "getAction")

    def __init__(
        self,
        timeLimit: float | None = None,
        iterationLimit: int | None = None,
        explorationConstant: float = math.sqrt(0.5),
        rolloutPolicy: Policy = randomPolicy,
    ) -> None:
        _check_limits(timeLimit, iterationLimit)
        self.timeLimit, self.searchLimit = timeLimit, iterationLimit
        self.limitType = "iterations" if timeLimit is None else "time"
        self.explorationConstant = real("explorationConstant", explorationConstant)
        self.rollout = rolloutPolicy

    def search(self, initialState: Any) -> Any:
        """The action with the best mean reward."""
        timed = self.limitType == "time"
        limits = (self.timeLimit, None) if timed else (None, self.searchLimit)
        exploration = self.explorationConstant * math.sqrt(2)
        return self._search(initialState, _CAMEL, self.rollout, exploration, *limits)[0]


class MCTS(_Searcher):
    """UCT for a maximiser and a minimiser. Each argument has both of the original's spellings."""

    _STEPS = (
        *("execute_round", "execute_rollout_parallel", "select_node", "expand"),
        *("backpropagate", "get_best_child", "get_random_child"),
    )

    def __init__(
        self,
        time_limit: float | None = None,
        timeLimit: float | None = None,
        iteration_limit: int | None = None,
        iterationLimit: int | None = None,
        exploration_constant: float | None = None,
        explorationConstant: float = math.sqrt(2),
        rollout_policy: Policy | None = None,
        rolloutPolicy: Policy = random_policy,
    ) -> None:
        self.timeLimit = _either(time_limit, timeLimit)
        self.search_limit = _either(iteration_limit, iterationLimit)
        _check_limits(self.timeLimit, self.search_limit)
        self.limit_type = "iterations" if self.timeLimit is None else "time"
        self.exploration_constant = real(
            "exploration_constant", _either(exploration_constant, explorationConstant)
        )
        self.rollout_policy = _either(rollout_policy, rolloutPolicy)

    def search(
        self,
        initialState: Any = None,
        initial_state: Any = None,
        needDetails: bool = False,
        need_details: bool | None = None,
    ) -> Any:
        """The action with the best mean reward, and with `need_details` that mean too."""
        timed = self.limit_type == "time"
        limits = (self.timeLimit, None) if timed else (None, self.search_limit)
        state = _either(initial_state, initialState)
        found = self._search(state, _SNAKE, self.rollout_policy, self.exploration_constant, *limits)
        return found if _either(need_details, needDetails) else found[0]

    def search_parallel(
        self,
        initialState: Any = None,
        initial_state: Any = None,
        needDetails: bool = False,
        need_details: bool | None = None,
        n_jobs: int = 1,
    ) -> Any:
        if n_jobs != 1:
            raise ValueError(f"n_jobs={n_jobs!r} cannot be honoured: rollouts run in this process")
        return self.search(initialState, initial_state, needDetails, need_details)


def _either(preferred: Any, otherwise: Any) -> Any:
    return otherwise if preferred is None else preferred
