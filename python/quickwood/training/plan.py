"""Fits a run to its game and its machine, and refuses one that cannot fit."""

import shutil
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from torch import nn

from quickwood.errors import RunError
from quickwood.game import fields_of, native_form
from quickwood.nn import ResidualMLP, ResNet
from quickwood.nn.forms import to_tensor
from quickwood.nn.hardware import multiplications, multiprocessors, torch_threads
from quickwood.options import cores
from quickwood.training.replay import SHARD_BYTES
from quickwood.training.sampler import POOL_BYTES
from quickwood.training.settings import Settings
from quickwood.training.shards import row_bytes
from quickwood.training.survey import Survey

_ACTOR_CACHE = 32 << 20
DEFAULT_MINUTES = 10.0
_MULTIPROCESSOR_IN_CORES = 3  # an H100 has 132, and a T4 has 40
_GAMES_FOR_A_MULTIPROCESSOR = 64
# The learning rate at so many core-minutes. In a longer run, noise costs more than haste.
_RATES = {4: 0.01, 20: 0.006, 120: 0.004, 500: 0.002}
_OWN_RATE = 0.003  # a user's network may have no batch norm to bear more
_MOST_ACTORS = 4  # beyond that they queue for the GIL, and torch's own threads do better
# Multiplications a position, below which torch gets one thread. More would gain little, and since
# they spin at every step's barrier, they stall whenever another program takes a core.
_LEAST_SHARED_WORK = 1_000_000
_MOST_PARALLEL_GAMES = 512
_LEAST_PARALLEL_GAMES = 4
_LONGEST_GENERATION = 15.0  # seconds for the games in progress, which a kill loses
_LONGEST_OPENING = 60
_TREE_BYTES = 4 << 20  # a cap for each game in progress
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Plan:
    """The settings that were left to us, and what follows from the rest."""

    device: torch.device
    seconds: float | None
    actors: int
    torch_threads: int
    tree_threads: int  # for each actor, as are the next two
    cache: int
    parallel_games: int
    opening_moves: int
    learning_rate: float
    tree_memory: int
    bytes_per_row: int
    positions_per_second: float  # an estimate


def minutes_of(settings: Settings) -> float | None:
    return (
        DEFAULT_MINUTES if settings.minutes is None and settings.games is None else settings.minutes
    )


def work_of(settings: Settings, device: torch.device) -> float:
    """The budget in core-minutes."""
    minutes = minutes_of(settings) or DEFAULT_MINUTES
    return minutes * (_MULTIPROCESSOR_IN_CORES * multiprocessors(device) or cores())


