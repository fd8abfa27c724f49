"""Finds out beforehand whether a CUDA graph can stand for a forward pass.

A capture that fails can leave torch's allocator and random generator unusable, so none is tried
on a pass that waits for the card or reaches outside it.
"""

from typing import Any

import torch
from torch import Tag, Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_aten = torch.ops.aten
_INDEXING = (_aten.index, _aten.index_put, _aten.index_put_, _aten._index_put_impl_)
_READS_BACK = {Tag.data_dependent_output, Tag.dynamic_output_shape}


class UncapturableError(Exception):
    """The module has to run eagerly."""


class Screen(TorchDispatchMode):
    """Raises at the first operation on this thread that a graph cannot hold."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._device = device

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it would import it, which takes seconds

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        with self:  # inference mode hands over composite operations whole
            result = func.decompose(*args, **kwargs)
        if result is not NotImplemented:
            return result
        result = func(*args, **kwargs)
        # Of the results only the first counts: attention also returns a seed that lies on the host.
        leaves = tree_leaves((args, kwargs)) + tree_leaves(result)[:1]
        if _waits(func, args) or any(map(self._is_elsewhere, leaves)):
            raise UncapturableError(str(func))
        return result

    def _is_elsewhere(self, leaf: object) -> bool:
        return isinstance(leaf, Tensor) and leaf.device != self._device and leaf.numel() > 0


def _waits(func: Any, args: Any) -> bool:
    if func.overloadpacket in _INDEXING:  # what a mask selects is known only to the card
        return any(index is not None and index.itemsize == 1 for index in args[1])
    uploads = func.overloadpacket is _aten.lift_fresh  # as `torch.tensor` does
    return uploads or not _READS_BACK.isdisjoint(func.tags)
