"""A tiny real training run, and the memory of a full one. This part of a check needs torch."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch

from quickwood.checking.report import counted
from quickwood.nn.hardware import torch_threads
from quickwood.training import architecture, train
from quickwood.training.plan import make_plan, memory_needs, work_of
from quickwood.training.presets import settings_of, with_presets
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
    "check": False,
    "ladder": False,
    "tensorboard": False,
}
_LARGEST_NETWORK = 64 << 20  # bytes; one that is larger takes too long to build and time


@torch_threads(1)
def try_learning(game: Any, seconds: float) -> str:
    with tempfile.TemporaryDirectory(prefix="quickwood-check-") as folder:
        train(game, folder, minutes=seconds / 60, config=_TINY, device="cpu", seed=0, quiet=True)
        report = json.loads(Path(folder, "metrics.jsonl").read_text().splitlines()[-1])
    if not report["steps"]:
        return "no game ended in the time, so nothing was learnt"
    return f"took {counted(report['steps'], 'step')} on {counted(report['positions'], 'position')}"


@torch_threads(1)
def training_bytes(game: Any) -> int:
    """For a run on the CPU with default settings."""
    survey, device = survey_game(game), torch.device("cpu")
    settings = validated(with_presets(settings_of(game), survey))
    record = architecture.stock_record(settings.network, survey, work_of(settings, device))
    with torch.device("meta"):
        weights = sum(part.nbytes for part in architecture.build_stock(record).parameters())
    if weights > _LARGEST_NETWORK:  # all else is small beside it
        return 12 * weights
    with torch.random.fork_rng([]):
        network = architecture.build_stock(record)
    plan = make_plan(game, survey, network, settings, device)
    return int(sum(memory_needs(plan, survey, network, settings).values()))