def make_plan(
    game: Any, survey: Survey, network: nn.Module, settings: Settings, device: torch.device
) -> Plan:
    native = native_form(game) is not None
    width = multiprocessors(device)
    # Actors on a card would only queue for it, and one's capture would disturb the learner.
    actors = settings.actors or (min(cores(), _MOST_ACTORS) if native and not width else 1)
    minutes = minutes_of(settings)
    threads = max(1, min(cores(), torch.get_num_threads()) // actors)
    tree_threads = threads if width else 1
    threads = threads if multiplications(network) >= _LEAST_SHARED_WORK else 1
    with torch_threads(threads):
        simulation_seconds = _evaluation_seconds(network, survey, device)
    simulation_seconds += 0 if native else survey.state_seconds / 2
    move_seconds = settings.simulations * simulation_seconds
    generation = min(_LONGEST_GENERATION, 60 * (minutes or DEFAULT_MINUTES) / 20)
    fitting = generation / (move_seconds * survey.game_length)
    if settings.games is not None:
        fitting = min(fitting, settings.games / (10 * actors))
    # A power of two, so that noise in the timing seldom changes it.
    most = max(_MOST_PARALLEL_GAMES, _GAMES_FOR_A_MULTIPROCESSOR * width)
    fitting = 2 ** int(np.log2(np.clip(fitting, _LEAST_PARALLEL_GAMES, most)))
    parallel_games = settings.parallel_games or int(fitting)
    opening_moves = round(min(survey.game_length, _LONGEST_OPENING))
    work = np.log(work_of(settings, device))
    rate = float(np.interp(work, np.log(list(_RATES)), list(_RATES.values())))
    if not isinstance(network, ResidualMLP | ResNet):
        rate = min(rate, _OWN_RATE)
    return Plan(
        device=device,
        seconds=None if minutes is None else 60 * minutes,
        actors=actors,
        torch_threads=threads,
        tree_threads=tree_threads,
        cache=_ACTOR_CACHE * max(1, parallel_games // _MOST_PARALLEL_GAMES if width else 1),
        parallel_games=parallel_games,
        opening_moves=opening_moves if settings.opening_moves is None else settings.opening_moves,
        learning_rate=settings.learning_rate or rate,
        tree_memory=max(256 << 20, parallel_games * _TREE_BYTES),
        bytes_per_row=row_bytes(survey.record["observation"], survey.num_legal),
        positions_per_second=actors / move_seconds,
    )


def sample_inputs(survey: Survey, count: int, device: torch.device) -> Any:
    """A batch of observations, as a network gets them."""
    samples = [fields_of(survey.samples[index % len(survey.samples)]) for index in range(count)]
    inputs = {
        name: to_tensor(np.stack([sample[name] for sample in samples]), device, torch.float32)
        for name in samples[0]
    }
    return inputs.get("", inputs)


def _evaluation_seconds(network: nn.Module, survey: Survey, device: torch.device) -> float:
    most = max(128, 8 * multiprocessors(device))
    count, times = int(np.clip((1 << 20) // survey.observation_bytes, 2, most)), []
    inputs = sample_inputs(survey, count, device)
    with torch.no_grad():
        for _ in range(3):
            start = time.perf_counter()
            network.eval()(inputs)[1].cpu()
            times.append(time.perf_counter() - start)
    return min(times) / count / 2  # the search runs a faster form, and through a cache


def require_memory(plan: Plan, survey: Survey, network: nn.Module, settings: Settings) -> None:
    needs = memory_needs(plan, survey, network, settings)
    _require("memory", needs, _free_memory(), "batch_size, parallel_games or the network's size")


def memory_needs(
    plan: Plan, survey: Survey, network: nn.Module, settings: Settings
) -> dict[str, float]:
    """Bytes, by what they are for."""
    weights = _weight_bytes(network)
    on_host = plan.device.type == "cpu"
    games = plan.actors * plan.parallel_games
    tree = min(
        plan.tree_memory / plan.parallel_games,
        2 * settings.simulations * (64 + 8 * survey.num_legal),
    )
    activations = _activation_bytes(network, survey, plan.device) if on_host else 0
    return {
        f"{games:,} games at once": games * (tree + (2 + survey.game_length) * plan.bytes_per_row),
        "caches": plan.actors * plan.cache,
        "replay buffers": 2
        * (SHARD_BYTES + max(POOL_BYTES, 2 * settings.batch_size * plan.bytes_per_row)),
        "weights, optimiser and copies": weights * (8 + 4 * plan.actors if on_host else 8),
        f"a batch of {settings.batch_size:,}": settings.batch_size
        * (activations + 4 * survey.observation_bytes),
    }


def require_room_for(network: nn.Module) -> None:
    """For a network that has its shapes, and no memory yet."""
    needs = {"weights": _weight_bytes(network), "their copies": 7 * _weight_bytes(network)}
    _require("memory", needs, _free_memory(), "the network's size")


def _free_memory() -> int:
    free: int = psutil.virtual_memory().available
    if _CGROUP_LIMIT.exists() and (limit := _CGROUP_LIMIT.read_text().strip()).isdecimal():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def require_disk(
    plan: Plan, survey: Survey, network: nn.Module, settings: Settings, folder: Path
) -> None:
    positions = float(settings.max_positions)
    if plan.seconds is not None:
        positions = min(positions, plan.seconds * plan.positions_per_second)
    if settings.games is not None:
        positions = min(positions, settings.games * survey.game_length)
    raw = b"".join(
        array.tobytes() for sample in survey.samples for array in fields_of(sample).values()
    )
    row = round(len(zlib.compress(raw, 1)) / len(survey.samples) + 3 * survey.num_legal + 8)
    needs = {
        f"{positions:,.0f} positions x {row:,} bytes": positions * row,
        "4 checkpoints": 4 * 4 * _weight_bytes(network),
    }
    held = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    _require(
        "disk space", needs, shutil.disk_usage(folder).free + held, "max_positions or the budget"
    )


def _require(resource: str, needs: Mapping[str, float], free: float, remedy: str) -> None:
    if (total := sum(needs.values())) > free:
        parts = " + ".join(f"{size / 2**20:,.1f} MiB for {name}" for name, size in needs.items())
        raise RunError(
            f"not enough {resource}: the run needs {parts} = {total / 2**20:,.1f} MiB, and "
            f"{free / 2**20:,.1f} MiB are free. Lower {remedy}"
        )


def _weight_bytes(network: nn.Module) -> int:
    return sum(tensor.nbytes for tensor in network.state_dict().values())


def _activation_bytes(network: nn.Module, survey: Survey, device: torch.device) -> float:
    """What the backward pass keeps for each position: the growth from two positions to four."""

    def kept(count: int) -> int:
        sizes = []

        def note(tensor: torch.Tensor) -> None:
            sizes.append(tensor.nbytes)

        with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(note, lambda kept: kept):
            network.eval()(sample_inputs(survey, count, device))
        return sum(sizes)

    return (kept(4) - kept(2)) / 2
