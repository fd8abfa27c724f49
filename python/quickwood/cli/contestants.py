"""Makes the players that a command line names."""

import os
from random import Random
from typing import Any

import quickwood as qw
from quickwood.matches import Contestant
from quickwood.playouts import random_action

_WITHOUT_RUN = ("random", "rollouts")


def _split(text: str, simulations: int = 0) -> tuple[str, int]:
    name, _, budget = text.rpartition(":")
    return (name, int(budget)) if name and budget.isdecimal() else (text, simulations)


def folder_of(text: str) -> str | None:
    """The run that a player's text names, if it names one."""
    name = _split(text)[0]
    return name if name not in _WITHOUT_RUN and os.path.isdir(os.path.expanduser(name)) else None


def is_contestant(text: str) -> bool:
    return _split(text)[0] in _WITHOUT_RUN or folder_of(text) is not None


def contestant(
    game: Any, text: str, simulations: int, seed: int | None, network: str | None, device: str
) -> Contestant:
    name, simulations = _split(text, simulations)
    if name == "random":
        random = Random(seed)
        return lambda state: random_action(game, state, random)
    if name == "rollouts":
        return qw.Player(game, simulations=simulations)
    if folder_of(text) is None:
        raise ValueError(f'{name!r} is neither a run\'s folder nor "rollouts" nor "random"')
    from quickwood.training.loading import has_own_network

    own = network if has_own_network(name) else None  # so that it can meet a stock network
    return qw.load_player(name, game=game, network=own, device=device, simulations=simulations)
