"""Layers that compute `relu(layer(x) + residual)` in one step, on weights laid out in advance."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from quickwood.nn.hardware import has_onednn

BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d

# A smaller linear layer does not repay the fixed cost of a oneDNN call. Such layers are mostly
# the heads, so leaving them in float32 also keeps rounding out of the logits and values.
_LEAST_PACKED_WEIGHTS = 8192
# The batch size for which oneDNN chooses the layout of the weights.
_TYPICAL_BATCH = 64

_onednn = torch.ops.mkldnn


class FusedConvolution(nn.Module):
    """A 2-D convolution in channels-last layout, with what follows it."""

    def __init__(
        self, layer: nn.Conv2d, norm: BatchNorm | None, relu: bool, dtype: torch.dtype
    ) -> None:
        super().__init__()
        weight, bias = _fold(layer, norm)
        self.weight = weight.to(dtype, memory_format=torch.channels_last)
        self.bias = bias.to(dtype)
        self.relu = relu
        padding = layer._reversed_padding_repeated_twice[::-2]  # numbers, even for "same"
        self.geometry = (padding, layer.stride, layer.dilation, layer.groups)
        self.keeps_size = layer.stride == (1, 1) and all(
            2 * pad == step * (size - 1)
            for pad, step, size in zip(padding, layer.dilation, layer.kernel_size, strict=True)
        )
        self.packed = has_onednn(weight.device, dtype)
        if self.packed:
            self.weight = _onednn._reorder_convolution_weight(self.weight, *self.geometry)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = x.to(self.bias.dtype, memory_format=torch.channels_last)
        if not self.packed:
            padding, stride, dilation, groups = self.geometry
            y = functional.conv2d(x, self.weight, self.bias, stride, padding, dilation, groups)
            return _finish(y, residual, self.relu)
        layer = (self.weight, self.bias, *self.geometry)
        if residual is None:
            y = _onednn._convolution_pointwise(x, *layer, "relu" if self.relu else "none", [], "")
        elif self.keeps_size and _alike(x, residual) and x.shape[1] == self.bias.shape[0]:
            activation = "relu" if self.relu else None
            y = _onednn._convolution_pointwise.binary(
                x, residual, *layer, "add", None, activation, [], None
            )
        else:
            y = _onednn._convolution_pointwise(x, *layer, "none", [], "")
            y = _finish(y, residual, self.relu)
        return y


class FusedLinear(nn.Module):
    """A linear layer, with what follows it."""

    def __init__(
        self, layer: nn.Linear, norm: BatchNorm | None, relu: bool, dtype: torch.dtype
    ) -> None:
        super().__init__()
        weight, bias = _fold(layer, norm)
        large = weight.numel() >= _LEAST_PACKED_WEIGHTS
        dtype = dtype if large else torch.float32
        self.weight = weight.to(dtype)
        self.bias = bias.to(dtype)
        self.relu = relu
        self.packed = large and has_onednn(weight.device, dtype)
        if self.packed:
            self.weight = _onednn._reorder_linear_weight(self.weight, _TYPICAL_BATCH)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = x.to(self.bias.dtype)
        if not self.packed:
            return _finish(functional.linear(x, self.weight, self.bias), residual, self.relu)
        fuse_relu = self.relu and residual is None
        y: Tensor = _onednn._linear_pointwise.default(
            x, self.weight, self.bias, "relu" if fuse_relu else "none", [], ""
        )
        return y if fuse_relu else _finish(y, residual, self.relu)


def _fold(layer: nn.Conv2d | nn.Linear, norm: BatchNorm | None) -> tuple[Tensor, Tensor]:
    """The weight and bias of `norm(layer(x))`, which is affine in eval mode."""
    weight = layer.weight.detach()
    bias = weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.detach()
    if norm is None:
        return weight, bias
    assert norm.running_mean is not None
    assert norm.running_var is not None
    scale = (norm.running_var + norm.eps).rsqrt() * (1 if norm.weight is None else norm.weight)
    bias = (bias - norm.running_mean) * scale + (0 if norm.bias is None else norm.bias)
    return weight * scale.view(-1, *[1] * (weight.dim() - 1)), bias


def _finish(y: Tensor, residual: Tensor | None, relu: bool) -> Tensor:
    if residual is not None:
        y = y.add_(residual) if _alike(y, residual) else y + residual
    return y.relu_() if relu else y


def _alike(x: Tensor, residual: object) -> bool:
    """Whether adding `residual` to `x` needs neither broadcasting nor type promotion."""
    return isinstance(residual, Tensor) and residual.shape == x.shape and residual.dtype == x.dtype
