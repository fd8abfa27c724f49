"""Monte Carlo tree search with a C++ core and a batched PyTorch evaluator."""

from importlib import import_module
from typing import TYPE_CHECKING

from quickwood.algorithms import PUCT, UCT, Gumbel
from quickwood.analysis import Analysis
from quickwood.episodes import Episode
from quickwood.errors import CompileError, EvaluatorError, GameError, RunError
from quickwood.evaluator import Batch
from quickwood.game import CHANCE, Game
from quickwood.games import load_game
from quickwood.match_result import MatchResult
from quickwood.matches import match
from quickwood.player import Player
from quickwood.searching import search
from quickwood.self_playing import self_play
from quickwood.tree import Node

if TYPE_CHECKING:
    from quickwood.checking import CheckReport, check
    from quickwood.compiling import compile
    from quickwood.exporting import export
    from quickwood.games import get_include
    from quickwood.models import ModelResult, search_model
    from quickwood.nn import TorchEvaluator
    from quickwood.reporting import report
    from quickwood.training import Settings, load_player, train

__version__ = "0.1.0"
__all__ = [
    "CHANCE",
    "PUCT",
    "UCT",
    "Analysis",
    "Batch",
    "CheckReport",
    "CompileError",
    "Episode",
    "EvaluatorError",
    "Game",
    "GameError",
    "Gumbel",
    "MatchResult",
    "ModelResult",
    "Node",
    "Player",
    "RunError",
    "Settings",
    "TorchEvaluator",
    "check",
    "compile",
    "export",
    "get_include",
    "load_game",
    "load_player",
    "match",
    "report",
    "search",
    "search_model",
    "self_play",
    "train",
]

# Loaded on first use, since most of them import torch or Numba.
_LAZY = {
    "CheckReport": "quickwood.checking",
    "ModelResult": "quickwood.models",
    "Settings": "quickwood.training",
    "TorchEvaluator": "quickwood.nn",
    "check": "quickwood.checking",
    "compile": "quickwood.compiling",
    "export": "quickwood.exporting",
    "get_include": "quickwood.games",
    "load_player": "quickwood.training",
    "search_model": "quickwood.models",
    "report": "quickwood.reporting",
    "train": "quickwood.training",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'quickwood' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)
