"""What `quickwood train` reaches on its default settings."""

import json
import shutil
import time
from functools import cache

import pytest

import quickwood as qw
from bench.pons import mean_figure, mistake_rates, mistakes_of_run
from bench.scoreboard import Figure, ceiling
from bench.training import peak_memory, reports_of, start_training

MISTAKES = {10: 1.7, 60: 0.85}
POINTS = 10  # on the learning curve


def test_connect_four_ours(scoreboard, pons_folder, pytestconfig, tmp_path):
    minutes = pytestconfig.getoption("minutes") or pytest.skip("needs --minutes 10 or 60")
    run, copies = tmp_path / "run", [tmp_path / str(point) for point in range(1, POINTS)]
    with start_training("connect-four", run, "--minutes", minutes, "--seed", 0) as process:
        for copy in copies:  # scored afterwards, so that training has the cores to itself
            time.sleep(60 * minutes / POINTS)
            newest = max(run.glob("checkpoints/*[0-9]"))
            shutil.copytree(newest, copy / "checkpoints" / newest.name)
            shutil.copy(run / "run.json", copy)
    assert process.returncode == 0

    curve = []
    for copy in copies:
        state = json.loads(next(copy.glob("checkpoints/*/state.json")).read_text())["state"]
        curve.append(f"{state['seconds'] / 60:.1f}: {mistakes_of_run(copy, pons_folder).value:.2f}")
    player = qw.load_player(run, simulations=600)
    final = mean_figure(
        mistake_rates(pons_folder, player.game, lambda states: list(map(player.act, states)))
    )
    reports = reports_of(run)
    note = f"{final.note}; {reports[-1]['positions']:,} positions; by minute {', '.join(curve)}"
    workload = f"Connect Four, {minutes} minutes"
    scoreboard.record(
        ceiling(workload, "% mistakes", MISTAKES[minutes]), Figure(final.value, note=note)
    )

    sampling, learning = (
        sum(each["time"][name] for each in reports) for name in ("sampling", "learning")
    )
    scoreboard.record(
        ceiling(workload, "% sampling", 10), Figure(100 * sampling / (sampling + learning))
    )
    early, late = (
        max(each["memory"] for each in reports[:end]) for end in (len(reports) // 4, None)
    )
    growth = Figure(100 * (late / early - 1), note=f"{late / 2**20:.0f} MiB at the peak")
    scoreboard.record(ceiling(workload, "% memory growth", 10), growth)


def can_lose(player):
    """Whether any line of play, from either seat, beats `player`."""
    game = player.game

    @cache
    def loses(state, seat):
        if game.is_terminal(state):
            return game.returns(state)[seat] < 0
        player.reset()
        ours = game.current_player(state) == seat
        actions = [player.act(state)] if ours else game.legal_actions(state)
        return any(loses(game.next_state(state, action), seat) for action in actions)

    return any(loses(game.initial_state(), seat) for seat in (0, 1))


def test_tic_tac_toe_ours(scoreboard, tmp_path):
    beaten = {"with search": 0, "network alone": 0}
    for seed in range(5):
        run = tmp_path / str(seed)
        assert start_training("tic-tac-toe", run, "--minutes", 0.5, "--seed", seed).wait() == 0
        beaten["with search"] += can_lose(qw.load_player(run))
        beaten["network alone"] += can_lose(qw.load_player(run, simulations=0))
    for mode, count in beaten.items():
        scoreboard.record(
            ceiling(f"tic-tac-toe, 30 s, {mode}", "seeds that lose", 0), Figure(count)
        )


def test_replay_memory_ours(scoreboard, tmp_path):
    """The cheapest search and little learning fill the replay in a minute."""
    settings = ["simulations=1", "algorithm=gumbel", "reuse=0.1", "window=1", "opening_moves=0"]
    peaks, positions = [], []
    for games in (54_000, 540_000):
        options = ["--games", games, "--network", "mlp(width=32, blocks=0, patch_channels=0)"]
        options += [f"--set={setting}" for setting in settings]
        peaks.append(peak_memory(start_training("connect-four", tmp_path / str(games), *options)))
        positions.append(reports_of(tmp_path / str(games))[-1]["positions"])
    note = ", ".join(
        f"{peak / 1024:.0f} MiB at {count:,}" for peak, count in zip(peaks, positions, strict=True)
    )
    row = ceiling("ten times the stored positions", "% memory growth", 10)
    scoreboard.record(row, Figure(100 * (peaks[1] / peaks[0] - 1), note=note))
