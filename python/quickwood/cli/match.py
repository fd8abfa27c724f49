"""`quickwood match`."""

from typing import Annotated, Any

import typer

import quickwood as qw
from quickwood.cli.contestants import contestant, folder_of, is_contestant
from quickwood.cli.parameters import Compile, Device, OwnGame, OwnNetwork, Seed, open_game
from quickwood.cli.subjects import open_named
from quickwood.games import is_built_in


def match(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[GAME] PLAYER...",
            help='A player for each seat: a run\'s folder, "rollouts" or "random". '
            'Add ":N" for N simulations. The game may be left to a run.',
        ),
    ],
    games: Annotated[int, typer.Option(help="Games to play.")] = 100,
    simulations: Annotated[int, typer.Option(help="For each move; 0 is the network alone.")] = 800,
    seed: Seed = None,
    game: OwnGame = None,
    network: OwnNetwork = None,
    device: Device = "auto",
    compiled: Compile = False,
) -> None:
    """Play a match, and print the first player's result."""
    loaded, players = _game_and_players(names, game, compiled)
    if len(players) != loaded.num_players:
        raise ValueError(
            f"this game takes {loaded.num_players} player{'s' * (loaded.num_players > 1)}, "
            f"one for each seat; got {', '.join(players) or 'none'}"
        )
    seated = [contestant(loaded, text, simulations, seed, network, device) for text in players]
    print(" vs ".join(players), qw.match(loaded, seated, games=games, seed=seed), sep="\n")


def _game_and_players(names: list[str], game: str | None, compiled: bool) -> tuple[Any, list[str]]:
    if game is not None:
        return open_game(game, compiled), names[1:] if names[0] == game else names
    if is_built_in(names[0]) or not is_contestant(names[0]):
        return open_named(names[0], compiled), names[1:]
    if (folder := next(filter(None, map(folder_of, names)), None)) is None:
        raise ValueError("name the game first, as in: quickwood match connect-four rollouts random")
    from quickwood.training.loading import run_game

    return run_game(folder), names
