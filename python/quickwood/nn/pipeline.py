"""Sends batches to a card without waiting for their answers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from quickwood._core import Batch
from quickwood.nn.card import Card
from quickwood.nn.fingerprint import tensors_of
from quickwood.nn.forms import CardForm, Form, Observations, Outputs, is_broken, select
from quickwood.nn.graphs import CapturedForm, Graphs
from quickwood.nn.halving import Halving
from quickwood.nn.snapshot import Snapshot

# From so many actions on, only the legal logits come back, unless they are this share of all.
_MANY_ACTIONS = 256
_SPARSE_SHARE = 0.25


class Pending:
    """A batch on the card. `again` evaluates it with every check."""

    def __init__(
        self, outputs: Outputs, wait: Callable[[], None], again: Callable[[], Outputs]
    ) -> None:
        self._outputs, self._wait, self._again = outputs, wait, again

    def result(self) -> Outputs:
        self._wait()
        return self._again() if is_broken(self._outputs) else self._outputs

    def __del__(self) -> None:
        # After an error, the observations that `again` holds must last until the card has them.
        with suppress(RuntimeError):
            self._wait()


class Pipeline:
    """What an evaluator keeps on its card from one version of the weights to the next."""

    def __init__(self, card: Card) -> None:
        self._card = card
        self._halving = Halving("a search")
        self._kept: tuple[object, Graphs] | None = None

    def allocate(self, size: int) -> NDArray[np.uint8]:
        return self._card.pinned([size], torch.uint8).numpy()

    def forms(self, frame: object, forms: Iterable[Form], plain: Form) -> Iterator[Form]:
        """Each form as graphs, then eagerly. Modules of equal `frame` differ in weights only."""
        for form in forms:
            yield from self._captured(frame, form)
            yield CardForm(**vars(replace(form, pads=True)))
        yield from self._captured(frame, plain)

    def evaluate(self, snapshot: Snapshot, observations: Observations, count: int) -> Outputs:
        def attempt(parts: list[slice]) -> Outputs:
            try:
                if len(parts) == 1:
                    return snapshot(observations, count)
                rows = [np.arange(count)[part] for part in parts]
                logits, values = zip(
                    *(snapshot(select(observations, part), len(part)) for part in rows), strict=True
                )
            except torch.OutOfMemoryError:
                if self._kept is not None:
                    self._kept[1].forget()
                raise
            return None if logits[0] is None else np.concatenate(logits), np.concatenate(values)

        with self._card.queueing():
            return self._halving.run(count, attempt)

    def submit(self, snapshot: Snapshot, batch: Batch) -> Outputs | Pending:
        """A batch that needs a check, has to be split or goes wrong is evaluated on the spot."""
        observations, count = batch.observations, len(batch)
        again = partial(self.evaluate, snapshot, observations, count)
        if count <= self._halving.most and (form := snapshot.trusted_form(count)):
            with suppress(Exception), self._card.queueing(), snapshot.inferring(), form.lock:
                logits, values = form.launch(observations, count)
                outputs = (
                    None if logits is None else self._fetch(self._needed(logits, batch)),
                    self._fetch(values),
                )
                return Pending(outputs, self._card.mark(), again)
        return again()

    def _captured(self, frame: object, form: Form) -> Iterator[Form]:
        weights = tensors_of(form.module)
        if not form.replayable or not all(map(self._is_plain, weights)):
            return
        # A traced form has in its code whatever numbers it read from the weights.
        code = getattr(form.module, "code", None) if form.fused else None
        layouts = [(weight.shape, weight.stride(), weight.dtype) for weight in weights]
        design = frame, code, layouts, form.precision
        kept = self._kept
        if kept is None or kept[0] != design:
            kept = self._kept = design, Graphs(self._card, form)
        yield CapturedForm(
            **vars(replace(form, lock=kept[1].lock)), graphs=kept[1], weights=weights
        )

    def _is_plain(self, weight: Tensor) -> bool:
        dense = weight.layout == torch.strided and not weight.is_quantized
        return dense and weight.device == self._card.device

    def _needed(self, logits: Tensor, batch: Batch) -> Tensor:
        count, width = len(batch), batch.num_actions
        if width < _MANY_ACTIONS or logits.shape != (count, width):
            return logits
        if len(batch.actions) > _SPARSE_SHARE * count * width:
            return logits
        places = self._card.pinned([len(batch.actions)], torch.int64)
        starts = np.repeat(np.arange(count) * width, np.diff(batch.offsets))
        np.add(starts, batch.actions, out=places.numpy())
        return logits.take(places.to(logits.device, non_blocking=True))

    def _fetch(self, output: Tensor) -> NDArray[Any]:
        target = self._card.pinned(output.shape, torch.float32)
        return target.copy_(output.float(), non_blocking=True).numpy()
