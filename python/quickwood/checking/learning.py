"""A tiny real training run, and the memory of a full one. This part of a check needs torch."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from quickwood.checking.report import counted
from quickwood.training import architecture, train
from quickwood.training.plan import ACTOR_CACHE, make_plan, work_of
from quickwood.training.presets import settings_of
from quickwood.training.replay import SHARD_BYTES
from quickwood.training.sampler import POOL_BYTES
from quickwood.training.settings import validated
from quickwood.training.survey import survey_game

_TINY = {
    "network": "mlp(width=16, blocks=1)",
    "games": 16,
    "parallel_games": 16,
    "actors": 1,
    "simulations": 4,
    "opening_moves": 0,
    "batch_size": 16,
    "reuse": 1.0,
    "mixed_precision": False,
    "ladder": False,
    "tensorboard": False,
}
_LARGEST_NETWORK = 64 << 20  # bytes; one that is larger takes too long to build and time


@contextmanager
def _one_thread() -> Iterator[None]:
    """Tiny batches gain nothing from more, and on a busy machine they lose a hundredfold."""
    earlier = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)


@_one_thread()
def try_learning(game: Any, seconds: float) -> str:
    with tempfile.TemporaryDirectory(prefix="quickwood-check-") as folder:
        train(game, folder, minutes=seconds / 60, config=_TINY, device="cpu", seed=0, quiet=True)
        report = json.loads(Path(folder, "metrics.jsonl").read_text().splitlines()[-1])
    if not report["steps"]:
        return "no game ended in the time, so nothing was learnt"
    return f"took {counted(report['steps'], 'step')} on {counted(report['positions'], 'position')}"


@_one_thread()
def training_bytes(game: Any, tree_position_bytes: int) -> int:
    """For a run on the CPU with default settings."""
    survey, settings, device = survey_game(game), validated(settings_of(game)), torch.device("cpu")
    record = architecture.stock_record(settings.network, survey, work_of(settings, device))
    with torch.device("meta"):
        weights = sum(part.nbytes for part in architecture.build_stock(record).parameters())
    buffers = 2 * (SHARD_BYTES + POOL_BYTES) + 4 * settings.batch_size * survey.observation_bytes
    if weights > _LARGEST_NETWORK:  # all else is small beside it
        return int(12 * weights + buffers)
    with torch.random.fork_rng([]):
        plan = make_plan(game, survey, architecture.build_stock(record), settings, device)
    tree = min(
        plan.tree_memory / plan.parallel_games, 2 * settings.simulations * tree_position_bytes
    )
    actor = plan.parallel_games * (tree + survey.game_length * plan.bytes_per_row)
    return int(plan.actors * (actor + ACTOR_CACHE + 4 * weights) + 8 * weights + buffers)
