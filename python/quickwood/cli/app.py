"""Lists the commands, and turns a user's mistake into one line."""

import logging
import sys
import traceback

import typer

import quickwood as qw
from quickwood.cli import check, export, match, report, train

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (train.train, match.match, check.check, report.report, export.export):
    app.command()(command)


@app.callback()
def _root() -> None:
    """Monte Carlo tree search that learns your game."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
    sys.path.append("")  # a module in the working folder can be named, as with `python -m`
    try:
        app(prog_name="quickwood")
    except (ValueError, OSError, ImportError) as error:
        if not isinstance(error, qw.RunError | qw.GameError | qw.EvaluatorError) and not _is_ours(
            error
        ):
            raise
        sys.exit(f"error: {error}")


def _is_ours(error: BaseException) -> bool:
    """Whether it came from quickwood, with none of the user's code on the way."""
    modules = [
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    known = {"quickwood", "typer", "click", *sys.stdlib_module_names}
    return all(module.partition(".")[0] in known for module in modules)
