"""Finds out, by content, whether a module has changed.

A tensor's `_version` will not do: fused optimisers, batch-norm statistics and edits through
`.data` leave it as it was. Contents are compared as bytes, so a NaN equals itself.
"""

import dataclasses
from collections.abc import Collection
from itertools import chain
from operator import eq, is_
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from quickwood.nn.copying import ATOMS

# What every module holds for training and saving, and which cannot affect eval-mode outputs.
_IGNORED = frozenset(vars(nn.Module())) - {
    "_parameters",
    "_buffers",
    "_modules",
    "_forward_hooks",
    "_forward_pre_hooks",
}


class Fingerprint:
    """A record of a module's tensors, submodules, forward hooks and plain attributes."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._survey = _Survey(module)
        self._host_bytes = [bytearray(view) for view in self._survey.host_views]
        self._other_bytes = self._survey.other_bytes()
        # All but the contents of its tensors.
        self.frame = self._survey.outline, [bytes(view) for view in self._survey.array_views]

    def matches(self) -> bool:
        """Whether the module is still as it was recorded."""
        if not self._survey.is_current():
            survey = _Survey(self._module)
            if survey.outline != self._survey.outline:
                return False
            self._survey = survey
        # A bytearray compares by memcmp, which is several times as fast as torch.equal.
        return all(map(eq, self._host_bytes, self._survey.host_views)) and all(
            map(torch.equal, self._other_bytes, self._survey.other_bytes())
        )


def tensors_of(module: nn.Module) -> list[Tensor]:
    """Those that a fingerprint follows, in an order that a copy of the module shares."""
    return _Survey(module).tensors


class _Survey:
    """One walk over a module, which holds for as long as no object in it is replaced."""

    def __init__(self, module: nn.Module) -> None:
        self.outline: list[object] = []  # all but the contents of arrays; compared by value
        self.host_views: list[memoryview] = []  # live views of the arrays in host memory
        self.array_views: list[memoryview] = []  # those of them that are no tensors
        self.tensors: list[Tensor] = []
        self._others: dict[torch.device, list[Tensor]] = {}
        self._dense: list[Tensor] = []
        self._containers: list[Collection[object]] = []  # live views as well
        self._members: list[object] = []
        self._order: dict[int, tuple[int, object]] = {}  # holds each object, to reserve its id
        self._opaque = False  # whether a part can change with no trace in the containers
        self._visit(module)
        self._addresses = self._locate()

    def is_current(self) -> bool:
        members = list(chain.from_iterable(self._containers))
        return (
            not self._opaque
            and len(members) == len(self._members)
            and all(map(is_, members, self._members))
            and self._locate() == self._addresses
        )

    def other_bytes(self) -> list[Tensor]:
        """The tensors that have no host view, joined so that a device is waited for once."""
        return [torch.cat([_bytes(tensor) for tensor in group]) for group in self._others.values()]

    def _locate(self) -> list[object]:
        """Where the tensors' contents lie, which an assignment to `.data` changes."""
        return [(tensor.data_ptr(), tensor.shape, tensor.stride()) for tensor in self._dense]

    def _visit(self, value: Any) -> None:
        if type(value) in ATOMS or isinstance(value, np.generic):
            self.outline.append(value if value == value else "nan")
        elif isinstance(value, tuple):
            self.outline.append(len(value))
            for item in value:
                self._visit(item)
        elif id(value) in self._order:
            self.outline.append(("alias", self._order[id(value)][0]))
        else:
            self._order[id(value)] = len(self._order), value
            self.outline.append(type(value))
            self._visit_contents(value)

    def _visit_contents(self, value: Any) -> None:
        if isinstance(value, dict):
            self._visit_items(value)
        elif isinstance(value, Tensor):
            self._visit_tensor(value)
        elif isinstance(value, torch.jit.ScriptModule):
            self._opaque = True  # its members live in C++
            self._visit((*value.parameters(), *value.buffers()))
        elif isinstance(value, nn.Module):
            self._visit_items(vars(value), _IGNORED)
        elif isinstance(value, list | set):
            self._visit(self._watch(value))
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.flags.forc:
            self.outline.append((value.shape, value.strides, value.dtype))
            self.array_views.append(value.ravel("K").data)
            self.host_views.append(self.array_views[-1])
        elif isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(value):
            self._visit_items(getattr(value, "__dict__", {}))
        else:
            # An optimiser or a logger leads to much else, so only plain settings are followed.
            self.outline.append(id(value))
            attributes = self._watch(getattr(value, "__dict__", {}).values())
            self._visit(tuple(item for item in attributes if type(item) in ATOMS))

    def _visit_items(self, items: dict[Any, Any], ignored: Collection[str] = ()) -> None:
        self._watch(items.values())
        for name, item in list(items.items()):
            if name not in ignored:
                self.outline.append(name)
                self._visit(item)

    def _watch(self, container: Collection[object]) -> tuple[object, ...]:
        members = tuple(container)
        self._containers.append(container)
        self._members += members
        return members

    def _visit_tensor(self, tensor: Tensor) -> None:
        if is_lazy(tensor):
            self._opaque = True  # it becomes an ordinary tensor in place
            return
        self.outline.append((tensor.shape, tensor.dtype, tensor.device))
        self.tensors.append(tensor)
        dense = tensor.layout == torch.strided and not tensor.is_quantized
        if dense:
            self._dense.append(tensor)
        if dense and tensor.is_cpu and tensor.numel():
            strides = tensor.stride()
            self.outline.append(strides)
            span = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, strides, strict=True))
            flat = tensor.detach().as_strided((span,), (1,)).view(torch.uint8)
            # Tensor.numpy() would forbid resizing the user's tensor from then on.
            self.host_views.append(np.from_dlpack(flat).data)
        elif tensor.numel():
            self._others.setdefault(tensor.device, []).append(tensor)


def _bytes(tensor: Tensor) -> Tensor:
    values = tensor.dequantize() if tensor.is_quantized else tensor.detach().to_dense()
    return values.contiguous().view(-1).view(torch.uint8)
