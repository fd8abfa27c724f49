"""The learner's side of self-play on Ray: hires workers, feeds them and takes in their games.

A worker plays only while it has calls to answer, and gets another only when the learner takes an
answer, so a slow learner holds it back. Ray never retries a call or restarts a worker, each answer
is taken once, and each order has a new seed, so no game arrives twice.
"""

import logging
import math
import pickle
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import ray
from ray.exceptions import ActorDiedError, RayError, RayTaskError
from torch import nn

import quickwood
from quickwood.errors import RunError
from quickwood.training.actors import Harvest
from quickwood.training.cluster.failure import Failure
from quickwood.training.cluster.seats import WORKER_MEMORY, Seat, Staffing
from quickwood.training.cluster.worker import STINT_SECONDS, Job, Order, Worker, encode_weights
from quickwood.training.newest import Weights

STINTS_AHEAD = 4  # for each worker: enough to play on while the learner takes a turn
_MOST_DEATHS = 3  # in a row in one seat, with no game between them
_LEAST_ORDER = 32  # games
_LOOK_SECONDS = 2.0  # between looks for new nodes
_FREEING_SECONDS = 5.0  # for the workers of a run that has just ended to leave
_DESERTED_SECONDS = 300.0
_log = logging.getLogger("quickwood")


@dataclass(eq=False)
class _Hand:
    """A worker, as the learner knows it. Its first call is `prepare`."""

    seat: Seat
    deaths: int  # of those before it in this seat
    handle: Any
    calls: deque[Any] = field(default_factory=deque)
    ready: bool = False
    owed: float = 0  # games that were ordered and have not arrived
    version: int = 0  # of the last weights sent


def find_seats(staffing: Staffing) -> list[Seat]:
    """The seats that can be filled now. Refuses a cluster that has none, or none free."""
    if not (room := staffing.room(_nodes())):
        nodes = ", ".join(
            f"{node.get('CPU', 0):g} CPUs and {node.get('memory', 0) / 2**20:,.0f} MiB"
            for node in _nodes()
        )
        raise RunError(
            f"no node of the cluster has room for a worker, which needs {staffing.cores or 1} of "
            f"its CPUs and {WORKER_MEMORY >> 20} MiB; they have {nodes}. Add a node, or lower "
            "worker_cores"
        )
    deadline = time.monotonic() + _FREEING_SECONDS
    while not any(_fits(seat, ray.available_resources()) for seat in set(room)):
        if time.monotonic() > deadline:
            raise RunError(
                "other jobs hold the cluster's CPUs or GPUs, which `ray status` shows: stop one, "
                "or add a node"
            )
        time.sleep(0.1)
    if (staffing.workers or 0) > len(room):
        _log.warning(
            "the cluster has room for %d of %d workers: the rest start when it grows",
            len(room),
            staffing.workers,
        )
    return room[: staffing.workers]


