"""Monte Carlo tree search with a C++ core and a batched PyTorch evaluator."""

from importlib import import_module
from typing import TYPE_CHECKING

from quickwood.algorithms import PUCT, UCT, Gumbel
from quickwood.analysis import Analysis
from quickwood.errors import EvaluatorError, GameError
from quickwood.evaluator import Batch
from quickwood.game import CHANCE, Game
from quickwood.games import load_game
from quickwood.player import Player
from quickwood.searching import search

if TYPE_CHECKING:
    from quickwood.nn import TorchEvaluator

__version__ = "0.1.0"
__all__ = [
    "CHANCE",
    "PUCT",
    "UCT",
    "Analysis",
    "Batch",
    "EvaluatorError",
    "Game",
    "GameError",
    "Gumbel",
    "Player",
    "TorchEvaluator",
    "load_game",
    "search",
]

# These import torch, so they are loaded on first use.
_LAZY = {"TorchEvaluator": "quickwood.nn"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'quickwood' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)
