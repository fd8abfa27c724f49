"""Runs that take a moment, and ways to look into their folders."""

import json

import pyarrow.parquet as pq
from torch import nn

import quickwood as qw

SMALL = {
    "network": "mlp(width=32, blocks=1)",
    "simulations": 8,
    "batch_size": 64,
    "actors": 1,
    "parallel_games": 16,
    "check": False,
    "ladder": False,
    "tensorboard": False,
}


def train(game, folder, games=60, network=None, **settings):
    config = SMALL | {"games": games} | settings
    if network is not None:
        del config["network"]
    return qw.train(game, folder, network=network, config=config, seed=0, quiet=True)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def checkpoints(folder):
    return sorted(path for path in folder.glob("checkpoints/*") if path.name.isdecimal())


def state_of(folder):
    return json.loads((checkpoints(folder)[-1] / "state.json").read_text())["state"]


def shards(folder):
    return sorted(folder.glob("replay/*.parquet"))


def stored_games(folder):
    return sorted(set(pq.read_table(shards(folder))["game"].to_pylist()))


def flip_a_byte(path):
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)


class Linear(nn.Module):
    """A user's network for tic-tac-toe."""

    def __init__(self, hidden=16):
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.LazyLinear(hidden), nn.Linear(hidden, 10))

    def forward(self, observations):
        outputs = self.layers(observations)
        return outputs[:, :9], outputs[:, 9].tanh()
