"""Every call that needs CUDA. The code that schedules them runs on any device."""

import gc
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor

_Result = TypeVar("_Result")
_ONE_CAPTURE = threading.Lock()  # torch allows a process no more at a time


class Card:
    """All work goes into the default stream, whose order keeps shared buffers safe."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._stream = torch.cuda.default_stream(device)
        self._aside = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]

    def pinned(self, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        """Host memory that the card copies to and from by itself. torch recycles it."""
        return torch.empty(shape, dtype=dtype, device="cpu", pin_memory=True)

    @contextmanager
    def queueing(self) -> Iterator[None]:
        self._stream.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.stream(self._stream):
            yield

    def mark(self) -> Callable[[], None]:
        """A function that waits for the work queued so far."""
        wait: Callable[[], None] = self._stream.record_event().synchronize
        return wait

    def new_pool(self) -> Any:
        """Memory for graphs to share. It lasts as long as one of them does."""
        return torch.cuda.graph_pool_handle()

    def capture(
        self, rehearse: Callable[[], object], work: Callable[[], _Result], pool: Any
    ) -> tuple[Callable[[], None], _Result]:
        """Returns a function that queues `work` again, and the tensors that it then writes.

        `rehearse` runs first on the same stream, so that cuDNN and cuBLAS have set themselves up.
        `torch.cuda.graph` is not used, since it empties the allocators' caches every time.
        """
        graph = torch.cuda.CUDAGraph()
        with _ONE_CAPTURE, torch.cuda.stream(self._aside), _uncollected():
            self._stream.synchronize()
            try:
                rehearse()
            finally:
                self._aside.synchronize()
            # The generator's state is made here, and a user's own graphs must write to it.
            with torch.inference_mode(False):
                graph.capture_begin(pool, "thread_local")
            try:
                result = work()
            finally:
                graph.capture_end()
            self._aside.synchronize()
        return graph.replay, result


@cache
def card_of(device: torch.device) -> Card | None:
    return Card(device) if device.type == "cuda" else None


@contextmanager
def _uncollected() -> Iterator[None]:
    """Destroying another graph would spoil a capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
