"""A process of the cluster that plays with the actors of an ordinary run, and what it sends."""

import dataclasses
import io
import pickle
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import torch
from torch import nn

import quickwood
from quickwood.errors import RunError
from quickwood.nn.hardware import choose_device
from quickwood.training.actors import Actors, Harvest
from quickwood.training.cluster.failure import Failure
from quickwood.training.cluster.parcel import Parcel
from quickwood.training.newest import Weights
from quickwood.training.plan import make_plan
from quickwood.training.settings import Settings
from quickwood.training.survey import Survey, difference

STINT_SECONDS = 0.25
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Job:
    """What is the same for all workers."""

    parcel: Parcel
    survey: Survey
    settings: Settings


@dataclass(frozen=True)
class Order:
    """So many games, or no end of them, from a seed that no other order has."""

    games: int | None
    seed: int


@dataclass(frozen=True)
class Shard:
    """The harvests of one stint, compressed."""

    contents: bytes
    size: int

    @staticmethod
    def of(harvests: list[Harvest]) -> "Shard":
        raw = pickle.dumps(harvests, pickle.HIGHEST_PROTOCOL)
        return Shard(pa.compress(raw, "lz4", asbytes=True), len(raw))

    def harvests(self) -> list[Harvest]:
        harvests: list[Harvest] = pickle.loads(pa.decompress(self.contents, self.size, "lz4"))
        return harvests


def encode_weights(weights: Weights) -> bytes:
    torch.save(weights, stream := io.BytesIO())
    return stream.getvalue()


def _or_failure(call: Callable[[], _Result]) -> _Result | Failure:
    try:
        return call()
    except Exception as error:
        error.add_note(f"Raised by a Ray worker on {platform.node()}.")
        return Failure.of(error)


class Worker:
    """Its calls run one at a time, in the order in which they were made."""

    _actors: Actors | None = None
    _network: nn.Module

    def prepare(self, version: str, job: bytes, cores: int, device: str) -> Failure | None:
        """`job` is pickled, since another version might not be able to read it."""
        if version != quickwood.__version__:
            raise RunError(
                f"a worker has quickwood {quickwood.__version__}, and the learner {version}: "
                "install one version on every node"
            )
        return _or_failure(lambda: self._prepare(pickle.loads(job), cores, device))

    def play(self, order: Order | None, weights: bytes | None) -> Shard | Failure:
        """One stint. Either argument is None where the last one still holds."""
        return _or_failure(lambda: self._play(order, weights))

    def _prepare(self, job: Job, cores: int, device: str) -> None:
        self._game, network = job.parcel.unpack()
        if problem := difference(self._game, job.survey.record, thorough=False):
            raise RunError(
                f"on a worker, {job.survey.record['name']} is another game: {problem}. Keep its "
                "rules in its attributes and its source, and give every node the same packages"
            )
        torch.set_num_threads(cores)
        chosen = choose_device(device, network)
        self._network, self._settings = network.to(chosen), job.settings
        plan = make_plan(self._game, job.survey, self._network, job.settings, chosen)
        self._plan = dataclasses.replace(plan, actors=min(plan.actors, cores))
        torch.set_num_threads(plan.torch_threads)

    def _play(self, order: Order | None, weights: bytes | None) -> Shard:
        if weights is not None:
            state = torch.load(io.BytesIO(weights), self._plan.device, weights_only=True)
            self._network.load_state_dict(state)
            if self._actors is not None:
                self._actors.publish(state)
        if order is not None:
            random = np.random.default_rng(order.seed)
            self._actors = Actors(
                self._game, self._settings, self._plan, self._network, order.games, random
            ).__enter__()
        harvests: list[Harvest] = []
        end = time.perf_counter() + STINT_SECONDS
        while self._actors is not None and not self._actors.done and time.perf_counter() < end:
            harvests += self._actors.play()
        return Shard.of(harvests)
