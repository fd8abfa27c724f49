"""The options that every kind of search takes."""

import math
import os
import secrets
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

from quickwood import _core
from quickwood.algorithms import PUCT, UCT, Algorithm, native_rule
from quickwood.arguments import integer, real, shown, size, switch
from quickwood.evaluator import Evaluator
from quickwood.game import Game, native_form, terms_of
from quickwood.states import States

DEFAULT_SIMULATIONS = 800
DEFAULT_BATCH_SIZE = 1024
# Trees that share a default batch. More of them would outgrow the processor's caches.
DEFAULT_WIDTH = 256
DEFAULT_MEMORY = 1 << 30
DEFAULT_CACHE = 64 << 20
_MOST_ROLLOUTS = 100_000  # a leaf's rollouts are never interrupted


class Options(TypedDict, total=False):
    """None always stands for the default. An evaluator on a card has larger defaults.

    Attributes:
        simulations: new simulations for each state. 800 if no limit is given.
        seconds: a limit on the whole call.
        algorithm: `UCT()` with rollouts, and `PUCT()` with an evaluator.
        rollouts: the random games that value a leaf, where there is no evaluator; 1.
        solve: whether to prove exact values. On by default.
        batch_size: the most positions in one evaluator call. By default up to 256 trees share
            up to 1,024.
        threads: they share the trees of a native game. Every core with rollouts, and a quarter of
            them with an evaluator, which needs the rest.
        memory: a cap on all trees together; "1GiB".
        cache: the size of the evaluation cache, 0 for none; "64MiB".
        seed: makes a search with a budget in simulations repeatable.
    """

    simulations: int | None
    seconds: float | None
    algorithm: Algorithm | None
    rollouts: int | None
    solve: bool
    batch_size: int | None
    threads: int | None
    memory: int | str | None
    cache: int | str | None
    seed: int | None


@dataclass(frozen=True, slots=True)
class Budget:
    """The first limit reached ends a search."""

    simulations: int | None
    seconds: float

    @staticmethod
    def of(simulations: int | None, seconds: float | None) -> "Budget":
        if simulations is not None:
            simulations = integer("simulations", simulations, 0, _core.MAX_SIMULATIONS)
        elif seconds is None:
            simulations = DEFAULT_SIMULATIONS
        endless = seconds is None or (isinstance(seconds, Real) and seconds == math.inf)
        return Budget(simulations, math.inf if endless else real("seconds", seconds))


def make_engine(
    game: Game, options: Options, evaluator: Evaluator | None, *, explores: bool = False
) -> _core.Engine:
    """Checks `options`, all but the budget. `explores` is for self-play, with noise on."""
    rollouts = evaluator is None
    in_flight = integer("batches_in_flight", getattr(evaluator, "batches_in_flight", 1), 1, 64)
    scale = min(in_flight, 2)  # an evaluator that works elsewhere is taken to be a wide one
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(
            f"unknown option {min(unknown)!r}; the options are {', '.join(Options.__annotations__)}"
        )
    algorithm = given.get("algorithm", _UCT if rollouts else _PUCT)
    memory = size("memory", given.get("memory", DEFAULT_MEMORY * scale * in_flight))
    if not isinstance(algorithm, Algorithm):
        raise TypeError(f"algorithm must be UCT(), PUCT() or Gumbel(), got {shown(algorithm)}")
    if "rollouts" in given and not rollouts:
        raise ValueError(
            "rollouts= counts random games, which an evaluator replaces: leave one out"
        )
    bound = native_form(game) or _core.PythonGame(
        game, terms_of(game), States(game), explores or not rollouts
    )
    return _core.Engine(
        bound,
        native_rule(algorithm, explores=explores),
        integer("rollouts", given.get("rollouts", 1), 1, _MOST_ROLLOUTS) if rollouts else 0,
        switch("solve", given.get("solve", True)),
        integer("batch_size", given.get("batch_size", DEFAULT_BATCH_SIZE * scale**2), 1),
        given.get("batch_size", DEFAULT_WIDTH * scale),
        integer("threads", given["threads"], 1, 4096)
        if "threads" in given
        else max(1, cores() if rollouts else cores() * scale // 4),
        memory,
        size("cache", given["cache"]) if "cache" in given else DEFAULT_CACHE,
        seed_from(given.get("seed")),
        explores,
        in_flight,
    )


def seed_from(seed: int | None) -> int:
    return (
        secrets.randbits(64) if seed is None else integer("seed", seed, -(2**63), 2**64 - 1) % 2**64
    )


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_UCT, _PUCT = UCT(), PUCT()
