"""Starts a run or resumes one, after every check that can refuse it."""

import dataclasses
import errno
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from quickwood.checking import require_sound
from quickwood.errors import RunError
from quickwood.game import Game
from quickwood.games.loading import as_game
from quickwood.nn import TorchEvaluator
from quickwood.nn.hardware import choose_device, multiprocessors, torch_threads
from quickwood.options import seed_from
from quickwood.player import Player
from quickwood.playouts import is_live, random_game
from quickwood.searching import search
from quickwood.specs import Spec
from quickwood.training import architecture
from quickwood.training.actors import Actors, Hire
from quickwood.training.architecture import Network
from quickwood.training.checkpoints import Checkpoints
from quickwood.training.display import Display
from quickwood.training.folder import claim, describe_network, remove_partial, write_manifest
from quickwood.training.interrupts import deferred_signals
from quickwood.training.learner import Learner
from quickwood.training.loading import require_same_game, run_network
from quickwood.training.metrics import wants_tensorboard
from quickwood.training.newest import Newest
from quickwood.training.plan import (
    make_plan,
    require_disk,
    require_memory,
    require_room_for,
    sample_inputs,
    work_of,
)
from quickwood.training.presets import for_card, settings_of, with_presets
from quickwood.training.settings import Config, Settings, changes_from, validated
from quickwood.training.survey import Survey, survey_game
from quickwood.training.symmetry import Symmetries
from quickwood.training.trainer import Trainer

if TYPE_CHECKING:
    from quickwood.training.cluster.request import Request


