"""A tiny real run of search and self-play, and the speed of a search."""

from collections.abc import Callable
from functools import partial
from itertools import count, pairwise
from random import Random
from time import perf_counter
from typing import Any, TypeVar

from quickwood.checking.answers import read_observation
from quickwood.checking.report import counted
from quickwood.checking.watch import Fault, Moves, Watch
from quickwood.errors import GameError
from quickwood.game import Terms, name_of
from quickwood.playouts import is_live, random_game
from quickwood.searching import search
from quickwood.self_playing import self_play
from quickwood.states import States

_Result = TypeVar("_Result")

_METHODS = ("current_player", "legal_actions", "is_terminal", "returns", "chance_outcomes")
_LONGEST = 200  # moves of a game in the trial
_GAMES = 4
_NODE_BYTES, _MOVE_BYTES = 64, 8


class Traced:
    """The watched game, whose states also hold their moves, so that any fault can name them."""

    def __init__(self, watch: Watch, terms: Terms, max_moves: int) -> None:
        vars(self).update(vars(terms), name=name_of(watch.game))
        self.max_moves = min(terms.max_moves, max_moves, _LONGEST)
        self.training_settings = getattr(watch.game, "training_settings", None)
        self._watch = watch
        self._last: tuple[str, Moves] = "", ()
        for method in (*_METHODS, "observation"):
            if getattr(watch.game, method, None) is not None:
                setattr(self, method, partial(self._ask, method))
        if getattr(watch.game, "symmetries", None) is not None:
            self.symmetries = partial(watch.call, "symmetries", ())

    def initial_state(self) -> tuple[Any, Moves]:
        return self._watch.call("initial_state", ()), ()

    def next_state(self, state: tuple[Any, Moves], action: int) -> tuple[Any, Moves]:
        moves = (*state[1], action)
        return self._watch.call("next_state", moves, state[0], action), moves

    def state_key(self, state: tuple[Any, Moves]) -> Moves:
        return state[1]

    def attempt(self, job: Callable[[Any], _Result]) -> _Result:
        """The search judges each answer as it gets it, so its complaint is about the last one."""
        try:
            return job(self)
        except GameError as error:
            text = str(error.args[0])
            method, moves = self._last
            if f"{method}()" not in text:
                raise
            raise Fault(method, "answers", text.removeprefix(f"{method}() "), moves) from None

    def _ask(self, method: str, state: tuple[Any, Moves]) -> Any:
        self._last = method, state[1]
        read = _finite if method == "observation" else None
        return self._watch.call(method, state[1], state[0], read=read)


def try_search(game: Any, seconds: float) -> str:
    (analysis,) = search(game, [first_decision(game)], seconds=seconds, simulations=20_000, seed=0)
    proof = "" if analysis.proven is None else f", which prove the value {analysis.proven:.4g}"
    return f"ran {counted(analysis.simulations, 'simulation')}{proof}"


def try_self_play(game: Any) -> str:
    episodes = list(self_play(game, games=_GAMES, simulations=4, seed=0))
    positions = sum(map(len, episodes))
    return f"played {counted(len(episodes), 'game')}, {counted(positions, 'position')}"


def search_speed(game: Any, seconds: float) -> float:
    """Simulations a second with rollouts, on one thread, in searches of 1,000."""
    root, start, simulations = first_decision(game), perf_counter(), 0
    while (spent := perf_counter() - start) < seconds or not simulations:
        left = max(seconds - spent, seconds / 10)
        (analysis,) = search(game, [root], simulations=1000, seconds=left, solve=False, threads=1)
        simulations += analysis.simulations
    return simulations / spent


def position_bytes(game: Any, width: float, stored: bool) -> int:
    """A node and its moves, and its state too if the search keeps those."""
    states, size = States(game), 0
    line = list(random_game(game, Random(0), 8)) if stored else []
    for number, (parent, state) in enumerate(pairwise(line), start=1):
        size = states.measure(state, parent, number)[0]
    return round(_NODE_BYTES + _MOVE_BYTES * width + size)


def first_decision(game: Any) -> Any:
    starts = (next(random_game(game, Random(seed), 0)) for seed in count())
    return next(state for state in starts if is_live(game, state))


def _finite(observation: Any) -> Any:
    read_observation(observation)
    return observation
