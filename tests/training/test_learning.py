"""Training learns each kind of game."""

import json
import time

import numpy as np
import pytest
import torch
from small_runs import Linear, train

import quickwood as qw
from sample_games import Altered, Nim, RandomTree, play


def test_the_network_alone_learns_nim(tmp_path):
    game = Altered(Nim((2, 3, 3)), observation=lambda state: np.eye(4, dtype=bool)[list(state[0])])
    player = train(game, tmp_path, games=1500, simulations=32, network="mlp(width=64, blocks=1)")
    states = [(heaps, 0) for heaps in np.ndindex(3, 4, 4) if np.bitwise_xor.reduce(heaps)]
    states = [state for state in states if sum(state[0]) < 7]
    for state, each in zip(
        states, qw.search(game, states, player.evaluator, simulations=0), strict=True
    ):
        assert np.bitwise_xor.reduce(game.next_state(state, each.action)[0]) == 0


class Doors:
    """Each player in turn picks a door, and the one that is shown pays a multiple of `scale`."""

    num_actions = 3

    def __init__(self, players, scale):
        self.num_players, self.scale = players, scale

    def initial_state(self):
        return None, ()

    def current_player(self, state):
        return qw.CHANCE if state[0] is None else len(state[1])

    def chance_outcomes(self, state):
        return None

    def legal_actions(self, state):
        return [0, 1, 2]

    def next_state(self, state, action):
        return (action % 3, ()) if state[0] is None else (state[0], (*state[1], action))

    def is_terminal(self, state):
        return len(state[1]) == self.num_players

    def returns(self, state):
        picks = [*state[1], *[-1] * self.num_players][: self.num_players]
        return [self.scale * (seat + 1) * (pick == state[0]) for seat, pick in enumerate(picks)]

    def observation(self, state):
        return {"door": np.eye(3, dtype=np.float32)[state[0]], "turn": np.int64(len(state[1]))}


@pytest.mark.parametrize(("players", "scale"), [(1, 1e-4), (1, 1e5), (3, 100)])
def test_values_of_any_scale_are_learnt_for_every_seat(tmp_path, players, scale):
    game = Doors(players, scale)
    train(game, tmp_path, games=4000 // players, simulations=40, opening_moves=0, temperature=0)
    module = qw.load_player(tmp_path, game=game).evaluator.module
    logits, values = module({"door": torch.eye(3), "turn": torch.zeros(3, dtype=torch.int64)})
    assert logits.argmax(dim=1).tolist() == [0, 1, 2]
    assert values.detach().numpy() / scale == pytest.approx(
        np.tile(np.arange(1, players + 1), (3, 1)), abs=0.35
    )


def test_the_users_module_ends_with_the_weights_that_the_run_holds(tmp_path):
    network, loaded = Linear(), Linear()
    train("tic-tac-toe", tmp_path, network=network)
    qw.load_player(tmp_path, network=loaded)
    assert all(map(torch.equal, network.parameters(), loaded.parameters()))


def test_a_resnet_and_several_actors_play_exactly_the_games_asked_for(tmp_path):
    train("connect-four", tmp_path, games=41, actors=3, network="resnet(channels=8, blocks=1)")
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["games"] == 41
    assert last["steps"] == pytest.approx(4 * last["positions"] / 64, rel=0.2)
    assert sum(last["time"].values()) == pytest.approx(1)


def test_training_leaves_torch_as_it_was(tmp_path):
    threads, random = torch.get_num_threads(), torch.get_rng_state()
    with torch.no_grad():
        train("tic-tac-toe", tmp_path, actors=2)
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), random)


def test_a_million_actions_cost_nothing_on_disk(tmp_path):
    tree = RandomTree(0)
    game = Altered(
        tree,
        num_actions=10**6,
        legal_actions=lambda state: [200_000 * action for action in tree.legal_actions(state)],
        next_state=lambda state, action: tree.next_state(state, action // 200_000),
    )
    player = train(game, tmp_path, games=6, batch_size=8, network="mlp(width=2, blocks=0)")
    assert player.act(play(game, []), simulations=4) in game.legal_actions(())
    assert sum(path.stat().st_size for path in tmp_path.glob("replay/*")) < 50_000


def test_the_ladder_gives_up_a_match_that_it_cannot_pay_for():
    from quickwood.training.ladder import Ladder
    from sample_evaluators import uniform

    def slowly(state, action):
        time.sleep(0.02)
        return Nim().next_state(state, action)

    ladder = Ladder(Altered(Nim(), next_state=slowly), seed=0)
    ladder.climb(uniform, elapsed=5, left=100)
    assert ladder.results == {"network": {}, "search": {}}
    quick = Ladder(Nim(), seed=0)
    for elapsed in (100, 200):
        quick.climb(uniform, elapsed, left=100)
    assert quick.results["search"]["random"] > 0.7 > quick.results["network"]["random"]


def test_tensorboard_gets_the_metrics(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train("tic-tac-toe", tmp_path, tensorboard=None)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert events.Scalars("games")[-1].value == 60
