"""Opens a run. Its folder is data: nothing that it names is ever imported or run."""

import os
from pathlib import Path
from typing import Any, Unpack

import torch
from torch import nn

from quickwood.errors import RunError
from quickwood.game import Game, name_of
from quickwood.games.loading import as_game, is_built_in
from quickwood.nn import TorchEvaluator
from quickwood.options import Options
from quickwood.player import Player
from quickwood.training import architecture
from quickwood.training.architecture import Network
from quickwood.training.checkpoints import Checkpoints
from quickwood.training.folder import MANIFEST, read_manifest
from quickwood.training.plan import require_room_for
from quickwood.training.survey import difference, shapes_of


def load_player(
    run_dir: str | os.PathLike[str],
    *,
    game: Game | str | None = None,
    network: Network | None = None,
    device: str | torch.device = "auto",
    temperature: float = 0.0,
    **options: Unpack[Options],
) -> Player:
    """A player with the newest weights of a run, which may still be in progress.

    Args:
        run_dir: the run's folder.
        game: the run's game, unless that is a built-in one.
        network: the run's own module, or a function or text that makes it, unless the run used a
            stock network. It is given the run's weights.
        device: any torch device, or `"auto"` for a CUDA card where there is one.
        temperature: see `Player`.
        options: see `quickwood.options.Options`.
    """
    folder = Path(run_dir).expanduser()
    manifest = read_manifest(folder)
    game = run_game(folder) if game is None else as_game(game)
    require_same_game(game, manifest, folder, thorough=False)
    with torch.random.fork_rng([]):
        module = run_network(manifest, network, folder)
    checkpoint = Checkpoints(folder).load(["weights"])
    if checkpoint is None:
        raise RunError(f"{folder} has no checkpoint yet")
    architecture.load_weights(module, checkpoint.tensors["weights"], manifest["network"])
    return Player(game, TorchEvaluator(module.eval(), device), temperature=temperature, **options)


def run_game(run_dir: str | os.PathLike[str]) -> Any:
    """The run's game, which must be a built-in one."""
    folder = Path(run_dir).expanduser()
    record = read_manifest(folder)["game"]
    if not record["built_in"] or not is_built_in(record["name"]):
        raise RunError(
            f"{folder} was trained on your own game, {record['name']}: pass it as game= or --game"
        )
    return as_game(record["name"])


def has_own_network(run_dir: str | os.PathLike[str]) -> bool:
    return bool(read_manifest(Path(run_dir).expanduser())["network"]["kind"] == "own")


def require_same_game(game: Any, manifest: dict[str, Any], folder: Path, *, thorough: bool) -> None:
    name = manifest["game"]["name"]
    if how := difference(game, manifest["game"], thorough=thorough):
        which = (
            "before its rules were edited" if name == name_of(game) else f"not of {name_of(game)}"
        )
        raise RunError(f"{folder} holds a run of {name}, {which}: {how}")


def run_network(manifest: dict[str, Any], own: Network | None, folder: Path) -> nn.Module:
    """The run's network, without its weights."""
    record = manifest["network"]
    if own is not None and architecture.is_own(own):
        return architecture.build_own(own)
    if record["kind"] == "own":
        raise RunError(
            f"{folder} was trained with your own network, {record['name']}: "
            "pass it as network= or --network"
        )
    shapes = shapes_of(manifest["game"]["observation"])
    if record["arguments"]["observation_shape"] != shapes.get("", shapes):
        raise RunError(f"{folder / MANIFEST} is damaged: its network is for other observations")
    with torch.device("meta"):
        require_room_for(architecture.build_stock(record))
    return architecture.build_stock(record)
