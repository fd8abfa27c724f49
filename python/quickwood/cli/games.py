"""`quickwood games`."""

from itertools import islice
from random import Random

import quickwood as qw
from quickwood import _core
from quickwood.playouts import roll

_OTHERS = {
    "go(size=9)": "a built-in game with parameters",
    "my_game.py:MyGame": "your own class, from a file",
    "my_package.games:MyGame": "your own class, from a module",
    "libhex.so:hex": "your own game in C++",
    "openspiel:hex(board_size=5)": 'needs pip install "quickwood[openspiel]"',
    "gymnasium:CartPole-v1": 'needs pip install "quickwood[gym]"',
}


def games() -> None:
    """List the built-in games, and the ways to name others."""
    print(f"{'game':<18}players  actions  moves such as")
    for name in _core.built_in_games():
        game = qw.load_game(name)
        state = roll(game, game.initial_state(), Random(0))
        moves = " ".join(game.action_name(state, a) for a in islice(game.legal_actions(state), 3))
        print(f"{name:<18}{game.num_players:>7}  {game.num_actions:>7}  {moves}")
    print("\nEvery command also takes names like these, in quotes if they have brackets:")
    for spec, meaning in _OTHERS.items():
        print(f"  {spec:<29}{meaning}")
