"""Games, players and evaluators are copied, pickled and sent to other processes."""

import copy
import multiprocessing
import pickle

import pytest
import torch

import quickwood as qw
from quickwood.nn import ResNet
from quickwood.nn.hardware import torch_threads
from sample_evaluators import plain
from sample_games import Nim

GAME = qw.load_game("connect-four")
COPIES = pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)


def players():
    torch.manual_seed(0)
    network = qw.TorchEvaluator(ResNet((2, 6, 7), 7, channels=32, blocks=1), "cpu", "float32")
    options = {"simulations": 60, "temperature": 1, "seed": 0}
    return [
        qw.Player(GAME, **options),
        qw.Player(Nim(), **options),
        qw.Player(GAME, network, **options),
    ]


def first_thought(player):
    (analysis,) = plain([player.think(player.game.initial_state())])
    return analysis["action"], analysis["visits"]


@COPIES
def test_a_copy_of_a_player_starts_afresh_and_leaves_the_original_alone(duplicate):
    for player in players():
        player.nickname = "first"
        first, root = first_thought(player), player.tree()
        twin = duplicate(player)
        assert (first_thought(twin), twin.nickname) == (first, "first")
        assert root.children


def test_a_deep_copy_of_an_evaluator_follows_its_own_module():
    evaluator = players()[-1].evaluator
    twin = copy.deepcopy(evaluator)
    twin.module.stem[0].weight.data += 1
    assert (evaluator.version, twin.version) == (0, 1)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_players_that_have_played_go_on_in_another_process(method):
    originals = players()
    expected = list(map(first_thought, originals))
    with torch_threads(2):
        torch.ones(1 << 22).tanh()  # starts OpenMP's threads
        pool = multiprocessing.get_context(method).Pool(1)
    with pool:
        assert pool.map_async(first_thought, originals).get(timeout=120) == expected
