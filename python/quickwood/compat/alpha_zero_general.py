"""A stand-in for the `MCTS` class of alpha-zero-general."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quickwood.algorithms import PUCT
from quickwood.arguments import integer, real
from quickwood.compat.rules import LEAST_PRIOR, textbook_puct
from quickwood.errors import EvaluatorError
from quickwood.evaluator import Batch
from quickwood.games.alpha_zero_general import AlphaZeroGeneralGame, BoardRules, Position
from quickwood.player import Player

__all__ = ["MCTS", "AlphaZeroGeneralGame"]


class _DeferringRules(BoardRules):
    """Most positions stay leaves, so their valid moves, the costliest part, are never asked for."""

    _deferred_actions = BoardRules.legal_actions

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self._all_actions = tuple(range(self.num_actions))
        self.at_root = False  # a search asks about its root first

    def legal_actions(self, state: Position) -> Sequence[int]:
        at_root, self.at_root = self.at_root, False
        return self._deferred_actions(state) if at_root else self._all_actions


class MCTS:
    """AlphaZero's search. It goes on from its last tree wherever that holds the board.

    Args:
        game: a game with alpha-zero-general's interface.
        nnet: has `predict(board) -> (probabilities, value)`. If it also has `predict_batch`, which
            does the same for a list of boards, leaves are evaluated in batches.
        args: has `numMCTSSims` and `cpuct`, as keys or attributes. They are read at each call.
    """

    def __init__(self, game: Any, nnet: Any, args: Any) -> None:
        self.game, self.nnet, self.args = game, nnet, args
        self._rules = _DeferringRules(game)
        self._player = self._new_player()
        self._simulations()
        self._seats: dict[Any, int] = {}  # of the boards one move on from the last root
        self._seat = 0

    def getActionProb(self, canonicalBoard: Any, temp: float = 1) -> list[float]:
        """A probability for every action, in proportion to its visits to the power `1 / temp`."""
        temp = real("temp", temp)
        if self._algorithm() != self._player.options["algorithm"]:
            self._player = self._new_player()
        # A canonical board does not say who is to move, but the tree holds it under one seat.
        key = self.game.stringRepresentation
        self._seat = self._seats.get(key(canonicalBoard), self._seat)
        state = self._rules.position(canonicalBoard, self._seat)
        self._rules.at_root = True
        analysis = self._player.think(state, simulations=self._simulations())
        below = [child.state for child in self._player.tree().children if child.visits]
        self._seats = {key(child.board): child.seat for child in below}

        shares = analysis.visits / analysis.visits.max()
        probabilities = np.zeros(self._rules.num_actions)
        if temp == 0:
            probabilities[np.random.choice(analysis.actions[shares == 1])] = 1  # noqa: NPY002
        else:
            probabilities[analysis.actions] = shares ** (1 / temp)
        result: list[float] = (probabilities / probabilities.sum()).tolist()
        return result

    def _argument(self, name: str) -> Any:
        try:
            return self.args[name] if isinstance(self.args, Mapping) else getattr(self.args, name)
        except (KeyError, AttributeError):
            raise ValueError(f"args has no {name}, which the search needs") from None

    def _simulations(self) -> int:
        return integer("numMCTSSims", self._argument("numMCTSSims"), 1)

    def _algorithm(self) -> PUCT:
        return textbook_puct(real("cpuct", self._argument("cpuct")))

    def _new_player(self) -> Player:
        batched = hasattr(self.nnet, "predict_batch")
        return Player(
            self._rules,
            self._predict_all if batched else self._predict_one,
            algorithm=self._algorithm(),
            solve=False,  # the visits are a training target, and proven moves would get none
            batch_size=None if batched else 1,
            seed=0,
        )

    def _predict_one(self, batch: Batch) -> tuple[NDArray[Any], NDArray[Any]]:
        state: Position = batch.states[0]
        return self._outputs("predict", 1, *self.nnet.predict(state.board))

    def _predict_all(self, batch: Batch) -> tuple[NDArray[Any], NDArray[Any]]:
        boards = [state.board for state in batch.states]
        return self._outputs("predict_batch", len(boards), *self.nnet.predict_batch(boards))

    def _outputs(
        self, method: str, count: int, probabilities: Any, values: Any
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        priors, values = np.asarray(probabilities, np.float32), np.asarray(values)
        if (priors.size, values.size) != (count * self._rules.num_actions, count):
            raise EvaluatorError(
                f"{method}() gave shapes {priors.shape} and {values.shape}; a board needs "
                f"{self._rules.num_actions} probabilities and one value"
            )
        return np.log(priors + LEAST_PRIOR).reshape(count, -1), values.reshape(count)
