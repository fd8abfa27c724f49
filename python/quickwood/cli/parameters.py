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
Subject = Annotated[
    str,
    typer.Argument(metavar="GAME|RUN", help="A game, searched with rollouts, or a run's folder."),
]
Moves = Annotated[
    str, typer.Option(help='The moves so far, by name: "d3 c5", or "4453".', show_default=False)
]
Simulations = Annotated[
    int | None, typer.Option(help="For each search; 0 is the network alone. 800 with --seed.")
]
Seed = Annotated[int | None, typer.Option(help="Seeds the random numbers.")]
Device = Annotated[str, typer.Option(help='"auto", "cpu", "cuda" or any torch device.')]
Compile = Annotated[
    bool, typer.Option("--compile", help="Run a Python game at native speed. It needs Numba.")
]


def open_game(spec: str, compiled: bool) -> Any:
    game = qw.load_game(spec)
    return qw.compile(game) if compiled else game
