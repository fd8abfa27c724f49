"""Policy and value networks that suit most games."""

import math
from collections.abc import Sequence

from torch import Tensor, nn

_HEAD_CHANNELS = 2
_VALUE_WIDTH = 64


class ResNet(nn.Module):
    """AlphaZero's convolutional tower (Silver et al. 2017), for `[planes, height, width]` boards.

    Returns logits `[n, num_actions]` and values `[n, num_values]` between -1 and 1.
    """

    def __init__(
        self,
        observation_shape: Sequence[int],
        num_actions: int,
        *,
        channels: int = 64,
        blocks: int = 5,
        num_values: int = 1,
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
            nn.Tanh(),
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self.blocks(self.stem(_as_quantities(observations)))
        return self.policy_head(features), self.value_head(features)


class ResidualMLP(nn.Module):
    """Fully connected residual blocks on the flattened observation, which may have any shape.

    Returns logits `[n, num_actions]` and values `[n, num_values]` between -1 and 1.
    """

    def __init__(
        self,
        observation_shape: Sequence[int],
        num_actions: int,
        *,
        width: int = 256,
        blocks: int = 2,
        num_values: int = 1,
    ) -> None:
        super().__init__()
        self.num_features = math.prod(observation_shape)
        self.stem = nn.Sequential(*_linear(self.num_features, width), nn.ReLU())
        self.blocks = nn.Sequential(
            *(
                _Residual(*_linear(width, width), nn.ReLU(), *_linear(width, width))
                for _ in range(blocks)
            )
        )
        self.policy_head = nn.Linear(width, num_actions)
        self.value_head = nn.Sequential(nn.Linear(width, num_values), nn.Tanh())

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        flat = _as_quantities(observations).reshape(-1, self.num_features)
        features = self.blocks(self.stem(flat))
        return self.policy_head(features), self.value_head(features)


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
