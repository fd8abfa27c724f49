"""`quickwood check`."""

import sys
from typing import Annotated

import typer

import quickwood as qw
from quickwood.cli.parameters import Game


def check(
    game: Game,
    seconds: Annotated[float, typer.Option(help="For the rules. More finds rarer faults.")] = 4.0,
    patience: Annotated[float, typer.Option(help="The seconds that one call may take.")] = 5.0,
    seed: Annotated[int, typer.Option(help="Chooses the games that are played.")] = 0,
    compiled: Annotated[
        bool, typer.Option("--compile", help="Fail unless the game compiles, and try it compiled.")
    ] = False,
) -> None:
    """Look for mistakes in a game, and measure it. Exits with 1 if it has a problem."""
    if sys.stderr.isatty():
        print("Checking; this takes up to 20 seconds on most games.\n", file=sys.stderr)
    report = qw.check(
        game,
        seconds=seconds,
        patience=patience,
        seed=seed,
        compiling="require" if compiled else "try",
    )
    print(report)
    raise typer.Exit(0 if report.ok else 1)
