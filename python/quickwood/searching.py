"""Searches many states at once."""

from collections.abc import Iterable
from typing import Any, Unpack

from quickwood import _core
from quickwood.analysis import Analysis, analyses_of
from quickwood.evaluator import Evaluator, as_evaluator, for_search
from quickwood.game import Game
from quickwood.options import Budget, Options, make_engine
from quickwood.running import Running


def search(
    game: Game,
    states: Iterable[Any],
    evaluator: Evaluator | None = None,
    **options: Unpack[Options],
) -> list[Analysis]:
    """Searches each state in a fresh tree of its own. The trees share the evaluator's batches.

    Args:
        game: see `Game`.
        states: states of `game` in which a player is to move.
        evaluator: a `torch.nn.Module`, a function of a `Batch`, or None for random rollouts.
        options: see `quickwood.options.Options`.
    """
    if isinstance(states, _core.NativeState) or not isinstance(states, Iterable):
        raise TypeError("states must be a list of states; for a single one, pass [state]")
    budget = Budget.of(options.get("simulations"), options.get("seconds"))
    evaluator = as_evaluator(evaluator)
    engine = make_engine(game, options, evaluator)
    states = list(states)
    with Running() as poll:
        evaluator = for_search(evaluator)
        rows = engine.search(states, evaluator, budget.simulations, budget.seconds, poll)
    return analyses_of(game, states, rows)
