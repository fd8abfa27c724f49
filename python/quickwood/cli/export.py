"""`quickwood export`."""

from typing import Annotated

import typer

import quickwood as qw
from quickwood.cli.parameters import OwnGame, OwnNetwork, Run


def export(
    run: Run,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Where to write it; RUN/network.onnx by default."),
    ] = None,
    game: OwnGame = None,
    network: OwnNetwork = None,
) -> None:
    """Write a run's network as an ONNX file, and check it."""
    print(qw.export(run, out, game=game, network=network))
