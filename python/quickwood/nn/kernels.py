"""Layers that compute `relu(layer(x) + residual)` in one step, on weights laid out in advance."""

from functools import cached_property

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
# Up to this many positions, stacking them (see FusedConvolution) costs more than it saves.
_LARGEST_PLANAR_BATCH = 8

_onednn = torch.ops.mkldnn


class FusedConvolution(nn.Module):
    """A 2-D convolution in channels-last layout, with what follows it.

    oneDNN vectorises along an image's width, which on a board is only a few cells. So a batch of
    boards runs as one 3-D image `[1, channels, height, width, batch]` under a kernel that is one
    position thick. Its rows are long, and the taps that fall on the padding are skipped whole.
    The result is a view in the usual axis order, which the next convolution reads without a copy.
    """

    def __init__(
        self, layer: nn.Conv2d, norm: BatchNorm | None, relu: bool, dtype: torch.dtype
    ) -> None:
        super().__init__()
        weight, bias = _fold(layer, norm)
        self.weight = weight.to(dtype, memory_format=torch.channels_last)
        self.bias = bias.to(dtype)
        self.relu = relu
        self.padding = layer._reversed_padding_repeated_twice[::-2]  # numbers, even for "same"
        self.stride, self.dilation, self.groups = layer.stride, layer.dilation, layer.groups
        self.keeps_shape = (layer.in_channels, layer.stride) == (len(bias), (1, 1)) and all(
            2 * pad == step * (size - 1)
            for pad, step, size in zip(self.padding, self.dilation, layer.kernel_size, strict=True)
        )
        self.packed = has_onednn(weight.device, dtype)

    @cached_property
    def planar(self) -> tuple[object, ...]:
        geometry = (self.padding, self.stride, self.dilation, self.groups)
        return _onednn._reorder_convolution_weight(self.weight, *geometry), self.bias, *geometry

    @cached_property
    def stacked(self) -> tuple[object, ...]:
        geometry = ((*self.padding, 0), (*self.stride, 1), (*self.dilation, 1), self.groups)
        weight = self.weight.unsqueeze(4)
        return _onednn._reorder_convolution_weight(weight, *geometry), self.bias, *geometry

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = x.to(self.bias.dtype)
        if not self.packed:
            geometry = (self.stride, self.padding, self.dilation, self.groups)
            y = functional.conv2d(x, self.weight, self.bias, *geometry)
            return _finish(y, residual, self.relu)
        if residual is None or (self.keeps_shape and _alike(x, residual)):
            return self._convolve(x, residual, self.relu)
        return _finish(self._convolve(x, None, relu=False), residual, self.relu)

    def _convolve(self, x: Tensor, residual: Tensor | None, relu: bool) -> Tensor:
        batch, _, _, width = x.shape
        stack = batch > max(width, _LARGEST_PLANAR_BATCH) and self.groups == 1
        layer = self.stacked if stack else self.planar
        arrange = _stack if stack else _channels_last
        y: Tensor
        if residual is None:
            y = _onednn._convolution_pointwise.default(
                arrange(x), *layer, "relu" if relu else "none", [], ""
            )
        else:
            y = _onednn._convolution_pointwise.binary(
                arrange(x), arrange(residual), *layer, "add", None, "relu" if relu else None, [], ""
            )
        return _unstack(y) if stack else y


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


def _stack(x: Tensor) -> Tensor:
    return x.permute(1, 2, 3, 0).unsqueeze(0).contiguous(memory_format=torch.channels_last_3d)


def _unstack(y: Tensor) -> Tensor:
    return y.squeeze(0).permute(3, 0, 1, 2)


def _channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)
