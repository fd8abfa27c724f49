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
_Compile = Annotated[
    bool, typer.Option("--compile", help="Run a Python game at native speed. It needs Numba.")
]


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
    compiled: _Compile = False,
) -> None:
    """Learn a game by self-play."""
    loaded = _load(game, compiled)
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
    compiled: _Compile = False,
) -> None:
    """Play a match, and print the first player's result."""
    loaded = _load(game, compiled)
    seated = [contestant(loaded, text, simulations, seed, network, device) for text in players]
    print(" vs ".join(players), qw.match(loaded, seated, games=games, seed=seed), sep="\n")


@app.command()
def check(
    game: _Game,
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


def _load(spec: str, compiled: bool) -> Any:
    game = qw.load_game(spec)
    return qw.compile(game) if compiled else game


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
