"""A training loop of your own, on `qw.self_play`."""

from itertools import islice

import numpy as np
import torch
from torch.nn import functional

import quickwood as qw
from quickwood.nn import ResidualMLP


def learn(rounds: int = 40) -> list[float]:
    """Returns each round's loss."""
    torch.manual_seed(0)
    game = qw.load_game("tic-tac-toe")
    net = ResidualMLP((2, 3, 3), game.num_actions, width=64, blocks=1)
    optimiser = torch.optim.AdamW(net.parameters(), lr=5e-3)
    # The games in progress take up each change of `net`.
    stream = qw.self_play(game, net, games=None, simulations=32, opening_moves=4, seed=0)

    losses = []
    for _ in range(rounds):
        episodes = list(islice(stream, 256))
        observations, legal, policies, targets = (
            torch.from_numpy(np.concatenate(column))
            for column in (
                [episode.observations for episode in episodes],
                [episode.dense_legal() for episode in episodes],
                [episode.dense_policies() for episode in episodes],
                [episode.value_targets for episode in episodes],
            )
        )
        for rows in torch.randperm(len(targets)).chunk(8):
            logits, values = net(observations[rows].float())
            loss = functional.cross_entropy(logits.masked_fill(~legal[rows], -1e4), policies[rows])
            loss = loss + functional.mse_loss(values[:, 0], targets[rows])
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        losses.append(loss.item())

    rivals = [qw.Player(game, net, simulations=16), qw.Player(game, simulations=16)]
    print("against rollouts,", qw.match(game, rivals, games=100, seed=0))
    return losses


if __name__ == "__main__":
    learn()
