"""One version of a module's weights, run in the fastest form that has proved faithful."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain

import numpy as np
import torch
from torch import nn
from torch.nn.parameter import is_lazy

from quickwood.nn.agreement import Agreement
from quickwood.nn.copying import private_copy
from quickwood.nn.forms import (
    CardForm,
    Form,
    Observations,
    Outputs,
    faster_forms,
    is_broken,
    plain_form,
    select,
)
from quickwood.nn.hardware import choose_reduced_dtype

# The mean error allowed (see Agreement) with and without a 16-bit type on either side.
_REDUCED_TOLERANCE = 0.015
_FULL_TOLERANCE = 0.001
# A check runs the plain module on at most this many positions of a batch.
_SAMPLE = 16
# Every batch is checked until a form has evaluated this many positions. From then on, a check
# falls due each time that their number has doubled, so the share of checks tends to zero.
_PROBATION = 256
_PROBATION_AFTER_CHANGE = 64


class Snapshot:
    """A private copy of a module. Its weights never change, and threads may share it."""

    _form: Form  # the one in use; the rest describe its record so far
    _agreement: Agreement
    _evaluated: int
    _next_check: int

    def __init__(
        self,
        module: nn.Module,
        version: int,
        device: torch.device,
        precision: torch.dtype | None,
        for_card: Callable[[Iterator[Form], Form], Iterator[Form]] | None,
    ) -> None:
        """`for_card` turns the faster forms and the plain one into those to try on a card."""
        self.version = version
        self._device = device
        self._probation = _PROBATION_AFTER_CHANGE if version else _PROBATION
        self._lock = threading.Lock()
        module = private_copy(module, device)
        self._lazy = any(map(is_lazy, chain(module.parameters(), module.buffers())))
        self._plain = plain_form(module, device, precision)
        if self._lazy:
            precisions = []
        elif precision is not None:
            precisions = [precision]
        else:
            reduced = choose_reduced_dtype(device, module)
            precisions = [torch.float32] if reduced is None else [reduced, torch.float32]
        self._forms = faster_forms(module, device, precisions)
        if for_card is not None:
            self._plain = CardForm(**vars(self._plain))
            self._forms = self._forms if self._lazy else for_card(self._forms, self._plain)
        self._take_next_form()

    @property
    def precision(self) -> torch.dtype:
        return self._form.precision

    @contextmanager
    def inferring(self) -> Iterator[None]:
        kind = self._device.type
        ambient = torch.is_autocast_enabled(kind)  # the caller may be inside a training step
        with (
            torch.inference_mode(),
            torch.autocast(kind, enabled=False) if ambient else nullcontext(),
        ):
            yield

    def trusted_form(self, count: int) -> Form | None:
        """The form in use, unless a check falls due within `count` more positions."""
        with self._lock:
            due = self._evaluated < self._probation or self._evaluated + count >= self._next_check
            if self._lazy or (due and self._form is not self._plain):
                return None
            self._evaluated += count
            return self._form

    def __call__(self, observations: Observations, count: int) -> Outputs:
        with self.inferring():
            if self._lazy:
                return self._materialise(observations, count)
            while (form := self._form) is not self._plain and count:
                outputs = self._attempt(form, observations, count)
                if outputs is not None:
                    return outputs
                with self._lock:
                    if self._form is form:
                        self._take_next_form()
            return self._plain(observations, count)

    def _attempt(self, form: Form, observations: Observations, count: int) -> Outputs | None:
        """Outputs that can be trusted, or None if `form` must be given up."""
        try:
            outputs = form(observations, count)
        except torch.OutOfMemoryError:
            raise
        except Exception:
            outputs = None
        if outputs is None or _is_broken(outputs, count):
            # Where the module itself is at fault, its own error or output reaches the caller.
            expected = self._plain(observations, count)
            return expected if outputs is not None and _is_broken(expected, count) else None
        with self._lock:
            if form is not self._form:
                return None
            before = self._evaluated
            self._evaluated += count
            if before >= self._probation and self._evaluated < self._next_check:
                return outputs
            self._next_check = 2 * self._evaluated
            return self._check(outputs, observations, count)

    def _check(self, outputs: Outputs, observations: Observations, count: int) -> Outputs | None:
        rows = np.linspace(0, count - 1, min(count, _SAMPLE), dtype=np.intp)
        expected = self._plain(select(observations, rows), len(rows))
        logits, values = outputs
        sample = (None if logits is None else logits[rows], values[rows])
        if _shapes(sample) != _shapes(expected):
            return None
        self._agreement.add(sample, expected)
        if self._agreement.holds():
            return outputs
        # A few values near zero say nothing about the scale: answer exactly, and judge later.
        return expected if self._agreement.positions < _SAMPLE else None

    def _take_next_form(self) -> None:
        form = next(self._forms, self._plain)
        reduced = min(form.precision.itemsize, self._plain.precision.itemsize) < 4
        self._agreement = Agreement(_REDUCED_TOLERANCE if reduced else _FULL_TOLERANCE)
        self._evaluated = self._next_check = 0
        self._form = form

    def _materialise(self, observations: Observations, count: int) -> Outputs:
        """Let lazy layers draw their weights, repeatably and without using up random numbers."""
        cards = [self._device] if self._device.type == "cuda" else []
        with self._lock, torch.random.fork_rng(cards):
            torch.default_generator.manual_seed(0)
            for card in cards:
                torch.cuda.default_generators[card.index].manual_seed(0)
            outputs = self._plain(observations, count)
            self._lazy = False
            return outputs


def _shapes(outputs: Outputs) -> list[tuple[int, ...] | None]:
    return [None if output is None else output.shape for output in outputs]


def _is_broken(outputs: Outputs, count: int) -> bool:
    """Whether a row is missing, or holds what no search accepts."""
    logits, values = outputs
    short = values.shape[:1] != (count,) or (logits is not None and logits.shape[:1] != (count,))
    return short or is_broken(outputs)
