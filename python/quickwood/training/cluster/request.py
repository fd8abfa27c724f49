"""What a run asks of Ray, from the user's arguments to a cluster that is ready to hire from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn

from quickwood.arguments import integer
from quickwood.nn.copying import private_copy
from quickwood.training.actors import Hire
from quickwood.training.cluster.connection import LOCAL, connected
from quickwood.training.cluster.fleet import Fleet, find_seats
from quickwood.training.cluster.parcel import Parcel
from quickwood.training.cluster.seats import Staffing
from quickwood.training.cluster.worker import Job
from quickwood.training.settings import Settings
from quickwood.training.survey import Survey

_MOST = 100_000


@dataclass(frozen=True)
class Cluster:
    hire: Hire
    workers: int  # at the start
    description: str


class Request:
    """The arguments are `train`'s. `origins` are its game and its network, as they were given."""

    def __init__(
        self,
        ray: bool | str,
        workers: int | None = None,
        worker_cores: int | None = None,
        device: str | torch.device = "auto",
        origins: Sequence[Any] = (None, None),
    ) -> None:
        if ray is not True and not (isinstance(ray, str) and ray):
            raise ValueError(f'ray must be True, "auto" or "HOST:PORT", got {ray!r}')
        self._address = LOCAL if ray is True else ray
        self._origins = origins
        self._staffing = Staffing(
            None if workers is None else integer("workers", workers, 1, _MOST),
            None if worker_cores is None else integer("worker_cores", worker_cores, 1, _MOST),
            cards=not str(device).startswith("cpu"),
        )

    @contextmanager
    def open(
        self,
        game: Any,
        network: nn.Module,
        survey: Survey,
        settings: Settings,
        signals: Sequence[int] = (),
    ) -> Iterator[Cluster]:
        parcel = Parcel.pack(game, private_copy(network, torch.device("cpu")), self._origins)
        with connected(self._address, torch.cuda.device_count() * self._staffing.cards):
            seats = find_seats(self._staffing)
            if settings.games is not None:  # a worker plans for its own share
                settings = settings.model_copy(update={"games": -(-settings.games // len(seats))})
            cards, cores = sum(seat.card for seat in seats), sum(seat.cores for seat in seats)
            yield Cluster(
                partial(Fleet, Job(parcel, survey, settings), self._staffing, signals),
                len(seats),
                f"self-play on Ray: workers {len(seats)}, cores {cores}, cards {cards}",
            )
