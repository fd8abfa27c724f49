"""The residual network that both sides of a benchmark get."""

import numpy as np
import torch

from bench.openings import openings, play
from bench.python_games import ConnectFour
from quickwood.nn import ResNet


def make_network(channels: int, blocks: int) -> ResNet:
    """Untrained, but with batch statistics from real positions, which spread its outputs."""
    torch.manual_seed(0)
    network = ResNet((2, 6, 7), 7, channels=channels, blocks=blocks)
    game = ConnectFour()
    planes = np.stack([game.observation(play(game, moves)) for moves in openings(256)])
    torch.optim.swa_utils.update_bn([torch.from_numpy(planes).float()], network)
    return network.eval()
