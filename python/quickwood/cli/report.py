"""`quickwood report`."""

from typing import Annotated

import typer

import quickwood as qw
from quickwood.cli.parameters import Run


def report(
    run: Run,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Where to write it; RUN/report.html by default."),
    ] = None,
) -> None:
    """Write a page on how a run went, and say what looks wrong."""
    print(qw.report(run, out))
