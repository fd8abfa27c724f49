"""Self-play on a local Ray: how it scales, and how many workers one learner can serve."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import pytest
import torch

import quickwood as qw
from bench.scoreboard import Figure, Row, Scoreboard, ceiling
from quickwood.nn import ResNet
from quickwood.nn.hardware import torch_threads
from quickwood.training import architecture
from quickwood.training.actors import Actors, Crew
from quickwood.training.cluster.connection import LOCAL, connected
from quickwood.training.cluster.request import Request
from quickwood.training.learner import Learner
from quickwood.training.plan import make_plan
from quickwood.training.replay import Replay
from quickwood.training.sampler import Sampler
from quickwood.training.survey import survey_game
from quickwood.training.symmetry import Symmetries

SCALING = Row("Ray: two one-core workers, learner paused", "games/s", 1.8)
OVERHEAD = Row("Ray: one worker, learner paused", "games/s", 0.9)
INTAKE = Row("Ray: the learner's intake", "positions/CPU s", 100_000, relative=False)
SENDING = ceiling("Ray: publishing a ResNet 128 x 5", "ms", 50)
SERVED = Row("Ray: one-core workers that a one-core learner serves", "workers", 1, relative=False)

_WARM_UP, _TIMED = 2.0, 9.0  # seconds
_EARLIER_POSITIONS = 1_000_000  # so that shards have the size that they have in mid-run
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Play:
    games_per_second: float
    positions_per_second: float
    intake_seconds: float  # of the learner's processor time for a position, Ray's threads included


@pytest.fixture(scope="module", autouse=True)
def local_ray() -> Iterator[None]:
    with connected(LOCAL, cards=0), torch_threads(1):
        yield


def _play(crew: Crew, replay: Replay) -> Play:
    for seconds in (_WARM_UP, _TIMED):
        games, positions = replay.games, replay.positions
        start, processor = time.perf_counter(), time.process_time()
        elapsed = 0.0
        while elapsed < seconds:  # from one arrival to another, since games come in bursts
            for harvest in crew.play():
                replay.add(harvest.episodes)
                elapsed = time.perf_counter() - start
    positions = replay.positions - positions
    replay.flush()
    intake = (time.process_time() - processor) / positions
    return Play((replay.games - games) / elapsed, positions / elapsed, intake)


def _publishing_seconds(crew: Crew, network: torch.nn.Module) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        crew.publish(network.state_dict())
        times.append(time.perf_counter() - start)
    return median(times)


def test_connect_four(scoreboard: Scoreboard, tmp_path: Path) -> None:
    """With the settings and the network of ten minutes on two cores, but fewer games at once."""
    game, settings = qw.load_game("connect-four"), qw.Settings(actors=1, parallel_games=128)
    survey, random = survey_game(game), np.random.default_rng(0)
    torch.manual_seed(0)
    network = architecture.build_stock(architecture.stock_record("auto", survey, work=20)).eval()
    plan = make_plan(game, survey, network, settings, _CPU)
    replay = Replay(tmp_path, plan.bytes_per_row, settings.max_positions)
    replay.positions = replay.stored = _EARLIER_POSITIONS

    with Actors(game, settings, plan, network, None, random) as actors:
        here = _play(actors, replay)
    plays = {}
    for workers in (1, 2):
        request = Request(True, workers, device=_CPU)
        with (
            request.open(game, network, survey, settings) as cluster,
            cluster.hire(network, None, random) as crew,
        ):
            while crew.workers != workers:
                list(crew.play())
            plays[workers] = _play(crew, replay)
            crew.dismiss()
            small = _publishing_seconds(crew, network)
            large = _publishing_seconds(crew, ResNet([2, 6, 7], 7, channels=128, blocks=5))
    one, two = plays[1], plays[2]

    learner = Learner(network, settings, plan, survey.reward_size)
    sampler = Sampler(replay, Symmetries(game, survey), settings.window, random)
    for steps in (10, 100):
        start = time.process_time()
        for _ in range(steps):
            examples = sampler.sample(settings.batch_size)
            assert examples is not None
            learner.step(examples, 0.0)
    # Weights go out after 8 steps at the soonest.
    step_seconds = (time.process_time() - start) / steps + small / 8
    learning = step_seconds * settings.reuse / settings.batch_size

    scoreboard.record(SCALING, Figure(two.games_per_second))
    scoreboard.record(SCALING, Figure(one.games_per_second), peer="one worker")
    note = f"{one.positions_per_second:,.0f} positions/s"
    scoreboard.record(OVERHEAD, Figure(one.games_per_second, note=note))
    scoreboard.record(OVERHEAD, Figure(here.games_per_second), peer="an actor without Ray")
    scoreboard.record(INTAKE, Figure(1 / two.intake_seconds))
    scoreboard.record(SENDING, Figure(1000 * large, note=f"this MLP takes {1000 * small:.1f} ms"))
    by_intake = 1 / (one.positions_per_second * two.intake_seconds)
    note = f"it learns from {1 / learning:,.0f} positions/s; intake alone allows {by_intake:.0f}"
    served = 1 / (one.positions_per_second * (two.intake_seconds + learning))
    scoreboard.record(SERVED, Figure(served, note=note))
