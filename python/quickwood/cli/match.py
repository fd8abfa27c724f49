"""`quickwood match`."""

from typing import Annotated

import typer

import quickwood as qw
from quickwood.cli.contestants import contestant
from quickwood.cli.parameters import Compile, Device, Game, OwnNetwork, Seed, open_game


def match(
    game: Game,
    players: Annotated[
        list[str],
        typer.Argument(
            help='One for each seat: a run\'s folder, "rollouts" or "random". '
            'Add ":N" for N simulations.'
        ),
    ],
    games: Annotated[int, typer.Option(help="Games to play.")] = 100,
    simulations: Annotated[int, typer.Option(help="For each move; 0 is the network alone.")] = 800,
    seed: Seed = None,
    network: OwnNetwork = None,
    device: Device = "auto",
    compiled: Compile = False,
) -> None:
    """Play a match, and print the first player's result."""
    loaded = open_game(game, compiled)
    seated = [contestant(loaded, text, simulations, seed, network, device) for text in players]
    print(" vs ".join(players), qw.match(loaded, seated, games=games, seed=seed), sep="\n")
