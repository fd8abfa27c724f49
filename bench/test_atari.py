"""Breakout by planning and by learning, and what a Gymnasium step costs in a search."""

import copy
import time
import timeit
from random import Random

import gymnasium as gym
import pytest

import quickwood as qw
from bench.scoreboard import Figure, Row, ceiling
from bench.training import peak_memory, reports_of, start_training
from quickwood.games.gymnasium import from_env

BREAKOUT = "gymnasium:ALE/Breakout-v5"
HUMAN = 31  # Mnih et al. 2013, table 1
MILLION = 1_000_000


@pytest.fixture
def minutes(pytestconfig):
    return pytestconfig.getoption("minutes") or pytest.skip("needs --minutes 10 or 60")


@pytest.mark.parametrize(
    ("identifier", "keywords"),
    [("CartPole-v1", {}), ("FrozenLake-v1", {"is_slippery": False}), ("Taxi-v4", {})],
)
def test_step_ours(scoreboard, identifier, keywords):
    env = gym.make(identifier, **keywords)
    game = from_env(env)
    state = game.state_of(env, *env.reset(seed=0))

    def microseconds(call, number):
        times = timeit.repeat(call, lambda: env.reset(seed=0), number=number, repeat=200 // number)
        return 1e6 * min(times) / number

    row = Row(f"{identifier}, one step", "microseconds", 3, lower_is_better=True)
    copied = microseconds(lambda: copy.deepcopy(env).step(0), 5)
    ours = microseconds(lambda: game.next_state(state, 0), 5)
    scoreboard.record(row, Figure(ours, note=f"{copied:.0f} with deepcopy"))
    scoreboard.record(row, Figure(microseconds(lambda: env.step(0), 5)), peer="env.step")


@pytest.mark.usefixtures("minutes")
def test_planning_ours(scoreboard):
    """The loop of docs/gymnasium.md, on the real environment with its sticky actions."""
    env = gym.make("ale_py:ALE/Breakout-v5")
    env.reset(seed=0)
    start, score, over, passed = time.perf_counter(), 0, False, "never"
    game = from_env(env)
    player = qw.Player(game, game.lookahead(seed=0), simulations=32, algorithm=qw.UCT(), seed=0)
    while not over and (seconds := time.perf_counter() - start) < 600:
        _, reward, over, _, info = env.step(player.act(game.state_of(env)))
        passed = f"after {seconds:.0f} s" if score <= HUMAN < score + reward else passed
        score += reward
    note = f"passed {HUMAN} {passed}; {info['lives']} lives left at {seconds:.0f} s"
    row = Row("Breakout, planning for 10 minutes", "points", HUMAN + 1, relative=False)
    scoreboard.record(row, Figure(score, note=note))


def test_learning_ours(scoreboard, minutes, tmp_path):
    """With `--minutes 60` it goes on past the hour, until the replay has a million positions."""
    run, peak, budget = tmp_path / "run", 0, minutes
    while True:
        training = start_training(BREAKOUT, run, "--minutes", budget, "--seed", 0)
        peak = max(peak, peak_memory(training))
        positions = reports_of(run)[-1]["positions"]
        if minutes < 60 or positions >= MILLION:
            break
        budget *= 1.03 * MILLION / positions

    workload = f"Breakout, {budget:.0f} minutes of training"
    disk = sum(path.stat().st_size for path in run.glob("replay/*"))
    note = f"{positions:,} positions of 4 frames, {disk / 2**20:,.1f} MiB on disk"
    scoreboard.record(ceiling(workload, "MiB at the peak", 2048), Figure(peak / 1024, note=note))

    game, random = qw.load_game(BREAKOUT), Random(0)

    def mean_score(player, games):
        return Figure(qw.match(game, [player], games=games, seed=0).returns.mean())

    by_luck = mean_score(lambda state: random.choice(game.legal_actions(state)), 100)
    for mode, simulations in (("network alone", 0), ("16 simulations", 16)):
        row = Row(f"{workload}, {mode}", "points", 2)
        scoreboard.record(row, by_luck, peer="random play")
        scoreboard.record(
            row, mean_score(qw.load_player(run, game=game, simulations=simulations), 16)
        )
