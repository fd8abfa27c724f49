"""The evaluator that runs a `torch.nn.Module`."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, overload

import torch
from torch import nn

from quickwood._core import Batch
from quickwood.nn.card import card_of
from quickwood.nn.fingerprint import Fingerprint
from quickwood.nn.forms import Observations, Outputs
from quickwood.nn.hardware import PRECISIONS, choose_device, keep_activations_mapped, survive_forks
from quickwood.nn.pipeline import Pending, Pipeline
from quickwood.nn.snapshot import Snapshot

# The share of a search's time that may go into looking for new weights and taking them up.
_WATCH_SHARE = 0.015


class ObservationBatch(Protocol):
    """The part of a search's batch that a network reads."""

    def __len__(self) -> int: ...

    @property
    def observations(self) -> Observations: ...


class TorchEvaluator:
    """Evaluates batches with a module that maps observations to `(logits, values)`.

    It runs a private copy in eval mode, and renews the copy whenever the module changes. The
    module itself is only read. Concurrent searches may share one evaluator.

    Args:
        module: gets `int32` and `int64` observations as they are, and all others as floats.
        device: any torch device, or `"auto"` for a CUDA card where there is one.
        precision: `"float32"`, `"bfloat16"`, `"float16"`, or `"auto"` for a 16-bit type where
            the hardware gains from it and the outputs agree with full precision.
    """

    def __init__(
        self, module: nn.Module, device: str | torch.device = "auto", precision: str = "auto"
    ) -> None:
        if not isinstance(module, nn.Module):
            raise TypeError(f"module must be a torch.nn.Module, got {module!r}")
        if precision not in (choices := ("auto", *PRECISIONS)):
            raise ValueError(f"precision must be one of {choices}, got {precision!r}")
        self._module = module
        self._wanted_device = device
        self._precision = PRECISIONS.get(precision)
        self._set_up(version=0)

    def __getstate__(self) -> tuple[dict[str, Any], int]:
        """A copy chooses its device and makes its forms anew."""
        made = {"_device", "_pipeline", "_lock", "_snapshot", "_fingerprint"}
        return {name: vars(self)[name] for name in vars(self).keys() - made}, self.version

    def __setstate__(self, state: tuple[dict[str, Any], int]) -> None:
        vars(self).update(state[0])
        self._set_up(version=state[1])

    def _set_up(self, version: int) -> None:
        self._device = choose_device(self._wanted_device, self._module)
        card = card_of(self._device)
        self._pipeline = None if card is None else Pipeline(card)
        self._lock = threading.Lock()
        self._renew(version)
        keep_activations_mapped()
        survive_forks()

    @property
    def module(self) -> nn.Module:
        """The module that was passed in."""
        return self._module

    @property
    def device(self) -> torch.device:
        """Where the copy runs."""
        return self._device

    @property
    def precision(self) -> str:
        """The type now in use. Under `"auto"` it widens if a check finds the outputs off."""
        return str(self._snapshot.precision).removeprefix("torch.")

    @property
    def version(self) -> int:
        """A number that grows whenever the module is found changed. Each read compares it."""
        return self._current().version

    @property
    def batches_in_flight(self) -> int:
        """2 on a card, so that a search walks its trees while the card works."""
        return 1 if self._pipeline is None else 2

    def __call__(self, batch: ObservationBatch) -> Outputs:
        """Return float32 logits (or None) and values, from the module's present weights."""
        return _evaluate(self._pipeline, self._current(), batch)

    def __repr__(self) -> str:
        name = type(self._module).__name__
        return f"TorchEvaluator({name}, device='{self._device}', precision={self.precision!r})"

    @overload
    def for_search(self) -> "SearchEvaluator": ...
    @overload
    def for_search(self, *, futures: bool) -> "SearchEvaluator | CardEvaluator": ...
    def for_search(self, *, futures: bool = False) -> "SearchEvaluator | CardEvaluator":
        """Return an evaluator for one search, which does not compare weights at every call.

        With `futures`, it may answer with a future of the outputs.
        """
        if futures and self._pipeline is not None:
            return CardEvaluator(self._current, self._pipeline)
        return SearchEvaluator(self._current, self._pipeline)

    def _current(self) -> Snapshot:
        with self._lock:
            if not self._fingerprint.matches():
                self._renew(self._snapshot.version + 1)
            return self._snapshot

    def _renew(self, version: int) -> None:
        # Recorded before the copy is made, so that a change during it is found the next time.
        fingerprint = Fingerprint(self._module)
        for_card = partial(self._pipeline.forms, fingerprint.frame) if self._pipeline else None
        self._snapshot = Snapshot(self._module, version, self._device, self._precision, for_card)
        self._fingerprint = fingerprint


class _Following:
    """Evaluates with the weights of the version that it last reported. For one thread."""

    def __init__(self, current: Callable[[], Snapshot]) -> None:
        self._current = current
        self._look()

    @property
    def version(self) -> int:
        """The version in use, after a look for new weights if one is due."""
        if time.perf_counter() >= self._next_look:
            self._look()
        return self._snapshot.version

    def _look(self) -> None:
        start = time.perf_counter()
        self._snapshot = self._current()
        self._next_look = start + (time.perf_counter() - start) / _WATCH_SHARE


class SearchEvaluator(_Following):
    def __init__(self, current: Callable[[], Snapshot], pipeline: Pipeline | None) -> None:
        super().__init__(current)
        self._pipeline = pipeline

    def __call__(self, batch: ObservationBatch) -> Outputs:
        return _evaluate(self._pipeline, self._snapshot, batch)


class CardEvaluator(_Following):
    def __init__(self, current: Callable[[], Snapshot], pipeline: Pipeline) -> None:
        super().__init__(current)
        self._pipeline = pipeline
        self.allocate_observations = pipeline.allocate

    def __call__(self, batch: Batch) -> Outputs | Pending:
        return self._pipeline.submit(self._snapshot, batch)


def _evaluate(pipeline: Pipeline | None, snapshot: Snapshot, batch: ObservationBatch) -> Outputs:
    if pipeline is None:
        return snapshot(batch.observations, len(batch))
    return pipeline.evaluate(snapshot, batch.observations, len(batch))
