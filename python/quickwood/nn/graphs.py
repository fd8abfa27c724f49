"""Runs a form as CUDA graphs, one for each of a few batch sizes, which outlive its weights."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from quickwood.game import fields_of
from quickwood.nn.card import Card
from quickwood.nn.copying import private_copy
from quickwood.nn.fingerprint import Fingerprint, tensors_of
from quickwood.nn.forms import Form, Observations, Tensors, card_size, on_host, widened
from quickwood.nn.screening import Screen, UncapturableError


@dataclass
class _Family:
    """Graphs that read one set of inputs, and share their working memory."""

    inputs: dict[str, Tensor]  # in the game's dtypes. Every row holds some real position
    capacity: int
    pool: Any
    graphs: dict[int, tuple[Callable[[], None], Tensors]] = field(default_factory=dict)


class Graphs:
    """A graph holds addresses, so these run a module of their own, and weights are copied in."""

    def __init__(self, card: Card, form: Form) -> None:
        self.lock = threading.Lock()  # from a launch until its outputs' copy is queued
        self._card = card
        self._form = replace(form, module=private_copy(form.module, card.device))
        self._weights = tensors_of(self._form.module)
        self._loaded: list[Tensor] | None = None
        self._families: dict[object, _Family] = {}  # by the observations' layout

    def launch(self, weights: list[Tensor], observations: Observations, count: int) -> Tensors:
        """The outputs have spare rows, and last until the next launch."""
        if weights is not self._loaded and weights:
            self._loaded = None
            torch._foreach_copy_(self._weights, weights)
            self._loaded = weights
        fields = {name: on_host(array) for name, array in fields_of(observations).items()}
        layout = tuple((name, part.shape[1:], part.dtype) for name, part in fields.items())
        size = card_size(count)
        # Taken out meanwhile, so that an error frees it.
        family = self._families.pop(layout, None)
        if family is None or family.capacity < size:
            del family
            family = self._found(fields, 1 << (size - 1).bit_length())
        for name, part in fields.items():
            family.inputs[name][:count].copy_(part, non_blocking=True)
        replay, outputs = family.graphs.get(size) or self._capture(family, size)
        replay()
        self._families[layout] = family
        return outputs

    def forget(self) -> None:
        with self.lock:
            self._families.clear()

    def _found(self, fields: dict[str, Tensor], capacity: int) -> _Family:
        """The largest graph comes first, so that the others fit in its memory."""
        inputs = {
            name: part[-1:].to(self._card.device).repeat(capacity, *[1] * (part.dim() - 1))
            for name, part in fields.items()
        }
        family = _Family(inputs, capacity, self._card.new_pool())
        self._capture(family, capacity)
        return family

    def _capture(self, family: _Family, size: int) -> tuple[Callable[[], None], Tensors]:
        def work() -> Tensors:
            dtype = self._form.input_dtype
            # A copy, since the module may change its input.
            inputs = {
                name: widened(part[:size], dtype, copy=True) for name, part in family.inputs.items()
            }
            return self._form.run(inputs, size)

        def rehearse() -> None:
            before = Fingerprint(self._form.module)
            with Screen(self._card.device):
                work()
            work()  # under the screen, torch may have chosen other kernels
            if not before.matches():
                raise UncapturableError("the forward pass changes the module")

        family.graphs[size] = self._card.capture(rehearse, work, family.pool)
        return family.graphs[size]


@dataclass(frozen=True, kw_only=True)
class CapturedForm(Form):
    graphs: Graphs
    weights: list[Tensor]

    def _launch(self, observations: Observations, count: int) -> tuple[Tensors, int]:
        return self.graphs.launch(self.weights, observations, count), card_size(count)
