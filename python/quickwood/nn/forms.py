"""The ways to run one module, from the fastest to the plainest."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from quickwood.errors import EvaluatorError
from quickwood.nn.copying import private_copy
from quickwood.nn.fusion import Autocast, fuse
from quickwood.nn.tracing import is_traceable

Observations = NDArray[Any] | Mapping[str, NDArray[Any]]
Outputs = tuple[NDArray[np.float32] | None, NDArray[np.float32]]


@dataclass(frozen=True)
class Form:
    """One way to get from observations to outputs. Threads may share it."""

    forward: Callable[[Any], Any]
    device: torch.device
    precision: torch.dtype
    input_dtype: torch.dtype = torch.float32
    pads: bool = False
    # One call at a time by default, since a forward pass may keep its work in attributes.
    lock: AbstractContextManager[object] = field(default_factory=threading.Lock)

    def __call__(self, observations: Observations, count: int) -> Outputs:
        size = _padded_size(count) if self.pads else count
        if size > count:
            # The last position fills the spare rows, since a module may not accept zeros.
            observations = select(observations, np.minimum(np.arange(size), count - 1))
        with self.lock:
            logits, values = self._run(observations, size)
        if size == count:
            return logits, values
        return None if logits is None else logits[:count], values[:count]

    def _run(self, observations: Observations, count: int) -> Outputs:
        if isinstance(observations, np.ndarray):
            outputs = self.forward(self._tensor(observations))
        else:
            outputs = self.forward({key: self._tensor(part) for key, part in observations.items()})
        if not isinstance(outputs, tuple | list) or len(outputs) != 2:
            length = f" of length {len(outputs)}" if isinstance(outputs, tuple | list) else ""
            raise EvaluatorError(
                "the module must return a pair (logits, values), "
                f"but returned a {type(outputs).__name__}{length}"
            )
        logits, values = outputs
        return (
            None if logits is None else _array(logits, "logits", count),
            _array(values, "values", count),
        )

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        # Always a copy: the module may change or keep its input, and the search reuses the buffer.
        return to_tensor(array.copy(), self.device, self.input_dtype)


def to_tensor(array: NDArray[Any], device: torch.device, dtype: torch.dtype) -> Tensor:
    """Observations as a module gets them: tokens as they are, and all others as `dtype`."""
    tensor = torch.from_numpy(array).to(device)
    return tensor if tensor.dtype in (torch.int32, torch.int64) else tensor.to(dtype)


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
        return Form(module, device, dtype, dtype)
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
    return Form(module, device, precision)


def _fused_form(module: nn.Module, device: torch.device, precision: torch.dtype) -> Form:
    fused = fuse(private_copy(module, device, share_tensors=True).float(), device, precision)
    stateless = all(node.op != "get_attr" for node in fused.graph.nodes)
    lock = nullcontext() if stateless else threading.Lock()
    # GraphModule.__call__ would print the exceptions that pass through it.
    return Form(fused.forward, device, precision, pads=True, lock=lock)


def _padded_size(count: int) -> int:
    """Round up by less than the square root, since each new shape needs its own kernels."""
    step = 1 << (count.bit_length() - 1) // 2 if count > 8 else 1
    return -(-count // step) * step


def _array(output: object, name: str, count: int) -> NDArray[np.float32]:
    if not isinstance(output, Tensor):
        raise EvaluatorError(
            f"the module must return its {name} as a tensor, but returned a {type(output).__name__}"
        )
    # Always a copy: the module may return a tensor that it writes to again.
    array: NDArray[np.float32] = output.float().numpy(force=True).copy()
    if count == 1 and array.ndim < 2 and array.shape != (1,):
        return array[np.newaxis]  # squeeze() takes the batch axis from a single position
    return array
