"""Policy and value networks that suit most games."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_HEAD_CHANNELS = 2
_VALUE_WIDTH = 64


class ResNet(nn.Module):
    """AlphaZero's convolutional tower (Silver et al. 2017), for `[planes, height, width]` boards.

    Returns logits `[n, num_actions]` and values `[n, num_values]`: within plus or minus
    `value_bound`, or for None of any size (see `ValueScale`).
    """

    def __init__(
        self,
        observation_shape: Sequence[int],
        num_actions: int,
        *,
        channels: int = 64,
        blocks: int = 5,
        num_values: int = 1,
        value_bound: float | None = 1.0,
    ) -> None:
        super().__init__()
        if len(observation_shape) != 3:
            raise ValueError(
                "ResNet needs observations shaped (planes, height, width), got "
                f"{tuple(observation_shape)}; ResidualMLP takes any shape"
            )
        planes, height, width = observation_shape
        head_features = _HEAD_CHANNELS * height * width
        self.stem = nn.Sequential(*_convolution(planes, channels, 3), nn.ReLU())
        self.blocks = nn.Sequential(
            *(
                _Residual(
                    *_convolution(channels, channels, 3),
                    nn.ReLU(),
                    *_convolution(channels, channels, 3),
                )
                for _ in range(blocks)
            )
        )
        self.policy_head = nn.Sequential(
            *_convolution(channels, _HEAD_CHANNELS, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(head_features, num_actions),
        )
        self.value_head = nn.Sequential(
            *_convolution(channels, _HEAD_CHANNELS, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(head_features, _VALUE_WIDTH),
            nn.ReLU(),
            nn.Linear(_VALUE_WIDTH, num_values),
            _value_output(value_bound),
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self.blocks(self.stem(_as_quantities(observations)))
        return self.policy_head(features), self.value_head(features)


class ResidualMLP(nn.Module):
    """Fully connected residual blocks on the flattened observation: any shape, or a dict of shapes.

    With `patch_channels`, one convolution first looks at each patch of a `[planes, height, width]`
    board. A pattern is then learnt once for all places, at a fraction of a ResNet's cost.

    Returns logits `[n, num_actions]` and values `[n, num_values]`: within plus or minus
    `value_bound`, or for None of any size (see `ValueScale`).
    """

    def __init__(
        self,
        observation_shape: Sequence[int] | Mapping[str, Sequence[int]],
        num_actions: int,
        *,
        width: int = 256,
        blocks: int = 2,
        patch_channels: int = 0,
        patch_size: int = 4,
        patch_stride: int = 1,
        num_values: int = 1,
        value_bound: float | None = 1.0,
    ) -> None:
        super().__init__()
        shapes = (
            observation_shape if isinstance(observation_shape, Mapping) else {"": observation_shape}
        )
        self.sizes = {name: math.prod(shape) for name, shape in shapes.items()}
        self.patches = None
        features = sum(self.sizes.values())
        if patch_channels:
            self.patches = _Patches(shapes.get("", ()), patch_channels, patch_size, patch_stride)
            features = self.patches.features
        self.stem = nn.Sequential(*_linear(features, width), nn.ReLU())
        self.blocks = nn.Sequential(
            *(
                _Residual(*_linear(width, width), nn.ReLU(), *_linear(width, width))
                for _ in range(blocks)
            )
        )
        self.policy_head = nn.Linear(width, num_actions)
        self.value_head = nn.Sequential(nn.Linear(width, num_values), _value_output(value_bound))

    def forward(self, observations: Any) -> tuple[Tensor, Tensor]:
        if self.patches is not None:
            return self._heads(self.patches(_as_quantities(observations)))
        parts = [
            _as_quantities(observations[name] if name else observations).reshape(-1, size)
            for name, size in self.sizes.items()
        ]
        return self._heads(torch.cat(parts, 1) if len(parts) > 1 else parts[0])

    def _heads(self, flat: Tensor) -> tuple[Tensor, Tensor]:
        features = self.blocks(self.stem(flat))
        return self.policy_head(features), self.value_head(features)


class _Patches(nn.Module):
    def __init__(self, shape: Sequence[int], channels: int, size: int, stride: int) -> None:
        super().__init__()
        if len(shape) != 3 or min(shape[1:]) < size:
            raise ValueError(
                f"patches need observations shaped (planes, height, width), at least {size} cells "
                f"a side, got {tuple(shape)}; pass patch_channels=0"
            )
        self.convolution = nn.Conv2d(shape[0], channels, size, stride)
        self.convolution.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.features = channels * math.prod((side - size) // stride + 1 for side in shape[1:])

    def forward(self, observations: Tensor) -> Tensor:
        patches: Tensor = self.convolution(observations).relu()
        return patches.permute(0, 2, 3, 1).reshape(-1, self.features)


class ValueScale(nn.Module):
    """Multiplies by `scale`, which training keeps at the size of the targets.

    The layers before it then work with numbers near 1, whatever the game's rewards are.
    """

    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(()))

    def forward(self, values: Tensor) -> Tensor:
        return values.float() * self.scale


class _Bounded(nn.Module):
    def __init__(self, bound: float) -> None:
        super().__init__()
        self.bound = bound

    def forward(self, values: Tensor) -> Tensor:
        return values.float().tanh() * self.bound


def _value_output(bound: float | None) -> nn.Module:
    return ValueScale() if bound is None else _Bounded(bound)


class _Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        branch: Tensor = self.layers(features)
        return (features + branch).relu()


def _convolution(inputs: int, outputs: int, kernel: int) -> tuple[nn.Module, nn.Module]:
    return (
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
    )


def _linear(inputs: int, outputs: int) -> tuple[nn.Module, nn.Module]:
    return nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)


def _as_quantities(observations: Tensor) -> Tensor:
    """Turn integer observations into floats of the default dtype, and leave floats as they are."""
    return observations * 1.0
