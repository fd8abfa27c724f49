"""The evaluator that runs a `torch.nn.Module`."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

import torch
from torch import nn

from quickwood.nn.fingerprint import Fingerprint
from quickwood.nn.forms import Observations, Outputs
from quickwood.nn.hardware import PRECISIONS, choose_device, keep_activations_mapped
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
        self._device = choose_device(device, module)
        self._precision = PRECISIONS.get(precision)
        self._lock = threading.Lock()
        self._renew(version=0)
        keep_activations_mapped()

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

    def __call__(self, batch: ObservationBatch) -> Outputs:
        """Return float32 logits (or None) and values, from the module's present weights."""
        return self._current()(batch.observations, len(batch))

    def for_search(self) -> "SearchEvaluator":
        """Return an evaluator for one search, which does not compare weights at every call."""
        return SearchEvaluator(self._current)

    def _current(self) -> Snapshot:
        with self._lock:
            if not self._fingerprint.matches():
                self._renew(self._snapshot.version + 1)
            return self._snapshot

    def _renew(self, version: int) -> None:
        # Recorded before the copy is made, so that a change during it is found the next time.
        fingerprint = Fingerprint(self._module)
        self._snapshot = Snapshot(self._module, version, self._device, self._precision)
        self._fingerprint = fingerprint


class SearchEvaluator:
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

    def __call__(self, batch: ObservationBatch) -> Outputs:
        return self._snapshot(batch.observations, len(batch))

    def _look(self) -> None:
        start = time.perf_counter()
        self._snapshot = self._current()
        self._next_look = start + (time.perf_counter() - start) / _WATCH_SHARE