def _nodes() -> list[dict[str, Any]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _fits(seat: Seat, free: dict[str, float]) -> bool:
    return free.get("CPU", 0) >= seat.cores and free.get("GPU", 0) >= seat.card


class Fleet:
    """Stands in for `Actors`. Entering it waits for the first worker, or for one of `signals`."""

    def __init__(
        self,
        job: Job,
        staffing: Staffing,
        signals: Sequence[int],
        network: nn.Module,
        games: int | None,
        random: np.random.Generator,
    ) -> None:
        self._job = ray.put(pickle.dumps(job))
        self._staffing, self._signals, self._random = staffing, signals, random
        self._unordered = math.inf if games is None else games
        self._remote = ray.remote(Worker)
        self._hands: list[_Hand] = []
        self._dismissed = False
        self._next_look = 0.0
        self._staffed_at = self._collected_at = time.monotonic()
        self._version = 0
        self.publish(network.state_dict())

    def __enter__(self) -> "Fleet":
        try:
            while not (self.workers or self.done or self._signals):
                self._wait()
                for hand in self._hands[:]:
                    self._take(hand)  # nothing has been played yet
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        for hand in self._hands:
            ray.kill(hand.handle)

    @property
    def workers(self) -> int:
        """Those that have started, and are not known to be dead."""
        return sum(hand.ready for hand in self._hands)

    @property
    def done(self) -> bool:
        return not self._unordered and not any(hand.owed for hand in self._hands)

    def publish(self, weights: Weights) -> None:
        """Each node fetches them once, when one of its workers next needs them."""
        self._weights = ray.put(encode_weights(weights))
        self._version += 1

    def play(self) -> Iterator[Harvest]:
        """Waits a moment for games, and gives all that have arrived."""
        self._wait()
        yield from self.collect()

    def collect(self) -> Iterator[Harvest]:
        # Play that a slow learner orders ahead only grows stale.
        slow = time.monotonic() > self._collected_at + STINTS_AHEAD * STINT_SECONDS
        self._look_for_room()
        for hand in self._hands[:]:
            for _ in range(len(hand.calls)):
                if (harvests := self._take(hand)) is None:
                    break
                yield from harvests
        for hand in self._hands:
            self._employ(hand, 1 if slow else STINTS_AHEAD)
        self._collected_at = time.monotonic()

    def dismiss(self) -> None:
        """Asks for no more play. What has arrived can still be collected."""
        self._dismissed = True

    def _wait(self) -> None:
        self._look_for_room()
        if calls := [hand.calls[0] for hand in self._hands if hand.calls]:
            ray.wait(calls, timeout=0.1)
        else:
            time.sleep(0.1)
        if self.workers:
            self._staffed_at = time.monotonic()
        elif time.monotonic() > self._staffed_at + _DESERTED_SECONDS:
            raise RunError(
                f"no worker has run for {_DESERTED_SECONDS:g} seconds: see `ray status`. The same "
                "command goes on from the last checkpoint, with Ray or without"
            )

    def _look_for_room(self) -> None:
        if time.monotonic() >= self._next_look and not self._dismissed:
            self._next_look = time.monotonic() + _LOOK_SECONDS
            wanted = self._staffing.wanted(self._staffing.room(_nodes()))
            for seat in (wanted - Counter(hand.seat for hand in self._hands)).elements():
                if len(self._hands) < (self._staffing.workers or math.inf):
                    self._hire(seat, deaths=0)

    def _hire(self, seat: Seat, deaths: int) -> None:
        handle: Any = self._remote.options(
            num_cpus=seat.cores,
            num_gpus=int(seat.card),
            memory=WORKER_MEMORY,
            max_restarts=0,
            max_task_retries=0,
        ).remote()
        device = "cuda" if seat.card else "cpu"
        first = handle.prepare.remote(quickwood.__version__, self._job, seat.cores, device)
        self._hands.append(_Hand(seat, deaths, handle, deque([first])))

    def _employ(self, hand: _Hand, stints: int) -> None:
        """Orders shrink as the end nears, so that fast and slow workers finish together."""
        if not hand.ready or self._dismissed:
            return
        order = None
        if not hand.owed and self._unordered:
            games = None
            if self._unordered < math.inf:
                share = max(_LEAST_ORDER, self._unordered / len(self._hands))
                games = math.ceil(min(share, self._unordered))
                self._unordered -= games
            hand.owed = games or math.inf
            order = Order(games, int(self._random.integers(2**63)))
        while order or (hand.owed and len(hand.calls) < stints):
            weights = None if hand.version == self._version else self._weights
            hand.calls.append(hand.handle.play.remote(order, weights))
            hand.version, order = self._version, None

    def _take(self, hand: _Hand) -> list[Harvest] | None:
        """The answer to the worker's oldest call, or None if there is none."""
        if not hand.calls or not ray.wait([hand.calls[0]], timeout=0)[0]:
            return None
        try:
            answer = ray.get(hand.calls.popleft())
        except RayError as error:
            if isinstance(error, RayTaskError) and isinstance(error.cause, RunError):
                raise error.cause from None
            self._replace(hand, error)
            return None
        if isinstance(answer, Failure):
            raise answer.error()
        hand.ready = True
        harvests: list[Harvest] = answer.harvests() if answer else []
        if games := sum(len(harvest.episodes) for harvest in harvests):
            hand.owed -= games
            hand.deaths = 0
        return harvests

    def _replace(self, hand: _Hand, error: RayError) -> None:
        """Whatever else it played is dropped, and ordered anew."""
        self._hands.remove(hand)
        self._unordered += hand.owed
        ray.kill(hand.handle)  # it may only be out of reach
        if isinstance(error, ActorDiedError) and error.actor_init_failed:
            raise RunError(
                f"a worker cannot start: install quickwood {quickwood.__version__} with its extra "
                f"`ray` on every node. Ray says: {error}"
            ) from None
        if self._dismissed or self._signals:
            return
        if hand.deaths + 1 >= _MOST_DEATHS:
            raise RunError(
                f"{_MOST_DEATHS} workers in a row died before they finished a game: look for a "
                f"crash or an exit in the game, or too little memory. Ray says: {error}"
            ) from None
        _log.warning("a worker or its node died: another starts as soon as there is room")
        self._hire(hand.seat, hand.deaths + 1)
