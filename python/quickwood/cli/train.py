"""`quickwood train`."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import quickwood as qw
from quickwood.cli.parameters import Compile, Device, Game, Seed, open_game


class Command(TyperCommand):
    """Lets `--ray` stand without its value, which Typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            "--ray=local" if word == "--ray" and after.startswith("-") else word
            for word, after in pairwise([*args, "-"])
        ]
        return super().parse_args(ctx, filled)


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
    ray: Annotated[
        str | None,
        typer.Option(
            metavar="[ADDRESS]", help='Play on a local Ray, or the cluster at HOST:PORT or "auto".'
        ),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="On Ray; by default one for each card or core.")
    ] = None,
    worker_cores: Annotated[int | None, typer.Option(help="For each worker on Ray.")] = None,
) -> None:
    """Learn a game by self-play."""
    # From its name, a worker can make a game that cannot be pickled.
    loaded = game if ray and not compiled else open_game(game, compiled)
    from quickwood.training.settings import changes_from, parse_overrides

    changes = changes_from(config) | parse_overrides(overrides or [])
    if games is not None:
        changes["games"] = games
    qw.train(
        loaded,
        run,
        network=network,
        minutes=minutes,
        config=changes,
        device=device,
        seed=seed,
        ray=False if ray is None else ray,
        workers=workers,
        worker_cores=worker_cores,
    )