def train(
    game: Game | str,
    run_dir: str | os.PathLike[str],
    *,
    network: Network | None = None,
    minutes: float | None = None,
    config: Config = None,
    device: str | torch.device = "auto",
    seed: int | None = None,
    quiet: bool = False,
    ray: bool | str = False,
    workers: int | None = None,
    worker_cores: int | None = None,
) -> Player:
    """Learns `game` by self-play, or goes on with the run that `run_dir` holds.

    Args:
        game: a game with `observation`, or its name.
        run_dir: a new or empty folder, or this game's run.
        network: your own module, which ends with the learnt weights; a function that makes one;
            or text such as `"resnet(channels=32)"` or `"my_net.py:Net"`. By default one is chosen.
        minutes: the run's total, earlier calls included.
        config: a `Settings`, a dict of some of them, or a TOML file. A resumed run keeps the rest.
        device: any torch device, or `"auto"` for a CUDA card where there is one.
        seed: of a new run's weights and games.
        quiet: shows no progress.
        ray: True to play on a local Ray, or the address of a cluster. See docs/cluster.md.
        workers: on Ray. By default, one for each card, and for each core of nodes without one.
        worker_cores: for each of them. By default 1, or up to 4 with a card.

    Returns:
        A player with the learnt network.
    """
    request = None
    if ray is not False and ray is not None:
        from quickwood.training.cluster.request import Request

        request = Request(ray, workers, worker_cores, device, origins=(game, network))
    elif workers is not None or worker_cores is not None:
        raise RunError("workers and their cores are Ray's: add --ray or ray=True, or set actors")
    game = as_game(game)
    changes = changes_from(config) | changes_from(None if minutes is None else {"minutes": minutes})
    if isinstance(network, str) and not architecture.is_own(network):
        changes["network"], network = network, None
    seed = seed_from(seed)
    if (asked := validated(settings_of(game) | changes)).check:
        require_sound(game, symmetries=asked.symmetries)
    survey = survey_game(game)
    folder = Path(run_dir).expanduser()
    with claim(folder) as manifest, torch.random.fork_rng([]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        module = _train(
            game, survey, folder, manifest, network, changes, device, seed, quiet, request
        )
    return Player(game, module)


def _train(
    game: Any,
    survey: Survey,
    folder: Path,
    manifest: dict[str, Any] | None,
    own: Network | None,
    changes: dict[str, Any],
    requested_device: str | torch.device,
    seed: int,
    quiet: bool,
    request: "Request | None",
) -> TorchEvaluator:
    device = choose_device(requested_device, own if isinstance(own, nn.Module) else nn.Module())
    settings = _settings(game, survey, manifest, changes, device)
    wants_tensorboard(settings.tensorboard)
    if manifest is None:
        network, record = _new_network(own, settings, survey, device)
        manifest = {"game": survey.record, "network": record, "seed": seed}
    else:
        require_same_game(game, manifest, folder, thorough=True)
        _require_same_network(manifest, changes, folder)
        network = run_network(manifest, own, folder)
    _try_network(game, survey, network.to(device), device)
    symmetries = (
        Symmetries(game, survey) if settings.symmetries and hasattr(game, "symmetries") else None
    )
    # On Ray no actor runs here, and each worker makes a plan of its own.
    here = settings.model_copy(update={"actors": 1}) if request else settings
    plan = make_plan(game, survey, network, here, device)
    require_memory(plan, survey, network, settings)
    require_disk(plan, survey, network, settings, folder)

    learner = Learner(network, settings, plan, survey.reward_size)
    checkpoint = Checkpoints(folder).load(["weights", "training"], repair=True)
    state = checkpoint.state if checkpoint else {"seconds": 0.0, "games": 0}
    seconds, games = state["seconds"], state["games"]
    described = describe_network(manifest["network"])
    heading = f"{survey.record['name']} in {folder}: {described} on {device}"
    if checkpoint:
        architecture.load_weights(network, checkpoint.tensors["weights"], manifest["network"])
        learner.restore(state, checkpoint.tensors["training"], checkpoint.tensors["weights"])
        heading += f", resuming after {seconds / 60:.1f} minutes and {games:,} games"
    display = Display(survey.terms.rivals, quiet)
    display.say(heading)
    if seconds >= (plan.seconds or math.inf) or games >= (settings.games or math.inf):
        display.say("Its budget is spent: raise minutes or games to go on.")
    else:
        with (
            _saving_errors(folder),
            torch_threads(plan.torch_threads),
            deferred_signals() as signals,
            ExitStack() as stack,
        ):
            hire: Hire = partial(Actors, game, settings, plan)
            if request:
                cluster = stack.enter_context(
                    request.open(game, network, survey, settings, signals)
                )
                display.say(cluster.description)
                rate = plan.positions_per_second * cluster.workers
                together = dataclasses.replace(plan, positions_per_second=rate)
                require_disk(together, survey, network, settings, folder)
                hire = cluster.hire
            stored = settings.model_dump(exclude={"check"}, exclude_none=True)
            write_manifest(folder, manifest | {"settings": stored})
            remove_partial(folder)
            trainer = Trainer(
                game, symmetries, learner, settings, plan, folder, manifest["seed"], seconds
            )
            if not checkpoint:
                trainer.save()
            trainer.run(hire, display, signals)
    network.load_state_dict(learner.weights())
    network.zero_grad()
    return TorchEvaluator(network.eval(), device)


def _settings(
    game: Any,
    survey: Survey,
    manifest: dict[str, Any] | None,
    changes: dict[str, Any],
    device: torch.device,
) -> Settings:
    """A new budget of either kind replaces the old one."""
    if manifest:
        stored = dict(manifest["settings"])
    else:
        asked = settings_of(game) | changes
        stored = for_card(game, asked, multiprocessors(device)) | with_presets(asked, survey)
    if changes.get("minutes") or changes.get("games"):
        stored |= {"minutes": None, "games": None}
    return validated(stored | changes)


def _new_network(
    own: Network | None, settings: Settings, survey: Survey, device: torch.device
) -> tuple[nn.Module, dict[str, Any]]:
    if own is not None:
        network = architecture.build_own(own)
        return network, architecture.own_record(network)
    record = architecture.stock_record(settings.network, survey, work_of(settings, device))
    with torch.device("meta"):
        require_room_for(architecture.build_stock(record))
    return architecture.build_stock(record), record


def _require_same_network(manifest: dict[str, Any], changes: dict[str, Any], folder: Path) -> None:
    spec, record = Spec.parse(changes.get("network", "auto")), manifest["network"]
    sizes_agree = spec.keywords.items() <= record.get("arguments", {}).items()
    if spec.name not in ("auto", record["kind"]) or not sizes_agree:
        raise RunError(
            f"{folder} holds a run of {describe_network(record)}, not of "
            f"{changes['network']}: leave the network out, or name another folder"
        )


def _try_network(game: Any, survey: Survey, network: nn.Module, device: torch.device) -> None:
    """Lets the search judge the network's outputs, before anything is written."""
    with torch.no_grad():
        network.eval()(sample_inputs(survey, 2, device))  # lazy layers take their shapes
    played = (state for seed in count() for state in random_game(game, Random(seed), 2))
    states = list(islice((state for state in played if is_live(game, state)), 3))
    search(game, states, Newest(network, device, survey.terms.returns_range), simulations=2)


@contextmanager
def _saving_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunError(
            f"cannot write to {folder}: {error.strerror}. What was saved is whole: make room, "
            "and the same command goes on from there"
        ) from error
