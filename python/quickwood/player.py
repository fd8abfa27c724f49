"""A player that keeps its tree and its cache from move to move."""

import threading
from typing import Any, Unpack

from quickwood.analysis import Analysis, analyses_of
from quickwood.arguments import real
from quickwood.evaluator import Evaluator, as_evaluator, for_search
from quickwood.game import Game
from quickwood.options import Budget, Options, make_engine
from quickwood.running import Running
from quickwood.tree import Node


class Player:
    """Chooses moves by search. Threads that share one take turns.

    Each call looks for its state in the tree of the call before, and goes on from that subtree.

    Args:
        game: see `Game`.
        evaluator: a `torch.nn.Module`, a function of a `Batch`, or None for random rollouts.
        temperature: 0 plays the best move. Above that, a move is drawn in proportion to
            `policy ** (1 / temperature)`.
        options: see `quickwood.options.Options`.
    """

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator | None = None,
        *,
        temperature: float = 0.0,
        **options: Unpack[Options],
    ) -> None:
        self.temperature = real("temperature", temperature)
        self._budget = Budget.of(options.get("simulations"), options.get("seconds"))
        self._evaluator = as_evaluator(evaluator)
        self._game = game
        self._options = options
        self._set_up()

    def __getstate__(self) -> dict[str, Any]:
        """A copy is a new player: it has no tree and no cache, and its seed starts again."""
        made = {"_engine", "_lock", "_latest"}
        return {name: vars(self)[name] for name in vars(self).keys() - made}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._set_up()

    def _set_up(self) -> None:
        self._engine = make_engine(self._game, self._options, self._evaluator)
        self._lock = threading.RLock()  # re-entry reaches the core, which refuses it
        self._latest: tuple[Any, int] | None = None  # the root's state, and the move chosen

    @property
    def game(self) -> Game:
        return self._game

    @property
    def evaluator(self) -> Evaluator | None:
        """The evaluator in use. A module has been wrapped in a `TorchEvaluator`."""
        return self._evaluator

    @property
    def options(self) -> Options:
        """The options that were passed in."""
        return self._options.copy()

    def think(
        self,
        state: Any,
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        stop: threading.Event | None = None,
    ) -> Analysis:
        """Searches `state`. A limit given here replaces both of the player's own.

        Setting `stop` ends the search early, with the best move so far.
        """
        own = simulations is None and seconds is None
        budget = self._budget if own else Budget.of(simulations, seconds)
        temperature = real("temperature", self.temperature)
        with self._lock, Running(stop) as poll:
            evaluator, self._latest = for_search(self._evaluator), None
            row = self._engine.think(
                state, evaluator, budget.simulations, budget.seconds, poll, temperature
            )
            self._latest = state, row[0]
        return analyses_of(self._game, [state], [row])[0]

    def act(
        self,
        state: Any,
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        stop: threading.Event | None = None,
    ) -> int:
        """The action of `think`."""
        return self.think(state, simulations=simulations, seconds=seconds, stop=stop).action

    def tree(self) -> Node:
        """The root of the last search. It can be walked until the next search."""
        if (latest := self._latest) is None:
            raise RuntimeError("this Player has no tree: call think() first")

        def read(path: tuple[int, ...]) -> tuple[Any, Any, int]:
            with self._lock:
                if self._latest is not latest:
                    raise RuntimeError("the Player has moved on from this tree: call tree() again")
                return self._engine.family(path)

        return Node.root(self._game, read, *latest)

    def reset(self) -> None:
        """Forgets the tree. The cache stays, and the random stream goes on."""
        with self._lock:
            self._engine.reset()
            self._latest = None
