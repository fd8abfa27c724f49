"""LightZero's C++ tree for MuZero, on the learned model in torch.

Its package imports a whole training framework, so the tree's extension is loaded alone, and driven
as `MuZeroMCTSCtree.search` does, but with one gather for the embeddings in place of a loop.
"""

import importlib.util
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch

from bench.models import DISCOUNT, TorchMlp
from bench.timing import Work

BYTES_AN_EDGE = 190  # roughly: every action gets a whole node


def _load_tree() -> ModuleType:
    package = importlib.util.find_spec("lzero")
    if package is None:
        pytest.skip("needs pip install --no-deps LightZero==0.2.0")
    folder = Path(package.origin).parent / "mcts/ctree/ctree_muzero"
    spec = PathFinder.find_spec("mz_tree", [str(folder)])
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Searcher:
    def __init__(self, model: TorchMlp, simulations: int) -> None:
        self._tree, self._model, self._simulations = _load_tree(), model, simulations

    @torch.no_grad()
    def run(self) -> Work:
        tree, model = self._tree, self._model
        logits = model.predict(model.roots)[2]
        count, width = logits.shape
        alone = [-1] * count  # its mark for a game of one player
        roots = tree.Roots(count, [list(range(width))] * count)
        noise = np.random.default_rng(0).dirichlet([0.3] * width, count).tolist()
        roots.prepare(0.25, noise, [0.0] * count, logits.tolist(), alone)
        bounds = tree.MinMaxStatsList(count)
        bounds.set_delta(0.01)
        pool = np.empty((self._simulations + 1, *model.roots.shape), np.float32)
        pool[0] = model.roots.numpy()
        for index in range(1, self._simulations + 1):
            paths = tree.ResultsWrapper(num=count)
            rounds, trees, actions, players = tree.batch_traverse(
                roots, 19652, 1.25, DISCOUNT, bounds, paths, alone
            )
            rewards, _, logits, values, hidden = model.step(
                torch.from_numpy(pool[rounds, trees]), torch.from_numpy(np.array(actions))
            )
            pool[index] = hidden.numpy()
            outputs = rewards.ravel().tolist(), values.ravel().tolist(), logits.tolist()
            tree.batch_backpropagate(index, DISCOUNT, *outputs, bounds, paths, players)
        return Work(sum(map(sum, roots.get_distributions())))
