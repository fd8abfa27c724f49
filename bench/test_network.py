"""Search through a residual network. Both sides get the same module, and all their defaults."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import quickwood as qw
from bench import ours
from bench.openings import openings, play
from bench.peers import gumbel
from bench.python_games import ConnectFour
from bench.scoreboard import Figure, Row
from bench.timing import median_figure, time_round
from quickwood.nn import ResNet

TREES, SIMULATIONS, ROUNDS = 256, 200, 3
SIZES = pytest.mark.parametrize(("channels", "blocks"), [(64, 5), (32, 2)])


def speed_row(channels, blocks):
    return Row(f"ResNet {channels} x {blocks}, {TREES} x {SIMULATIONS}", "sims/s", 4)


def make_network(channels, blocks):
    """Untrained, but with batch statistics from real positions, which spread its outputs."""
    torch.manual_seed(0)
    network = ResNet((2, 6, 7), 7, channels=channels, blocks=blocks)
    game = ConnectFour()
    planes = np.stack([game.observation(play(game, moves)) for moves in openings(TREES)])
    torch.optim.swa_utils.update_bn([torch.from_numpy(planes).float()], network)
    return network.eval()


@SIZES
def test_resnet_ours(measure, scoreboard, channels, blocks):
    network = make_network(channels, blocks)
    searcher = ours.Searcher(openings(TREES), simulations=SIMULATIONS)
    row = speed_row(channels, blocks)

    def metered():
        return searcher.run_metered(qw.TorchEvaluator(network).for_search())

    timed = [time_round(metered) for _ in range(ROUNDS)]
    shares = [Figure(100 * each.work.evaluator_seconds / each.seconds) for each in timed]
    share_row = Row(row.workload, "% in network", 90, relative=False)
    scoreboard.record(share_row, median_figure(shares))

    # A bare module cannot be metered, so its evaluations are those of the same seeded search above.
    evaluations = timed[0].work.evaluations
    measure(row, lambda: replace(searcher.run(network), evaluations=evaluations), rounds=ROUNDS)


@SIZES
def test_resnet_peer(measure, channels, blocks):
    network = make_network(channels, blocks)
    searcher = gumbel.Searcher(openings(TREES), network, simulations=SIMULATIONS)
    row = speed_row(channels, blocks)
    measure(row, searcher.run, peer="gumbel-mcts", rounds=ROUNDS, warm_up=lambda: searcher.run(5))
