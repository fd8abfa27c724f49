"""`quickwood train`."""

from pathlib import Path
from typing import Annotated

import typer

import quickwood as qw
from quickwood.cli.parameters import Compile, Device, Game, Seed, open_game


def train(
    game: Game,
    run: Annotated[Path, typer.Option(help="The run's folder. A run that it holds is resumed.")],
    minutes: Annotated[float | None, typer.Option(help="The run's total; 10 by default.")] = None,
    games: Annotated[int | None, typer.Option(help="The run's total of self-play games.")] = None,
    seed: Seed = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, over the file's. Repeatable."),
    ] = None,
    network: Annotated[
        str | None, typer.Option(help='"mlp(width=256)", "resnet(channels=64)" or "my_net.py:Net".')
    ] = None,
    device: Device = "auto",
    compiled: Compile = False,
) -> None:
    """Learn a game by self-play."""
    loaded = open_game(game, compiled)
    from quickwood.training.settings import changes_from, parse_overrides

    changes = changes_from(config) | parse_overrides(overrides or [])
    if games is not None:
        changes["games"] = games
    qw.train(
        loaded, run, network=network, minutes=minutes, config=changes, device=device, seed=seed
    )
