"""Private copies of a module, including one that `copy.deepcopy` refuses."""

import copy
from types import CellType, FunctionType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

ATOMS = frozenset({type(None), bool, int, float, str, bytes, torch.dtype, torch.device})


def private_copy(
    module: nn.Module, device: torch.device, *, share_tensors: bool = False
) -> nn.Module:
    """Copy `module` to `device` in eval mode, without gradients or `torch.compile` wrappers.

    An attribute that cannot be copied, such as a lock or an open file, is shared.
    """
    # Tensors held as plain attributes go where the weights go, and stay if those stay.
    moves = any(weight.device != device for weight in module.parameters())
    with torch.no_grad():
        duplicate: nn.Module = _Copier(device if moves else None, share_tensors).copy(module)
    if not share_tensors:
        duplicate.to(device)  # for buffers and TorchScript
    type(duplicate).train(duplicate, False)  # torch.export blocks eval() on the instance
    return duplicate


class _Copier:
    def __init__(self, device: torch.device | None, share_tensors: bool) -> None:
        self._device = device
        self._share_tensors = share_tensors
        self._memo: dict[int, Any] = {}  # in the format of copy.deepcopy

    def copy(self, value: Any) -> Any:
        if type(value) in ATOMS:
            return value
        if isinstance(value, dict | set) and not value:
            return value.copy()
        if id(value) in self._memo:
            return self._memo[id(value)]
        if isinstance(value, nn.Module) and not isinstance(value, torch.jit.ScriptModule):
            return self._module(value)
        if isinstance(value, Tensor) and not is_lazy(value):
            return self._tensor(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, dict):
            items = self._memo[id(value)] = copy.copy(value)
            items.update({key: self.copy(item) for key, item in value.items()})
            return items
        if type(value) in (list, tuple):
            return type(value)(map(self.copy, value))
        known = len(self._memo)
        try:
            return copy.deepcopy(value, self._memo)
        except Exception:
            if isinstance(value, nn.Module):
                raise
            while len(self._memo) > known:  # what the attempt left is half built
                self._memo.popitem()
            return value

    def _module(self, module: nn.Module) -> Any:
        # A compiled wrapper is bound to the original, and compiling its copy would take seconds.
        if "_orig_mod" in module._modules:
            return self.copy(module._modules["_orig_mod"])
        duplicate = self._memo[id(module)] = object.__new__(type(module))
        for name, value in list(vars(module).items()):
            if name != "_compiled_call_impl":
                vars(duplicate)[name] = self.copy(value)
        return duplicate

    def _tensor(self, tensor: Tensor) -> Tensor:
        duplicate = tensor.detach().to(self._device, copy=not self._share_tensors)
        if isinstance(tensor, nn.Parameter):
            duplicate = nn.Parameter(duplicate, requires_grad=False)
        self._memo[id(tensor)] = duplicate
        return duplicate

    def _function(self, function: FunctionType) -> FunctionType:
        """Point a closure such as `lambda x: self.norm(x)` at the copied module."""
        cells = function.__closure__ or ()
        if not any(map(self._holds_weights, cells)):
            return function
        closure = tuple(
            CellType(self.copy(cell.cell_contents)) if self._holds_weights(cell) else cell
            for cell in cells
        )
        duplicate = FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, closure
        )
        duplicate.__kwdefaults__ = function.__kwdefaults__
        return duplicate

    def _holds_weights(self, cell: CellType) -> bool:
        try:
            contents = cell.cell_contents
        except ValueError:  # a variable that has not been assigned
            return False
        return isinstance(contents, nn.Module | Tensor) and id(contents) in self._memo
