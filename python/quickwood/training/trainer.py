"""The training loop: play, learn, and now and then publish, measure, report and save."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from quickwood.game import terms_of
from quickwood.training.actors import Crew, Harvest, Hire
from quickwood.training.checkpoints import Checkpoint, Checkpoints
from quickwood.training.display import Display
from quickwood.training.ladder import Ladder
from quickwood.training.learner import Learner
from quickwood.training.metrics import MetricsLog, Tally, wants_tensorboard
from quickwood.training.newest import Newest
from quickwood.training.plan import Plan
from quickwood.training.replay import Replay
from quickwood.training.sampler import Sampler
from quickwood.training.settings import Settings
from quickwood.training.symmetry import Symmetries

_REPORT_SECONDS = 2.0, 10.0  # at first, and later, when play and learning take longer turns
_LEARNING_SECONDS = 0.2  # at a stretch
# New weights empty the actors' caches, so they go out only when this share of the steps is new.
_PUBLISH_SHARE = 0.01
_PUBLISH_STEPS = 8


class Trainer:
    def __init__(
        self,
        game: Any,
        symmetries: Symmetries | None,
        learner: Learner,
        settings: Settings,
        plan: Plan,
        folder: Path,
        seed: int,
        seconds: float,
    ) -> None:
        """`seconds` is the time that the run has already had."""
        self._learner, self._settings, self._plan = learner, settings, plan
        self._folder = folder
        self._checkpoints = Checkpoints(folder)
        self._replay = Replay(folder, plan.bytes_per_row, settings.max_positions)
        # A resumed run must not play its first games again.
        self._random = np.random.default_rng([seed, self._replay.games, learner.steps])
        self._sampler = Sampler(self._replay, symmetries, settings.window, self._random)
        self._ladder = Ladder(game, int(self._random.integers(2**63)))
        self._newest = Newest(learner.averaged_network(), plan.device, terms_of(game).returns_range)
        self._tally = Tally()
        self._published = learner.steps
        self._forgone = 0.0  # samples that are owed for positions that cannot be read
        self._resumed_at = self._reported_at = self._saved_at = seconds
        self._origin = time.perf_counter() - seconds

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._origin

    @property
    def progress(self) -> float:
        """From 0 to 1. Games count when they have been learnt from."""
        by_time = self.seconds / (self._plan.seconds or math.inf)
        learnt = min(
            1.0, 1 - self._owed() / (self._settings.reuse * max(1, self._replay.positions))
        )
        return min(
            1.0, max(by_time, learnt * self._replay.games / (self._settings.games or math.inf))
        )

    def run(self, hire: Hire, display: Display, signals: list[int]) -> None:
        """Trains until the budget is spent or `signals` holds one."""
        limit = self._settings.games
        games = None if limit is None else max(0, limit - self._replay.games)
        actors = hire(self._learner.averaged_network(), games, self._random)
        log = MetricsLog(
            self._folder, self._resumed_at, wants_tensorboard(self._settings.tensorboard)
        )
        with closing(log), display, actors:
            self._origin = time.perf_counter() - self._resumed_at
            end = self._plan.seconds or math.inf
            while not signals and self.seconds < end:
                if actors.done:
                    self._replay.flush()
                if self._owed() >= self._settings.batch_size:
                    self._learn(actors)
                elif actors.done:
                    break
                else:
                    self._store(actors.play())
                self._measure(signals)
                interval = np.clip(self.seconds / 10, *_REPORT_SECONDS)
                display.tick(self.progress, self.seconds)
                # A report just before the last one would leave that one nothing to tell.
                if self._reported_at + interval <= self.seconds < end - interval / 2:
                    self._report(actors, log, display)
                if self.seconds >= self._saved_at + self._settings.checkpoint_seconds:
                    self.save()
            actors.dismiss()
            self._store(actors.collect())
            self._report(actors, log, display, last=True)
            self.save()

    def save(self) -> None:
        with self._timing("saving"):
            self._replay.flush()
            counters, tensors = self._learner.state()
            self._saved_at = self.seconds
            state = counters | self._totals()
            self._checkpoints.save(
                Checkpoint(state, {"weights": self._learner.weights(), "training": tensors})
            )

    def _owed(self) -> float:
        return self._settings.reuse * self._replay.stored - self._learner.samples - self._forgone

    def _store(self, harvests: Iterable[Harvest]) -> None:
        for harvest in harvests:
            self._tally.add_play(harvest)
            with self._timing("saving"):
                self._replay.add(harvest.episodes)

    def _learn(self, actors: Crew) -> None:
        """The actors' queue is left alone meanwhile, so a slow learner holds them back."""
        until = self.seconds + _LEARNING_SECONDS
        while self._owed() >= self._settings.batch_size and self.seconds < until:
            with self._timing("sampling"):
                examples = self._sampler.sample(self._settings.batch_size)
            if examples is None:
                self._forgone += self._owed()
                break
            with self._timing("learning"):
                self._tally.add_step(self._learner.step(examples, self.progress))
        steps = self._learner.steps
        if steps >= self._published + max(_PUBLISH_STEPS, _PUBLISH_SHARE * steps):
            with self._timing("learning"):
                weights = {name: tensor.clone() for name, tensor in self._learner.weights().items()}
                self._newest.weights = weights
                actors.publish(weights)
            self._published = steps
        if self._owed() < max(self._settings.batch_size, 0.05 * self._learner.samples):
            self._store(actors.collect())

    def _measure(self, signals: list[int]) -> None:
        if self._settings.ladder:
            with self._timing("ladder"):
                left = (self._plan.seconds or math.inf) - self.seconds
                self._ladder.climb(self._newest, self.seconds - self._resumed_at, left, signals)

    def _totals(self) -> dict[str, Any]:
        return {
            "seconds": self.seconds,
            "games": self._replay.games,
            "positions": self._replay.positions,
            "steps": self._learner.steps,
        }

    def _report(self, actors: Crew, log: MetricsLog, display: Display, last: bool = False) -> None:
        report = self._totals() | {"progress": self.progress, "ladder": self._ladder.results}
        report["matches"] = self._ladder.matches
        report |= self._tally.summary(self.seconds - self._reported_at)
        if actors.workers is not None:
            report["workers"] = actors.workers
        log.write(report)
        display.show(report, last)
        self._tally, self._reported_at = Tally(), self.seconds

    @contextmanager
    def _timing(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._tally.seconds[activity] += time.perf_counter() - start
