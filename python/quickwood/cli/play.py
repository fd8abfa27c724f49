"""`quickwood play`."""

from typing import Annotated

import typer

from quickwood.cli.parameters import (
    Compile,
    Device,
    Moves,
    OwnGame,
    OwnNetwork,
    Seed,
    Simulations,
    Subject,
)
from quickwood.cli.subjects import budget, open_player
from quickwood.game import name_of


def play(
    subject: Subject,
    seats: Annotated[
        list[str] | None,
        typer.Option(
            "--seat", metavar="SEATS", help='Yours: 0 by default, "0,2", "all" or "none".'
        ),
    ] = None,
    moves: Moves = "",
    seconds: Annotated[float | None, typer.Option(help="For each search; 1 by default.")] = None,
    simulations: Simulations = None,
    seed: Seed = None,
    game: OwnGame = None,
    network: OwnNetwork = None,
    device: Device = "auto",
    compiled: Compile = False,
) -> None:
    """Play against the computer, or watch it play."""
    from quickwood import showing
    from quickwood.showing.notation import one_line

    options = budget(simulations, seconds, seed, usual=1.0)
    player = open_player(subject, game, network, device, compiled, **options)
    people = _seats(",".join(seats or ["0"]), player.game.num_players)
    history = showing.read_moves(player.game, moves, seed=seed)
    brain = "random rollouts" if player.evaluator is None else f"the network of {subject}"
    print(one_line(f"{name_of(player.game)}: the computer searches with {brain}."))
    showing.play(player, people, history)


def _seats(text: str, num_players: int) -> list[int]:
    words = text.lower().replace(",", " ").split()
    if words in (["all"], ["none"]):
        return list(range(num_players)) if words == ["all"] else []
    if not words or not all(word.isdecimal() and int(word) < num_players for word in words):
        seats = f"seats from 0 to {num_players - 1}" if num_players > 1 else "0"
        raise ValueError(f'--seat takes {seats}, "all" or "none" in this game, got {text!r}')
    return list(map(int, words))
