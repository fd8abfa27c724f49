"""Tells a run's folder from a game's name, and opens either."""

import logging
import os
from pathlib import Path
from typing import Any, Unpack

import quickwood as qw
from quickwood.cli.parameters import open_game
from quickwood.games import is_built_in
from quickwood.options import Options

_log = logging.getLogger("quickwood")


def is_run(text: str) -> bool:
    """A built-in game's name always means the game, whatever folders there are."""
    return bool(text) and not is_built_in(text) and os.path.isdir(os.path.expanduser(text))


def open_player(
    subject: str,
    game: str | None,
    network: str | None,
    device: str,
    compiled: bool,
    **options: Unpack[Options],
) -> qw.Player:
    """The player of a run, or one with rollouts for a game."""
    if is_run(subject):
        loaded = None if game is None else open_game(game, compiled)
        return qw.load_player(subject, game=loaded, network=network, device=device, **options)
    loaded = open_named(subject, compiled)
    if game is not None or network is not None:
        option = "--network" if game is None else "--game"
        raise ValueError(f"{option} goes with a run's folder, and {subject!r} is a game")
    if os.path.isfile(os.path.join(subject, "run.json")):
        _log.warning("%s is the game, with rollouts; for the run, write ./%s", subject, subject)
    return qw.Player(loaded, **options)


def open_named(text: str, compiled: bool) -> Any:
    """The game of a name that might have been meant as a run's folder."""
    if os.sep in text and ":" not in text and not text.endswith((".py", ".so", ".dylib")):
        what = "it is a file" if Path(text).expanduser().exists() else "there is no such folder"
        raise qw.RunError(f"{text} holds no run: {what}")
    return open_game(text, compiled)


def budget(
    simulations: int | None, seconds: float | None, seed: int | None, usual: float
) -> Options:
    """`usual` seconds suit a game of any speed, but a search repeats only if it is counted."""
    if simulations is None and seconds is None and seed is None:
        seconds = usual
    return {"simulations": simulations, "seconds": seconds, "seed": seed}
