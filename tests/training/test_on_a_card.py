import json
import logging

import numpy as np
import pytest
import torch
from small_runs import SMALL, Linear, checkpoints, state_of, stored_games, train
from torch import nn

import quickwood as qw
from quickwood.training import architecture, plan
from quickwood.training.checkpoints import Checkpoints
from quickwood.training.folder import describe_network
from quickwood.training.presets import for_card
from quickwood.training.survey import survey_game
from sample_games import Altered
from simulated_card import SimulatedCard

GAME = qw.load_game("tic-tac-toe")


class Cramped(Linear):
    """Runs out of memory in a learning step of more than `most` positions."""

    def __init__(self, most):
        super().__init__()
        self.most = most

    def forward(self, observations):
        if self.training and len(observations) > self.most:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return super().forward(observations)


def test_a_learning_step_in_parts_is_the_step_of_the_whole(tmp_path, caplog):
    def weights(most):
        folder = tmp_path / str(most)
        train(GAME, folder, games=16, network=lambda: Cramped(most), batch_size=61)
        assert state_of(folder)["steps"] > 0
        return Checkpoints(folder).load(["training"]).tensors["training"]

    torch.testing.assert_close(weights(20), weights(61), atol=1e-5, rtol=1e-4)
    (warning,) = [each for each in caplog.records if each.levelno == logging.WARNING]
    assert "positions in a learning step" in warning.message


def test_self_play_in_training_keeps_two_batches_in_flight(tmp_path, monkeypatch):
    card, marks = SimulatedCard(), []
    card.mark = lambda: marks.append(1) or (lambda: None)
    monkeypatch.setattr("quickwood.nn.evaluator.card_of", lambda device: card)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    train(GAME, tmp_path, games=200)
    assert stored_games(tmp_path) == list(range(200))
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert 1 < last["batch"] <= SMALL["parallel_games"] / 2 < len(marks)


def test_a_run_grows_with_the_card(monkeypatch):
    game = qw.load_game("connect-four")
    survey, settings, cpu = survey_game(game), qw.Settings(minutes=5.0), torch.device("cpu")

    def choices(width):
        monkeypatch.setattr(plan, "multiprocessors", lambda device: width)
        monkeypatch.setattr(plan, "_evaluation_seconds", lambda *_: 1e-7)
        record = architecture.stock_record("auto", survey, plan.work_of(settings, cpu))
        made = plan.make_plan(game, survey, architecture.build_stock(record), settings, cpu)
        batch = for_card(game, {}, width).get("batch_size")
        return describe_network(record), made.actors, made.parallel_games, batch

    assert choices(40) == ("resnet(channels=64, blocks=5)", 1, 2048, None)
    assert choices(132) == ("resnet(channels=128, blocks=5)", 1, 8192, 2048)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.lstm = nn.Embedding(3, 16), nn.LSTM(16, 128, 2, batch_first=True)
        self.head = nn.Linear(128 + 18, 10)

    def forward(self, seen):
        states, _ = self.lstm(self.embed(seen["cells"]))
        outputs = self.head(torch.cat([states[:, -1], seen["board"].flatten(1)], 1))
        return outputs[:, :9], outputs[:, 9].tanh()


def with_tokens(state):
    board = GAME.observation(state)
    return {"board": board, "cells": (board[0] + 2 * board[1]).ravel().astype(np.int64)}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_recurrent_network_on_a_dict_trains_and_resumes_on_the_cpu(tmp_path, device):
    game = Altered(GAME, observation=with_tokens)
    config = {name: SMALL[name] for name in SMALL.keys() - {"network"}} | {"symmetries": False}
    for games, where in ((40, device), (60, "cpu"), (80, device)):
        module, steps = Recurrent(), state_of(tmp_path)["steps"] if checkpoints(tmp_path) else 0
        qw.train(game, tmp_path, network=module, config=config | {"games": games}, device=where)
        assert state_of(tmp_path)["steps"] > steps
        assert {weight.device.type for weight in module.parameters()} == {where}


@pytest.mark.gpu
def test_a_cards_memory_does_not_grow_with_the_replay(tmp_path):
    def peak(games):
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        config = SMALL | {"games": games, "network": "resnet", "parallel_games": 256}
        qw.train(GAME, tmp_path, config=config | {"batch_size": 512}, device="cuda")
        return torch.cuda.max_memory_allocated() - before

    assert peak(1000) * 1.2 > peak(8000)
