"""Long use and sudden death: memory stays flat, nothing is left behind, and no work is lost."""

import gc
import json
import multiprocessing
import signal
import sys
import time
from random import Random

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

import quickwood as qw
from bench.scoreboard import Figure, Row, ceiling
from quickwood.nn import ResidualMLP
from quickwood.training import survey

MOVES = 100_000
KILLS = 100
CONNECT_FOUR = qw.load_game("connect-four")
SETTINGS = {
    "network": "mlp(width=16, blocks=1)",
    "simulations": 4,
    "batch_size": 32,
    "actors": 1,
    "parallel_games": 8,
    "checkpoint_seconds": 0.005,
    "check": False,
    "ladder": False,
    "tensorboard": False,
    "mixed_precision": False,
    "symmetries": False,
}


class Race:
    """Rivals add 1 to 3 to a total, and whoever reaches 40 wins. A state is the moves so far."""

    num_actions, num_players, returns_range = 3, 2, (-1, 1)

    def initial_state(self):
        return []

    def current_player(self, state):
        return len(state) % 2

    def legal_actions(self, state):
        return [0, 1, 2]

    def next_state(self, state, action):
        return [*state, action + 1]

    def is_terminal(self, state):
        return sum(state) >= 40

    def returns(self, state):
        first = (1 if len(state) % 2 else -1) * self.is_terminal(state)
        return first, -first

    def observation(self, state):
        return np.array([sum(state), len(state)], np.float32)


def by_remainder(batch):
    return None, np.array([sum(state) % 4 / 4 for state in batch.states])


by_remainder.version = 0

PLAYERS = {
    "rollouts": lambda: qw.Player(CONNECT_FOUR, simulations=100, temperature=1, seed=0),
    "Python game": lambda: qw.Player(Race(), by_remainder, simulations=8, temperature=1, seed=0),
    "torch module": lambda: qw.Player(
        CONNECT_FOUR,
        qw.TorchEvaluator(ResidualMLP((2, 6, 7), 7, width=16, blocks=1), "cpu", "float32"),
        simulations=2,
        temperature=1,
        cache="256KiB",  # full before the first reading
        seed=0,
    ),
}


def play(player, moves):
    game = player.game
    state = game.initial_state()
    for _ in range(moves):
        state = game.next_state(state, player.act(state))
        if game.is_terminal(state):
            state = game.initial_state()


def holdings(player):
    """Bytes, Python's blocks and threads, with no tree."""
    player.reset()
    gc.collect()
    process = psutil.Process()
    return np.array([process.memory_info().rss, sys.getallocatedblocks(), process.num_threads()])


@pytest.mark.parametrize("kind", PLAYERS)
def test_a_player_holds_no_more_after_many_moves(scoreboard, kind):
    player = PLAYERS[kind]()
    play(player, MOVES // 10)
    before = holdings(player)
    play(player, MOVES)
    grown, blocks, threads = holdings(player) - before
    row = ceiling(f"{MOVES:,} moves, {kind}", "KiB grown", 1024)
    scoreboard.record(row, Figure(max(grown, 0) / 1024, note=f"{blocks:+} Python blocks"))
    assert grown < 1 << 20
    assert blocks < 200
    assert threads <= 0


def train(run, **budget):
    qw.train("tic-tac-toe", run, config=SETTINGS | budget, device="cpu", seed=0, quiet=True)


def newest_state(run):
    paths = [path for path in run.glob("checkpoints/*") if path.name.isdecimal()]
    return json.loads((max(paths) / "state.json").read_text())["state"] if paths else None


def stored_games(run):
    """The number of each game, once for each stretch of rows that it has."""
    numbers = []
    for shard in sorted(run.glob("replay/*.parquet")):
        column = pq.ParquetFile(shard).read(["game"], use_threads=False)["game"].to_numpy()
        numbers += column[np.diff(column, prepend=-1) != 0].tolist()
    return numbers


def kill_in_training(run, delay):
    """`delay` counts from the first write, so that no kill is spent on the start."""

    def written():
        return (run / "run.json").exists() and (run / "run.json").stat().st_mtime_ns

    before = written()
    child = multiprocessing.get_context("fork").Process(
        target=train, args=[run], kwargs={"minutes": 60}
    )
    child.start()
    while written() == before and child.is_alive():
        time.sleep(0.002)
    time.sleep(delay)
    child.kill()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def test_training_that_is_killed_resumes_with_all_that_it_saved(
    scoreboard, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(survey, "_SECONDS", 0.005)
    train(tmp_path / "warm", games=40)  # imports what each child needs
    run, random = tmp_path / "run", Random(0)
    last, games, torn = dict.fromkeys(["seconds", "games", "positions", "steps"], 0), [], 0
    for kill in range(KILLS):
        kill_in_training(run, random.uniform(0, 0.3) if kill else 0)
        torn += any(run.rglob("*.partial"))
        earlier, games = games, stored_games(run)
        assert games == list(range(len(games)))
        assert len(games) >= len(earlier)
        if state := newest_state(run):
            assert all(state[total] >= last[total] for total in last)
            assert state["games"] <= len(games)
            last = {total: state[total] for total in last}
            player = qw.load_player(run, simulations=2, device="cpu")
            assert player.act(player.game.initial_state()) in range(9)
    train(run, games=len(games) + 20)
    assert stored_games(run) == list(range(len(games) + 20))
    assert newest_state(run)["steps"] > last["steps"] > 0
    assert not caplog.text
    assert not [*run.rglob("*.partial"), *run.rglob("*.damaged")]
    row = Row(f"training killed {KILLS} times", "resumed", KILLS, relative=False)
    note = f"{torn} kills left a file half written; {last['steps']:,} steps, {len(games):,} games"
    scoreboard.record(row, Figure(KILLS, note=note))
