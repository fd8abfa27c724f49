"""The evaluator of self-play in training."""

import time
from collections import Counter
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from quickwood.evaluator import Batch
from quickwood.nn import TorchEvaluator
from quickwood.nn.copying import private_copy
from quickwood.nn.forms import Outputs
from quickwood.nn.pipeline import Pending

Weights = dict[str, Tensor]  # a state dict that nothing will change


class Newest:
    """An evaluator that takes up `weights` whenever that is replaced. For one thread."""

    def __init__(
        self, network: nn.Module, device: torch.device, returns_range: tuple[float, float]
    ) -> None:
        self.weights: Weights | None = None
        self.seconds = 0.0
        self.counts: Counter[str] = Counter()  # of calls and evaluations, until they are taken
        self._evaluator = TorchEvaluator(private_copy(network, device), device)
        self._evaluate = self._evaluator.for_search(futures=True)
        self.batches_in_flight = self._evaluator.batches_in_flight
        self.allocate_observations = getattr(self._evaluate, "allocate_observations", None)
        self._reach = max(returns_range[1], 0) - min(returns_range[0], 0)
        self._bounds = (
            min(returns_range[0], 0) - self._reach / 2,
            max(returns_range[1], 0) + self._reach / 2,
        )
        self._in_use: Weights | None = None
        self._version = 0

    @property
    def version(self) -> int:
        if (weights := self.weights) is not None and weights is not self._in_use:
            self._evaluator.module.load_state_dict(weights)
            self._evaluate = self._evaluator.for_search(futures=True)
            self._in_use = weights
            self._version += 1
        return self._version

    def __call__(self, batch: Batch) -> Outputs | SimpleNamespace:
        self.counts["calls"] += 1
        self.counts["evaluations"] += len(batch)
        start = time.perf_counter()
        answer = self._evaluate(batch)
        self.seconds += time.perf_counter() - start
        if isinstance(answer, Pending):
            return SimpleNamespace(result=partial(self._await, answer))
        return self._clipped(*answer)

    def _await(self, answer: Pending) -> Outputs:
        start = time.perf_counter()
        outputs = answer.result()
        self.seconds += time.perf_counter() - start
        return self._clipped(*outputs)

    def _clipped(self, logits: Any, values: Any) -> Outputs:
        """A network that has yet to learn the game's scale is not at fault."""
        return logits, np.clip(values, *self._bounds)
