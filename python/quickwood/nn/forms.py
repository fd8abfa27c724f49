"""The ways to run one module, from the fastest to the plainest."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from quickwood.errors import EvaluatorError
from quickwood.game import fields_of
from quickwood.nn.copying import private_copy
from quickwood.nn.fusion import Autocast, fuse
from quickwood.nn.tracing import is_traceable

Observations = NDArray[Any] | Mapping[str, NDArray[Any]]
Outputs = tuple[NDArray[np.float32] | None, NDArray[np.float32]]
Tensors = tuple[Tensor | None, Tensor]


@dataclass(frozen=True)
class Form:
    """One way to get from observations to outputs. Threads may share it."""

    module: nn.Module
    device: torch.device
    precision: torch.dtype
    input_dtype: torch.dtype = torch.float32
    fused: bool = False
    pads: bool = False
    replayable: bool = True  # it has no hooks, which a graph would skip
    # One call at a time by default, since a forward pass may keep its work in attributes.
    lock: AbstractContextManager[object] = field(default_factory=threading.Lock)

    def __call__(self, observations: Observations, count: int) -> Outputs:
        with self.lock:
            logits, values = self.launch(observations, count)
            return None if logits is None else _array(logits), _array(values)

    def launch(self, observations: Observations, count: int) -> Tensors:
        """The outputs on the device, which last as long as the caller holds `lock`."""
        (logits, values), size = self._launch(observations, count)
        if size == count:
            return logits, values
        return None if logits is None else logits[:count], values[:count]

    def run(self, inputs: dict[str, Tensor], size: int) -> Tensors:
        # GraphModule.__call__ would print the exceptions that pass through it.
        outputs = (self.module.forward if self.fused else self.module)(inputs.get("", inputs))
        if not isinstance(outputs, tuple | list) or len(outputs) != 2:
            length = f" of length {len(outputs)}" if isinstance(outputs, tuple | list) else ""
            raise EvaluatorError(
                "the module must return a pair (logits, values), "
                f"but returned a {type(outputs).__name__}{length}"
            )
        logits, values = outputs
        return (
            None if logits is None else _rows(logits, "logits", size),
            _rows(values, "values", size),
        )

    def _launch(self, observations: Observations, count: int) -> tuple[Tensors, int]:
        size = _padded_size(count) if self.pads else count
        # The last position fills the spare rows, since a module may not accept zeros. It is always
        # a copy: the module may change or keep its input, and the search reuses the buffer.
        rows = np.minimum(np.arange(size), count - 1) if size > count else None
        inputs = {
            name: to_tensor(
                part.copy() if rows is None else part.take(rows, axis=0),
                self.device,
                self.input_dtype,
            )
            for name, part in fields_of(observations).items()
        }
        return self.run(inputs, size), size


class CardForm(Form):
    """Copies without waiting, and pads and widens on the device."""

    def _launch(self, observations: Observations, count: int) -> tuple[Tensors, int]:
        size = card_size(count) if self.pads else count
        rows = torch.arange(size, device=self.device).clamp_(max=count - 1)
        inputs = {
            name: widened(on_host(part).to(self.device, non_blocking=True), self.input_dtype)[rows]
            for name, part in fields_of(observations).items()
        }
        return self.run(inputs, size), size


def on_host(array: NDArray[Any]) -> Tensor:
    """A view where torch can have one."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))


def widened(tensor: Tensor, dtype: torch.dtype, *, copy: bool = False) -> Tensor:
    """Observations as a module gets them: tokens as they are, and all others as `dtype`."""
    tokens = tensor.dtype in (torch.int32, torch.int64)
    return tensor.to(tensor.dtype if tokens else dtype, copy=copy)


def to_tensor(array: NDArray[Any], device: torch.device, dtype: torch.dtype) -> Tensor:
    return widened(torch.from_numpy(array).to(device), dtype)


def select(observations: Observations, rows: NDArray[np.intp]) -> Observations:
    """The observations of the given positions."""
    if isinstance(observations, np.ndarray):
        return observations.take(rows, axis=0)
    return {key: part.take(rows, axis=0) for key, part in observations.items()}


def plain_form(module: nn.Module, device: torch.device, precision: torch.dtype | None) -> Form:
    """`module` as it is written, in its own dtype unless `precision` is a 16-bit type."""
    tensors = chain(module.parameters(), module.buffers())
    dtype = next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), torch.float32)
    if precision is None or precision == torch.float32:
        return Form(module, device, dtype, dtype, replayable=is_traceable(module))
    return _eager_form(module, device, precision, torch.preserve_format)


def faster_forms(
    module: nn.Module, device: torch.device, precisions: list[torch.dtype]
) -> Iterator[Form]:
    """Forms that may or may not compute what `module` does, each built only when asked for."""
    convolutional = any(weight.dim() == 4 for weight in module.parameters())
    traceable = is_traceable(module)
    for precision in precisions:
        if traceable:
            try:
                form = _fused_form(module, device, precision)
            except Exception:  # a forward pass can refuse a symbolic input in any way it likes
                traceable = False
            else:
                yield form
        if convolutional:
            yield _eager_form(module, device, precision, torch.channels_last)
        if any(weight.dtype != precision for weight in module.parameters()):
            yield _eager_form(module, device, precision, torch.preserve_format)


def _eager_form(
    module: nn.Module, device: torch.device, precision: torch.dtype, layout: torch.memory_format
) -> Form:
    module = private_copy(module, device, share_tensors=True).float()
    for weight in module.parameters():
        if weight.dim() == 4:
            weight.data = weight.data.to(memory_format=layout)
    if precision != torch.float32:
        module = Autocast(module, device, precision)
    return Form(module, device, precision, replayable=is_traceable(module))


def _fused_form(module: nn.Module, device: torch.device, precision: torch.dtype) -> Form:
    fused = fuse(private_copy(module, device, share_tensors=True).float(), device, precision)
    stateless = all(node.op != "get_attr" for node in fused.graph.nodes)
    lock = nullcontext() if stateless else threading.Lock()
    return Form(fused, device, precision, fused=True, pads=True, lock=lock)


def _padded_size(count: int) -> int:
    """Round up by less than the square root, since each new shape needs its own kernels."""
    step = 1 << (count.bit_length() - 1) // 2 if count > 8 else 1
    return -(-count // step) * step


def card_size(count: int) -> int:
    """Few sizes, since each needs its own graph: 8 to 64 by doubling, then 8 to an octave."""
    power = 1 << (count - 1).bit_length()
    step = max(8, power) if count <= 64 else max(64, power // 16)
    return -(-count // step) * step


def is_broken(outputs: Outputs) -> bool:
    """Whether they hold what no search accepts, as after a float16 overflow."""
    logits, values = outputs
    if not values.size or not np.isfinite(values).all():
        return True
    return logits is not None and not (logits.size and logits.max() < np.inf)


def _rows(output: object, name: str, count: int) -> Tensor:
    if not isinstance(output, Tensor):
        raise EvaluatorError(
            f"the module must return its {name} as a tensor, but returned a {type(output).__name__}"
        )
    if count == 1 and output.dim() < 2 and output.shape != (1,):
        return output[None]  # squeeze() takes the batch axis from a single position
    return output


def _array(output: Tensor) -> NDArray[np.float32]:
    # Always a copy: the module may return a tensor that it writes to again.
    array: NDArray[np.float32] = output.float().numpy(force=True).copy()
    return array
