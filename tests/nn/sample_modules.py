"""Small modules, and a comparison with their plain outputs."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn

from quickwood.nn import ResidualMLP, ResNet

native_bfloat16 = pytest.mark.skipif(
    not torch.cpu._is_avx512_bf16_supported(), reason="needs a CPU with bfloat16"
)
SHAPE = (2, 6, 7)


@dataclass
class Batch:
    observations: object

    def __len__(self):
        arrays = self.observations
        return len(next(iter(arrays.values())) if isinstance(arrays, dict) else arrays)


class Net(nn.Module):
    """A module whose forward pass is `body(self, x)`."""

    def __init__(self, body, **parts):
        super().__init__()
        self.body = body
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.body(self, x)


def boards(count, seed=0):
    return Batch(np.random.default_rng(seed).integers(2, size=(count, *SHAPE), dtype=np.uint8))


def with_statistics(module):
    """Give the batch norms values for which a wrong fold shows."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            for tensor in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                if tensor is not None:
                    tensor.data += torch.rand(len(tensor)) - 0.5
    return module


def resnet(channels=8):
    return with_statistics(ResNet(SHAPE, 7, channels=channels, blocks=2))


def mlp():
    return with_statistics(ResidualMLP(SHAPE, 7))


def tower(features, **parts):
    """A network around `features(self, x)`, which returns `[n, 32, 6, 7]`."""

    def body(self, x):
        outputs = self.head(features(self, x).flatten(1))
        return outputs[:, :7], outputs[:, 7]

    layers = {
        "conv": nn.Conv2d(2, 32, 3, padding=1),
        "inner": nn.Conv2d(32, 32, 3, padding="same"),
        "norm": nn.BatchNorm2d(32),
        "head": nn.Linear(32 * 42, 8),
    }
    return with_statistics(Net(body, **(layers | parts)))


def basic(self, x):
    return self.norm(self.conv(x)).relu()


def assert_like_eager(outputs, module, batch, tolerance=1e-4, dtype=torch.float32):
    flags = [(layer, layer.training) for layer in module.modules()]
    with torch.no_grad():
        expected = module.eval()(torch.tensor(batch.observations, dtype=dtype))
    for layer, training in flags:
        layer.training = training
    for output, wanted in zip(outputs, expected, strict=True):
        assert output.dtype == np.float32
        np.testing.assert_allclose(output, wanted.float(), atol=tolerance, rtol=tolerance)


def is_fused(evaluator):
    return evaluator._snapshot._form.fused
