"""Atari games play as ale-py's own environments do."""

from collections import Counter
from random import Random

import ale_py
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

import quickwood as qw
from programs import run_program
from quickwood.games.gymnasium import from_env
from quickwood.states import States

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")
FIRE, RIGHT = 1, 2


@pytest.fixture(scope="module")
def breakout():
    return qw.load_game("gymnasium:ALE/Breakout-v5")


def shrunk(screen):
    """The mean of each area, on a grid that both sizes divide."""
    fine = screen.repeat(2, axis=0).repeat(21, axis=1)
    return np.floor(fine.reshape(84, 5, 84, 40).mean(axis=(1, 3)) + 0.5)


@pytest.mark.parametrize("name", ["Breakout", "SpaceInvaders"])
@pytest.mark.parametrize("watched", [True, False])
def test_frames_scores_and_lives_are_those_of_a_console_that_is_never_restored(name, watched):
    game = qw.load_game(f"gymnasium:ALE/{name}-v5(repeat_action_probability=0.0)")
    env = gym.make(f"{name}NoFrameskip-v4", obs_type="grayscale")
    frames, choices = [env.reset(seed=0)[0]] * 4, Random(0)
    state, total = game.initial_state(), 0
    for move in range(120):
        action = choices.randrange(game.num_actions)
        game.next_state(state, 0)
        state = game.next_state(state, action)
        steps = [env.step(action) for _ in range(4)]
        frames.append(np.maximum(steps[2][0], steps[3][0]))
        total += sum(step[1] for step in steps)
        assert (state.score, state.lives) == (total, steps[3][4]["lives"])
        if watched:
            game.observation(state)
        if move % 30 == 1:
            assert (game.observation(state) == list(map(shrunk, frames[-4:]))).all()
    assert total > 0 or state.lives < game.initial_state().lives


def test_sticky_actions_have_the_odds_of_the_real_console(breakout):
    start, odds = breakout.initial_state(), Counter()
    assert breakout.current_player(breakout.next_state(start, 0)) == 0
    chance = breakout.next_state(start, RIGHT)
    for outcome, probability in breakout.chance_outcomes(chance):
        odds[breakout.next_state(chance, outcome).snapshot] += probability

    env, seen = gym.make("ALE/Breakout-v5", obs_type="ram").unwrapped, Counter()
    env.reset(seed=0)
    saved = env.clone_state()
    for _ in range(600):
        env.restore_state(saved)
        env.step(RIGHT)
        seen[env.clone_state().serialize()] += 1 / 600
        for _ in range(2):
            env.step(0)
    assert seen.keys() <= odds.keys()
    assert {each: seen[each] for each in odds} == pytest.approx(odds, abs=0.05)


def test_the_points_of_a_sticky_step_are_not_discounted(breakout):
    def nothing_to_come(batch):
        return None, np.zeros(len(batch))

    state, choices = breakout.initial_state(), Random(0)
    while (after := breakout.play(state, choices.randrange(4), choices)).score == 0:
        state = breakout.initial_state() if after.over else after
    player = qw.Player(breakout, nothing_to_come, simulations=4, algorithm=qw.UCT())
    assert player.think(state).q.tolist() == [after.score] * 4


@pytest.mark.parametrize("identifier", ["ALE/Breakout-v5", "Breakout-v0", "ALE/MiniatureGolf-v5"])
def test_the_live_loop_follows_the_game_and_never_disturbs_it(identifier):
    env, twin = gym.make(identifier), gym.make(identifier)
    game, choices, total = from_env(env), Random(1), 0
    env.reset(seed=0), twin.reset(seed=0)
    state = game.state_of(env)
    player = qw.Player(game, game.lookahead(1), simulations=2)
    for _ in range(150):
        player.act(state)
        action, earlier = choices.randrange(4), game.observation(state)
        screen, reward, *_, info = env.step(action)
        assert (screen == twin.step(action)[0]).all()
        state, total = game.state_of(env), total + reward
        assert (state.score, state.lives) == (total, info["lives"])
        assert (game.observation(state)[:3] == earlier[1:]).all()
        if state.over:
            break


def test_an_environment_with_wrappers_is_searched_through_them():
    env = gym.make("ALE/Breakout-v5", obs_type="grayscale", repeat_action_probability=0.0)
    env = wrappers.FrameStackObservation(wrappers.TransformReward(env, lambda r: r + 1), 2)
    game = from_env(env)
    env.reset(seed=0)
    state = game.state_of(env, env.step(FIRE)[0])
    for action in (RIGHT, 0, 3, 3):
        game.next_state(state, RIGHT)
        state = game.next_state(state, action)
        assert (game.observation(state) == env.step(action)[0]).all()
    assert state.total == 4


def test_actions_stick_through_wrappers_too():
    game = qw.load_game("gymnasium:ALE/Breakout-v5(obs_type='ram')")
    assert game.observation(game.start()).shape == (128,)
    assert game.chance_outcomes(game.next_state(game.start(), RIGHT)) == [(0, 0.25), (1, 0.75)]


def test_a_game_that_waits_is_made_to_serve_in_each_life():
    game = qw.load_game("gymnasium:ALE/Breakout-v5(serve_within=3)")
    state, luck, actions = game.start(), Random(0), []
    while not game.is_terminal(state):
        actions.append(game.legal_actions(state)[0])
        state = game.play(state, actions[-1], luck)
    assert (actions[:5], actions.count(FIRE), state.lives) == ([0, 0, 0, FIRE, 0], 5, 0)


@pytest.mark.parametrize(
    ("keywords", "lives"), [("one_life=True", 4), ("max_num_frames_per_episode=42", 5)]
)
def test_a_game_may_end_early(keywords, lives):
    game = qw.load_game(f"gymnasium:ALE/Breakout-v5({keywords})")
    state, luck = game.start(), Random(0)
    while not game.is_terminal(state):
        state = game.play(state, FIRE, luck)
    assert state.lives == lives


def test_a_state_is_charged_for_its_snapshot_and_one_frame(breakout):
    parent = breakout.next_state(breakout.initial_state(), 0)
    breakout.observation(parent)
    child = breakout.next_state(parent, 0)
    least = len(child.snapshot) + 84 * 84
    assert least < States(breakout).measure(child, parent, 1)[0] < least + 1000


def test_planning_returns_the_first_serve(breakout):
    player = qw.Player(
        breakout, breakout.lookahead(seed=0), simulations=24, algorithm=qw.UCT(), seed=0
    )
    luck = Random(0)
    state = breakout.play(breakout.start(), FIRE, luck)
    for _ in range(28):  # a ball that is missed is lost after 25
        state = breakout.play(state, player.act(state), luck)
    assert state.lives == 5


def test_training_starts_and_resumes(tmp_path):
    name = "gymnasium:ALE/Breakout-v5(max_moves=20)"
    config = {"simulations": 2, "network": "mlp(width=16)", "ladder": False, "tensorboard": False}
    for games in (4, 6):
        qw.train(name, tmp_path, config=config | {"games": games}, quiet=True)
    player = qw.load_player(tmp_path, game=name, simulations=4)
    assert player.act(player.game.start()) in range(4)
    assert max(tmp_path.glob("replay/*")).name.split("-")[1:3] == ["000000000120", "0000000006"]


def test_a_cartridge_that_is_not_restored_faithfully_is_refused():
    with pytest.raises(qw.GameError, match="tic_tac_toe_3d cannot be searched"):
        qw.load_game("gymnasium:ALE/TicTacToe3D-v5")


def test_loading_prints_nothing():
    assert run_program("import quickwood; quickwood.load_game('gymnasium:Pong-v4')") == ""
