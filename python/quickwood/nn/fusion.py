"""Rewrites a traced module so that each layer, batch norm, sum and ReLU in a row is one kernel."""

import operator
from typing import Any

import torch
from torch import fx, nn
from torch.nn import functional

from quickwood.nn.kernels import FusedConvolution, FusedLinear
from quickwood.nn.tracing import trace

_RELU = (nn.ReLU, functional.relu, torch.relu, torch.relu_, "relu", "relu_")
_ADD = (operator.add, torch.add, "add")


class Autocast(nn.Module):
    """Runs a module's matrix products in a 16-bit type."""

    def __init__(self, module: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.module = module
        self.device_type = device.type
        self.dtype = dtype

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        with torch.autocast(self.device_type, self.dtype):
            return self.module(*args, **kwargs)


def fuse(module: nn.Module, device: torch.device, dtype: torch.dtype) -> fx.GraphModule:
    """The forward pass of a float32 module, with fused layers in `dtype`. `module` is used up.

    Tracing can miss what a forward pass does, so the result must be verified.
    """
    graph, parts = trace(module)
    absorbed: set[fx.Node] = set()
    for node in list(graph.nodes):
        if node.op == "call_method" and node.target == "view" and not _views_as_type(node):
            node.target = "reshape"  # a channels-last tensor has no flat view
        elif node.op == "call_module" and node not in absorbed:
            layer = parts[node.target]
            if _has_kernel(layer) and len(node.args) == 1:
                absorbed.update(_fuse_layer(node, parts, dtype))
            elif dtype != torch.float32 and any(weight.dim() > 1 for weight in layer.parameters()):
                parts[node.target] = Autocast(layer, device, dtype)
    return fx.GraphModule(parts, graph)


def _fuse_layer(node: fx.Node, parts: dict[str, Any], dtype: torch.dtype) -> list[fx.Node]:
    """Replace the layer at `node` by a kernel, and return the nodes that it took over."""
    absorbed = []

    def follower(*operations: object) -> fx.Node | None:
        # An output that has a second reader must stay as it is.
        if len(node.users) != 1:
            return None
        (user,) = node.users
        operation = type(parts[str(user.target)]) if user.op == "call_module" else user.target
        return user if operation in operations else None

    def absorb(user: fx.Node) -> None:
        user.replace_all_uses_with(node)
        node.graph.erase_node(user)
        absorbed.append(user)

    layer = parts[str(node.target)]
    convolution = isinstance(layer, nn.Conv2d)
    norm = None
    user = follower(nn.BatchNorm2d if convolution else nn.BatchNorm1d)
    if user and _can_fold(layer, parts[str(user.target)]):
        norm = parts[str(user.target)]
        absorb(user)
    if (user := follower(*_ADD)) and len(user.args) == 2 and not user.kwargs:
        residual = user.args[1] if user.args[0] is node else user.args[0]
        if isinstance(residual, fx.Node) and residual < node:
            node.args = (*node.args, residual)
            absorb(user)
    if user := follower(*_RELU):
        absorb(user)
    kernel = FusedConvolution if convolution else FusedLinear
    parts[str(node.target)] = kernel(layer, norm, user is not None, dtype)
    return absorbed


def _has_kernel(layer: Any) -> bool:
    if type(layer) is nn.Conv2d:
        left, right, top, bottom = layer._reversed_padding_repeated_twice
        return layer.padding_mode == "zeros" and (left, top) == (right, bottom)
    return type(layer) is nn.Linear


def _can_fold(layer: Any, norm: Any) -> bool:
    has_statistics = norm.running_mean is not None and not norm.training
    return has_statistics and bool(norm.num_features == len(layer.weight))


def _views_as_type(node: fx.Node) -> bool:
    return any(isinstance(argument, torch.dtype) for argument in node.args)
