"""Parses the commands, and turns a user's mistake into one line."""

import logging
import sys
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer

import quickwood as qw
from quickwood.cli.contestants import contestant

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_Game = Annotated[str, typer.Argument(help='"connect-four", or your own as "my_game.py:MyGame".')]
_Seed = Annotated[int | None, typer.Option(help="Seeds the random numbers.")]
_Device = Annotated[str, typer.Option(help='"auto", "cpu", "cuda" or any torch device.')]


@app.callback()
def _root() -> None:
    """Monte Carlo tree search that learns your game."""


@app.command()
def train(
    game: _Game,
    run: Annotated[Path, typer.Option(help="The run's folder. A run that it holds is resumed.")],
    minutes: Annotated[float | None, typer.Option(help="The run's total; 10 by default.")] = None,
    games: Annotated[int | None, typer.Option(help="The run's total of self-play games.")] = None,
    seed: _Seed = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, over the file's. Repeatable."),
    ] = None,
    network: Annotated[
        str | None, typer.Option(help='"mlp(width=256)", "resnet(channels=64)" or "my_net.py:Net".')
    ] = None,
    device: _Device = "auto",
) -> None:
    """Learn a game by self-play."""
    loaded = qw.load_game(game)
    from quickwood.training.settings import changes_from, parse_overrides

    changes = changes_from(config) | parse_overrides(overrides or [])
    if games is not None:
        changes["games"] = games
    qw.train(
        loaded, run, network=network, minutes=minutes, config=changes, device=device, seed=seed
    )


@app.command()
def match(
    game: _Game,
    players: Annotated[
        list[str],
        typer.Argument(
            help='One for each seat: a run\'s folder, "rollouts" or "random". '
            'Add ":N" for N simulations.'
        ),
    ],
    games: Annotated[int, typer.Option(help="Games to play.")] = 100,
    simulations: Annotated[int, typer.Option(help="For each move; 0 is the network alone.")] = 800,
    seed: _Seed = None,
    network: Annotated[
        str | None, typer.Option(help='The runs\' own network, as "my_net.py:Net".')
    ] = None,
    device: _Device = "auto",
) -> None:
    """Play a match, and print the first player's result."""
    loaded: Any = qw.load_game(game)
    seated = [contestant(loaded, text, simulations, seed, network, device) for text in players]
    print(" vs ".join(players), qw.match(loaded, seated, games=games, seed=seed), sep="\n")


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
