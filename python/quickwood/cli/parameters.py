"""The parameters that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

import quickwood as qw

Game = Annotated[str, typer.Argument(help='"connect-four", or your own as "my_game.py:MyGame".')]
Run = Annotated[Path, typer.Argument(help="The run's folder.")]
OwnGame = Annotated[
    str | None,
    typer.Option("--game", help='The run\'s game, if it is your own, as "my_game.py:MyGame".'),
]
OwnNetwork = Annotated[
    str | None,
    typer.Option("--network", help='The run\'s network, if it is your own, as "my_net.py:Net".'),
]
Seed = Annotated[int | None, typer.Option(help="Seeds the random numbers.")]
Device = Annotated[str, typer.Option(help='"auto", "cpu", "cuda" or any torch device.')]
Compile = Annotated[
    bool, typer.Option("--compile", help="Run a Python game at native speed. It needs Numba.")
]


def open_game(spec: str, compiled: bool) -> Any:
    game = qw.load_game(spec)
    return qw.compile(game) if compiled else game
