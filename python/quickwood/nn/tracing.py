"""Records a module's forward pass as a `torch.fx` graph.

`fx.symbolic_trace` patches `nn.Module` for the whole process while it runs, which breaks a
forward pass on any other thread. This tracer touches only the module that it is given.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, fx, nn

_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


def trace(module: nn.Module) -> tuple[fx.Graph, dict[str, Any]]:
    """Return the graph, and the layers and tensors that it names. `module` is used up.

    Raises whatever the forward pass raises when it needs a real tensor.
    """
    tracer = _Tracer()
    layers = [layer for layer in module.modules() if _is_leaf(layer)]
    for layer in layers:
        vars(layer)["forward"] = partial(tracer.record, layer)
    outputs = module(tracer.create_proxy("placeholder", "observations", (), {}))
    tracer.graph.output(tracer.create_arg(outputs))
    for layer in layers:
        del vars(layer)["forward"]
    return tracer.graph, tracer.parts


def is_traceable(module: nn.Module) -> bool:
    """Whether a graph can stand for `module`: it would leave out hooks and TorchScript."""
    return not any(
        layer._forward_hooks
        or layer._forward_pre_hooks
        or "forward" in vars(layer)
        or isinstance(layer, torch.jit.ScriptModule)
        for layer in module.modules()
    )


def _is_leaf(layer: nn.Module) -> bool:
    return type(layer).__module__.startswith("torch.nn.") and not isinstance(layer, _CONTAINERS)


class _Tracer(fx.proxy.GraphAppendingTracer):
    def __init__(self) -> None:
        super().__init__(fx.Graph())
        self.parts: dict[str, Any] = {}

    def record(self, layer: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        if type(layer) in (nn.Identity, nn.Dropout, nn.Dropout2d) and not layer.training and args:
            return args[0]
        return self.create_proxy("call_module", self._name(layer), args, kwargs)

    def create_arg(self, a: Any) -> Any:
        if isinstance(a, Tensor):
            return self.graph.create_node("get_attr", self._name(a))
        return super().create_arg(a)

    def _name(self, part: nn.Module | Tensor) -> str:
        """A new name for each use, so that a shared layer can be fused differently at each."""
        name = f"part{len(self.parts)}"
        self.parts[name] = part
        return name
