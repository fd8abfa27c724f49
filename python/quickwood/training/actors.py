"""Self-play with the newest weights, on the learner's thread and on threads of its own."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from torch import nn

from quickwood.algorithms import PUCT, Algorithm, Gumbel
from quickwood.episodes import Episodes
from quickwood.game import terms_of
from quickwood.options import Options
from quickwood.self_playing import SelfPlay
from quickwood.training.newest import Newest, Weights
from quickwood.training.plan import Plan
from quickwood.training.settings import Settings

_QUEUED_HARVESTS = 16  # for each thread; more than that, and the threads wait for the learner


def _search_of(settings: Settings) -> tuple[Algorithm, float]:
    """The rule, and the default temperature.

    A low temperature keeps games close, so that they reach the endings that values come from.
    A prior temperature above 1 keeps the policy from closing in on one of several equal moves.
    """
    if settings.algorithm == "gumbel":
        return Gumbel(value_scale=settings.value_scale), 0.0
    return PUCT(prior_temperature=settings.prior_temperature), 0.4


@dataclass(frozen=True)
class Harvest:
    """The games that ended in a moment of play, and the seconds that went into each activity."""

    episodes: Episodes
    seconds: dict[str, float]
    counts: dict[str, int] = field(default_factory=dict)


class Actor:
    def __init__(
        self,
        game: Any,
        evaluator: Newest,
        settings: Settings,
        plan: Plan,
        games: int | None,
        seed: int,
    ) -> None:
        self.evaluator = evaluator
        algorithm, temperature = _search_of(settings)
        options = Options(
            simulations=settings.simulations,
            algorithm=algorithm,
            batch_size=-(-plan.parallel_games // evaluator.batches_in_flight),
            threads=plan.tree_threads,
            memory=plan.tree_memory,
            cache=plan.cache,
            seed=seed,
        )
        self.play = SelfPlay(
            game,
            evaluator,
            options,
            games=games,
            temperature=temperature if settings.temperature is None else settings.temperature,
            temperature_moves=None,
            opening_moves=plan.opening_moves,
            search_value_weight=settings.search_value_weight,
        )

    def advance(self) -> Harvest:
        start, network, game = time.perf_counter(), self.evaluator.seconds, self.play.game_seconds
        episodes = self.play.advance()
        network = self.evaluator.seconds - network
        rest = time.perf_counter() - start - network
        game = min(rest, self.play.game_seconds - game)
        counts, self.evaluator.counts = self.evaluator.counts, Counter()
        return Harvest(episodes, {"game": game, "tree": rest - game, "network": network}, counts)


class Crew(Protocol):
    """Whoever plays for a run: its own threads, or workers on Ray."""

    def __enter__(self) -> "Crew": ...
    def __exit__(self, *error: object) -> None: ...
    @property
    def workers(self) -> int | None: ...
    @property
    def done(self) -> bool: ...
    def publish(self, weights: Weights) -> None: ...
    def play(self) -> Iterator[Harvest]: ...
    def collect(self) -> Iterator[Harvest]: ...
    def dismiss(self) -> None: ...


# Makes a crew from the network to start with, the games to play, and a source of seeds.
Hire = Callable[[nn.Module, int | None, np.random.Generator], Crew]


class Actors:
    """The first actor plays when the learner has nothing to do. Each other one has a thread."""

    workers = None

    def __init__(
        self,
        game: Any,
        settings: Settings,
        plan: Plan,
        network: nn.Module,
        games: int | None,
        random: np.random.Generator,
    ) -> None:
        shares = [
            None if games is None else (games + index) // plan.actors
            for index in reversed(range(plan.actors))
        ]
        returns_range = terms_of(game).returns_range
        self._actors = [
            Actor(
                game,
                Newest(network, plan.device, returns_range),
                settings,
                plan,
                share,
                int(random.integers(2**63)),
            )
            for share in shares
        ]
        self._queue: queue.Queue[Harvest | BaseException] = queue.Queue(
            _QUEUED_HARVESTS * plan.actors
        )
        self._dismissed = threading.Event()
        self._threads = [
            threading.Thread(target=self._serve, args=[actor], name="quickwood-actor", daemon=True)
            for actor in self._actors[1:]
        ]

    def __enter__(self) -> "Actors":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.dismiss()

    @property
    def done(self) -> bool:
        playing = any(thread.is_alive() for thread in self._threads)
        return self._actors[0].play.done and not playing and self._queue.empty()

    def publish(self, weights: Weights) -> None:
        for actor in self._actors:
            actor.evaluator.weights = weights

    def play(self) -> Iterator[Harvest]:
        """Plays for a moment on this thread, and gives what all threads have finished."""
        if self._actors[0].play.done:
            time.sleep(0.01)
        else:
            yield self._actors[0].advance()
        yield from self.collect()

    def collect(self) -> Iterator[Harvest]:
        for _ in range(self._queue.qsize()):
            if isinstance(item := self._queue.get(), BaseException):
                raise item
            yield item

    def dismiss(self) -> None:
        """Ends the threads. What they had finished can still be collected."""
        self._dismissed.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()

    def _serve(self, actor: Actor) -> None:
        try:
            while not (self._dismissed.is_set() or actor.play.done):
                self._hand_in(actor.advance())
        except BaseException as error:
            self._hand_in(error)

    def _hand_in(self, item: Harvest | BaseException) -> None:
        while True:
            try:
                return self._queue.put(item, timeout=0.05)
            except queue.Full:
                if self._dismissed.is_set():
                    return None
