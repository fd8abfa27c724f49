"""Lists the commands, and runs one."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

import quickwood as qw
from quickwood.cli import (
    analyze,
    check,
    doctor,
    export,
    games,
    match,
    mistakes,
    play,
    report,
    train,
)

app = typer.Typer(
    add_completion=False,
    add_help_option=False,  # typer's own loads pydantic, which doubles the time of `COMMAND --help`
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    train.train,
    play.play,
    analyze.analyze,
    match.match,
    check.check,
    report.report,
    export.export,
    games.games,
    doctor.doctor,
):
    app.command(cls=train.Command if command is train.train else None)(command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    show_help: Annotated[bool, typer.Option("--help", "-h", help="Show this message.")] = False,
) -> None:
    """Monte Carlo tree search that learns your game."""
    if version or show_help or context.invoked_subcommand is None:
        print(f"quickwood {qw.__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("quickwood").setLevel("INFO" if sys.stderr.isatty() else "WARNING")
    sys.path.append("")  # a module in the working folder can be named, as with `python -m`
    for stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)  # the locale may lack a game's characters
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """The exit code of a command line."""
    try:
        code = app(arguments, prog_name="quickwood", standalone_mode=False) or 0
    except Exception as error:
        code = mistakes.report(error)
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        return code or (1 if isinstance(error, BrokenPipeError) else mistakes.report(error))
    return code
