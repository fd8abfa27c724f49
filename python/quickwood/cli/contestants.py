"""Makes the players that a command line names."""

from pathlib import Path
from random import Random
from typing import Any

import quickwood as qw
from quickwood.matches import Contestant
from quickwood.playouts import random_action


def contestant(
    game: Any, text: str, simulations: int, seed: int | None, network: str | None, device: str
) -> Contestant:
    name, _, budget = text.rpartition(":")
    if name and budget.isdecimal():
        simulations = int(budget)
    else:
        name = text
    if name == "random":
        random = Random(seed)
        return lambda state: random_action(game, state, random)
    if name == "rollouts":
        return qw.Player(game, simulations=simulations)
    if not Path(name).expanduser().is_dir():
        raise ValueError(f'{name!r} is neither a run\'s folder nor "rollouts" nor "random"')
    return qw.load_player(name, game=game, network=network, device=device, simulations=simulations)
