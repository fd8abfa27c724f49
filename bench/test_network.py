"""Search through a residual network. Both sides get the same module, and all their defaults."""

from dataclasses import replace

import pytest
import torch
import torch.fx.experimental.optimization

import quickwood as qw
from bench import ours
from bench.networks import make_network
from bench.openings import openings
from bench.peers import gumbel
from bench.scoreboard import Figure, Row
from bench.timing import Work, median_figure, time_round

TREES, SIMULATIONS, ROUNDS = 256, 200, 3
SIZES = pytest.mark.parametrize(("channels", "blocks"), [(64, 5), (32, 2)])


def speed_row(channels, blocks):
    return Row(f"ResNet {channels} x {blocks}, {TREES} x {SIMULATIONS}", "sims/s", 4)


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


SELF_PLAY = {
    "as given": Row("self-play, ResNet 64 x 5", "sims/s", 5),
    "bf16": Row("self-play, ResNet 64 x 5, peer in bf16", "sims/s", 2),
}


def test_self_play_ours(measure):
    """Whole games from the empty board, with the noise and the temperature of the defaults."""
    game, network = qw.load_game("connect-four"), make_network(64, 5)

    def play_games():
        episodes = qw.self_play(game, network, games=TREES, simulations=SIMULATIONS, seed=0)
        return Work(sum(episode.simulations for episode in episodes))

    measure(list(SELF_PLAY.values()), play_games, rounds=1, warm_up=lambda: None)


@pytest.mark.parametrize("form", SELF_PLAY)
def test_self_play_peer(measure, form):
    """Its searches alone, from varied positions: the moves between them would only add time."""
    network = module = make_network(64, 5)
    if form == "bf16":
        module = torch.fx.experimental.optimization.fuse(module)
        module.to(torch.bfloat16, memory_format=torch.channels_last)

        def network(boards):
            logits, values = module(boards.to(torch.bfloat16, memory_format=torch.channels_last))
            return logits.float(), values.float()

    searcher = gumbel.Searcher(openings(TREES), network, simulations=SIMULATIONS)
    warm_up = lambda: searcher.run(5)  # noqa: E731
    measure(SELF_PLAY[form], searcher.run, peer="gumbel-mcts", rounds=ROUNDS, warm_up=warm_up)
