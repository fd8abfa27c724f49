"""The PyTorch side of quickwood: networks, and the evaluator that runs any module."""

from quickwood.nn.evaluator import TorchEvaluator
from quickwood.nn.networks import ResidualMLP, ResNet

__all__ = ["ResNet", "ResidualMLP", "TorchEvaluator"]
