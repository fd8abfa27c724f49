"""One small learned model, for every side to search."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

import quickwood as qw
from bench.timing import Work

WIDTH = 64
DISCOUNT = 0.997


@dataclass(frozen=True)
class Mlp:
    """`hidden = tanh(hidden @ dynamics + shifts[action])`, and `hidden @ heads` is the reward, the
    value and the logits."""

    dynamics: np.ndarray
    shifts: np.ndarray
    heads: np.ndarray
    roots: np.ndarray

    @staticmethod
    def random(trees: int, actions: int, seed: int = 0) -> "Mlp":
        rng = np.random.default_rng(seed)

        def normal(*shape: int) -> np.ndarray:
            return rng.standard_normal(shape, np.float32)

        dynamics, heads = normal(WIDTH, WIDTH) / WIDTH**0.5, normal(WIDTH, 2 + actions) / WIDTH**0.5
        return Mlp(dynamics, normal(actions, WIDTH), heads, np.tanh(normal(trees, WIDTH)))


class TorchMlp:
    """In eager torch."""

    def __init__(self, mlp: Mlp, discount: float = DISCOUNT) -> None:
        self._dynamics, self._shifts, self._heads, self.roots = map(
            torch.from_numpy, vars(mlp).values()
        )
        self._discounts = torch.full([len(mlp.roots)], discount)
        self._sizes = [1, 1, len(mlp.shifts)]

    def predict(self, hidden: Tensor) -> list[Tensor]:
        """The rewards [B, 1], the values [B, 1] and the logits."""
        return hidden.mm(self._heads).split_with_sizes(self._sizes, 1)

    def step(self, hidden: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        hidden = self._shifts.index_select(0, actions).addmm_(hidden, self._dynamics).tanh_()
        rewards, values, logits = self.predict(hidden)
        return rewards, self._discounts, logits, values, hidden

    def search(self, **options) -> qw.ModelResult:
        _, values, logits = self.predict(self.roots)
        return qw.search_model(logits, values, self.roots, self.step, **options)

    def run(self, **options) -> Work:
        return Work(int(self.search(**options).visits.sum()))

    def run_alone(self, simulations: int) -> Work:
        """The calls of a search, with no tree: what no search in eager torch can beat."""
        hidden, actions = self.roots, torch.zeros(len(self.roots), dtype=torch.int64)
        with torch.no_grad():
            for _ in range(simulations):
                self.step(hidden, actions)
        return Work(simulations * len(hidden))
