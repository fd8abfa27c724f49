"""Gymnasium's environments play as they do by themselves, and are left as they were."""

import pickle
import random
import tracemalloc
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from random import Random

import gymnasium as gym
import numpy as np
import pytest
import sample_environments as samples
from gymnasium import spaces, wrappers

import quickwood as qw
from programs import run_program
from quickwood.games.gymnasium import from_env
from quickwood.states import States

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")


def outcomes(game, state, probability=1.0):
    """The states after all listed chance, each with its probability."""
    if game.current_player(state) != qw.CHANCE:
        return [(state, probability)]
    return [
        each
        for outcome, share in game.chance_outcomes(state)
        for each in outcomes(game, game.next_state(state, outcome), probability * share)
    ]


def lake_at(place, steps, **keywords):
    env = gym.make("FrozenLake-v1", max_episode_steps=steps, **keywords)
    env.reset(seed=0)
    env.unwrapped.s = place
    return env


def value_iteration(table, steps, discount=1.0):
    """Q by place and action, with `steps` left."""
    values = np.zeros(len(table))
    for _ in range(steps):
        q = np.array(
            [
                [sum(p * (r + values[to] * (not end)) for p, to, r, end in each) for each in row]
                for row in (table[place].values() for place in table)
            ]
        )
        values = discount * q.max(axis=1)
    return q


@pytest.mark.parametrize(
    "identifier", [name for name, spec in gym.registry.items() if "gymnasium." in str(spec)]
)
def test_each_registered_environment_plays_or_is_refused_with_the_reason(identifier):
    try:
        env = gym.make(identifier)
    except (ImportError, gym.error.DependencyNotInstalled):
        pytest.skip("its package is not installed")
    if not isinstance(env.action_space, spaces.Discrete):
        reason = "continuous"
    else:
        family = type(env.unwrapped).__module__.split(".")[2]
        foreign = "random numbers to come"
        reason = {"box2d": "cannot be copied", "phys2d": foreign, "tabular": foreign}.get(family)
    if reason:
        with pytest.raises(qw.GameError, match=reason):
            from_env(env)
        return
    game = from_env(env, max_moves=10)
    observation, info = env.reset(seed=3)
    action = qw.Player(game, simulations=8).act(game.state_of(env, observation, info))
    assert env.action_space.contains(action)
    seeded = game.initial_state()
    seeded = game.next_state(seeded, 3) if game.current_player(seeded) == qw.CHANCE else seeded
    np.testing.assert_equal(seeded.observation, observation)


def stacked_cart():
    env = wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))
    env = wrappers.NormalizeReward(wrappers.NormalizeObservation(env))
    return wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 3))


def cart_with_a_closure():
    inner = gym.make("CartPole-v1")
    return wrappers.TransformReward(inner, lambda reward: reward + inner.unwrapped.state[0])


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3"),
        lambda: gym.make("Acrobot-v1", max_episode_steps=9),
        lambda: gym.make("FrozenLake8x8-v1", is_slippery=False),
        stacked_cart,
        cart_with_a_closure,
        samples.Pickled,
        samples.Forgetful,
    ],
)
def test_a_state_from_mid_episode_goes_on_as_the_environment_does(make):
    env, choices = make(), Random(0)
    game = from_env(env)
    env.reset(seed=1)
    for _ in range(3):
        observation, _, _, _, info = env.step(0)
    state, total = game.state_of(env, observation, info), 0
    for _ in range(40):
        action = choices.choice(game.legal_actions(state))
        game.next_state(state, 0)
        state = game.next_state(state, action)
        observation, reward, terminated, truncated, info = env.step(action)
        total += reward
        np.testing.assert_equal(state.observation, observation)
        assert game.returns(state) == (total,)
        assert (state.terminated, state.truncated) == (terminated, truncated)
        assert game.is_terminal(state) == (terminated or truncated)
        if "action_mask" in info:
            assert game.legal_actions(state) == np.flatnonzero(info["action_mask"]).tolist()
        if game.is_terminal(state):
            break
        assert game.state_key(state) == game.state_key(game.state_of(env, observation, info))


@pytest.mark.parametrize("identifier", ["FrozenLake-v1", "Blackjack-v1", "CartPole-v1"])
def test_searching_leaves_the_environment_as_it_was(identifier):
    env = wrappers.RecordEpisodeStatistics(gym.make(identifier))
    observation, info = env.reset(seed=0)
    before = pickle.dumps(env)
    game = from_env(env)
    qw.Player(game, simulations=50).act(game.state_of(env, observation, info))
    assert pickle.dumps(env) == before


def test_the_search_is_blind_to_the_luck_to_come():
    env = samples.Draws(lambda env: env.np_random.normal() + env.legacy.normal() + env.normal())
    game, found = from_env(env), set()
    for seed in range(3):
        env.reset(seed=seed)
        env.legacy.seed(seed)
        env.normal = np.random.default_rng(seed).normal
        found.add(tuple(qw.search(game, [game.state_of(env)], simulations=50, seed=0)[0].q))
    assert len(found) == 1


def test_root_values_on_the_slippery_lake_approach_value_iteration():
    env = lake_at(10, steps=4)
    game, exact = from_env(env), value_iteration(env.unwrapped.P, 4)[10]
    few, many = (
        qw.search(game, [game.state_of(env)], simulations=n, seed=0)[0] for n in (300, 30_000)
    )
    assert many.value == pytest.approx(exact.max(), abs=1e-3)
    assert abs(many.q - exact).max() < 0.02 < abs(few.q - exact).max()


@pytest.mark.parametrize("discount", [1, 0.5])
@pytest.mark.parametrize("slippery", [True, False])
def test_a_short_horizon_on_the_lake_is_proven(discount, slippery):
    env = lake_at(14, steps=3, is_slippery=slippery, reward_schedule=(5, -2, -1))
    game = from_env(env, discount=discount)
    (analysis,) = qw.search(game, [game.state_of(env)], simulations=5000)
    assert analysis.proven is not None
    assert analysis.q == pytest.approx(value_iteration(env.unwrapped.P, 3, discount)[14], abs=1e-6)


def test_rollouts_and_value_targets_discount_a_step_with_chance_like_any_other():
    env = gym.make("FrozenLake-v1", desc=["SF"], reward_schedule=(1, 1, 1), max_episode_steps=3)
    game = from_env(env, discount=0.5)
    assert qw.Player(game, simulations=0).think(game.start()).value == 1 + 0.5 + 0.25
    (episode,) = qw.self_play(game, None, games=1, simulations=2, search_value_weight=0)
    assert episode.value_targets.tolist() == [1.75, 1.5, 1]
    assert episode.returns.tolist() == [3]


def test_a_step_that_draws_to_no_effect_is_not_chance():
    game = qw.load_game("gymnasium:FrozenLake-v1(is_slippery=False, max_episode_steps=6)")
    analysis = qw.Player(game, simulations=5000).think(game.initial_state())
    assert (analysis.proven, len(analysis.line)) == (1, 6)
    assert game.name == "gymnasium:FrozenLake-v1(is_slippery=False, max_episode_steps=6)"
    assert pickle.loads(pickle.dumps(game)).max_moves == 6
    assert "SFFF" in game.render(game.initial_state()).replace("\x1b[0m", "")


def twice_compared(env):
    number = env.np_random.random()
    return 1 if number < 0.2 else 2 if number <= 0.5 else 3


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (twice_compared, {1: 0.2, 2: 0.3, 3: 0.5}),
        (lambda env: env.np_random.uniform() > np.float64(0.75), {0: 0.75, 1: 0.25}),
        (lambda env: env.np_random.choice([4, 9], p=[0.1, 0.9]), {4: 0.1, 9: 0.9}),
        (lambda env: env.np_random.integers(1, 3) + env.np_random.choice(2), {1: 1, 2: 2, 3: 1}),
        (lambda env: env.action_space.sample(), {0: 0.5, 1: 0.5}),
        (lambda env: env.parts["plain"].random() < 0.3, {0: 0.7, 1: 0.3}),
    ],
)
def test_simple_draws_are_listed_with_their_probabilities(draw, expected):
    game, found = from_env(samples.Draws(draw)), defaultdict(float)
    assert game.is_terminal(game.next_state(game.start(), 0))
    for state, probability in outcomes(game, game.next_state(game.start(), 1)):
        found[state.total] += probability
    whole = sum(expected.values())
    assert found == pytest.approx({total: share / whole for total, share in expected.items()})


def compared_and_then_used(env):
    number = env.np_random.random()
    return number**2 if number > 0.5 else 0


def kept(env):
    env.number = env.np_random.random()
    return 1 - (env.number < 0.5)


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (compared_and_then_used, 7 / 24),
        (kept, 0.5),
        (lambda env: env.np_random.random(), 0.5),
        (lambda env: env.np_random.integers(100) / 99, 0.5),
        (lambda env: sum(env.np_random.random() < 0.5 for _ in range(10)) / 10, 0.5),
        (lambda env: env.parts["plain"].betavariate(1, 3), 0.25),
        (lambda env: np.random.default_rng(env.np_random).random(3).max(), 0.75),
    ],
)
def test_other_draws_are_sampled_from_seeds(draw, mean):
    game, luck = from_env(samples.Draws(draw)), Random(0)
    states = [game.play(game.start(), 1, luck) for _ in range(600)]
    assert np.mean([state.total for state in states]) == pytest.approx(mean, abs=0.05)


def test_the_dealers_hidden_card_is_not_seen():
    env = gym.make("Blackjack-v1")
    env.reset(seed=0)
    game, values = from_env(env), set()
    for hidden in (1, 6):
        env.unwrapped.player, env.unwrapped.dealer = [10, 10], [10, hidden]
        luck, state = Random(0), game.state_of(env)
        values.add(np.mean([game.play(state, 0, luck).total for _ in range(1000)]))
    # With an endless deck, standing on 20 against a ten, before a check for blackjack.
    assert list(values) == pytest.approx([0.435], abs=0.06)


def test_a_hidden_draw_can_be_drawn_afresh_or_allowed():
    def redraw(env, action):
        env.winner = env.np_random.integers(2)

    for options, value in (({"redraw": redraw}, 0.5), ({"clairvoyant": True}, 1)):
        env = samples.Hiding()
        env.reset(seed=0)
        env.time = 5
        game = from_env(env, **options)
        assert qw.Player(game).think(game.state_of(env)).proven == value


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_rare_write_to_a_large_table_reaches_only_later_states(kind):
    env = samples.Vault(kind)
    game = from_env(env)
    env.reset()
    state = game.state_of(env)
    for _ in range(11):
        state = game.next_state(state, 1)
    for _ in range(2):
        line = [state]
        for _ in range(3):
            line.append(game.next_state(line[-1], 1))
        assert np.diff([each.total for each in line]).tolist() == [5, 4, 3]
    assert env.gold[2][0] == 5
    env.step(1)
    env.shelf[0] = 7
    assert game.next_state(game.state_of(env), 0).total == 7


def test_no_window_opens():
    env = samples.Window()
    env.reset()
    game = from_env(env)
    assert qw.Player(game).think(game.state_of(env)).proven == 0
    assert env.render_mode == "human"
    assert qw.load_game("gymnasium:CartPole-v1(render_mode='human')").max_moves == 500


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (samples.Locked, "Locked.guard holds a _thread.lock, which cannot be copied"),
        (samples.Unfaithful, "a copy made in mid-episode plays differently at step 2"),
        (samples.Hiding, "does not show.*redraw="),
        (samples.Unseeded, "two resets with one seed differ"),
        (lambda: samples.Draws(lambda env: random.random()), "global generator of `random`"),
        (lambda: samples.Draws(lambda env: np.random.rand()), "`numpy.random`"),  # noqa: NPY002
        (lambda: samples.Draws(lambda env: np.random.default_rng().random()), "differently"),
        (lambda: samples.Spaced(action_space=spaces.Box(0, 1)), "continuous.*DiscretizeAction"),
        (lambda: samples.Spaced(action_space=spaces.MultiBinary(40)), "65,536 combinations"),
    ],
)
def test_an_environment_that_cannot_be_searched_rightly_is_refused(make, reason):
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    with pytest.raises(qw.GameError, match=reason):
        from_env(make())
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


def test_spaces_may_start_anywhere():
    game = from_env(samples.Offset())
    action = qw.Player(game, simulations=3000).act(game.start())
    assert (action, game.env_action(action)) == (0, -1)
    assert game.observation(game.next_state(game.start(), 0)).tolist() == np.eye(13)[5].tolist()


@pytest.mark.parametrize(
    ("space", "best"),
    [
        (spaces.MultiDiscrete([2, 3], start=[5, 0]), np.array([6, 1])),
        (spaces.MultiBinary(3), np.array([1, 0, 1])),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), (1, 2)),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)), {"a": 0, "b": 1}),
    ],
)
def test_compound_actions_are_numbered(space, best):
    game = from_env(samples.Spaced(action_space=space, best=best))
    np.testing.assert_equal(game.env_action(qw.Player(game).act(game.start())), best)


PICTURE = np.arange(90, dtype=np.uint8).reshape(5, 6, 3)


@pytest.mark.parametrize(
    ("space", "shown", "expected"),
    [
        (spaces.Box(0, 1, (), np.float64), np.array(0.5), [0.5]),
        (spaces.Box(0, 255, (5, 6, 3), np.uint8), PICTURE, np.moveaxis(PICTURE, 2, 0)),
        (spaces.MultiBinary(2), np.array([0, 1], np.int8), [0, 1]),
        (spaces.MultiDiscrete([2, 3]), np.array([1, 0]), [0, 1, 1, 0, 0]),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 9)]), (1, np.array([7.0])), [0, 1, 7]),
        (
            spaces.Dict(a=spaces.Discrete(2), b=spaces.Dict(c=spaces.MultiBinary(1))),
            {"a": 0, "b": {"c": np.ones(1, np.int8)}},
            {"a": [1, 0], "b.c": [1]},
        ),
    ],
)
def test_observations_are_made_fit_for_a_network(space, shown, expected):
    game = from_env(samples.Spaced(space, shown))
    np.testing.assert_equal(game.observation(game.start()), expected)


@pytest.mark.parametrize("identifier", ["FrozenLake8x8-v1", "CartPole-v1"])
def test_a_state_is_charged_what_it_takes(identifier):
    game = qw.load_game(f"gymnasium:{identifier}")
    parent = game.play(game.start(0), 0, Random(0))
    tracemalloc.start()
    children = [game.play(parent, 0) for _ in range(2000)]
    taken = tracemalloc.get_traced_memory()[0] / len(children)
    tracemalloc.stop()
    assert 0.9 * taken < States(game).measure(children[0], parent, 1)[0] < 1.5 * taken


def test_a_player_keeps_its_tree_through_the_live_loop():
    env = gym.make("CartPole-v1")
    game = from_env(env)
    player = qw.Player(game, simulations=30, seed=0)
    observation, reward, *_ = env.step(player.act(game.state_of(env, *env.reset(seed=0))))
    assert player.think(game.state_of(env, observation, total=reward)).visits.sum() > 30


def test_threads_may_share_a_game():
    game = qw.load_game("gymnasium:CartPole-v1")

    def search(_):
        return tuple(qw.search(game, [game.start(0)], simulations=100, seed=0)[0].q)

    with ThreadPoolExecutor(3) as pool:
        assert Counter(pool.map(search, range(3))) == {search(0): 3}


def test_mistakes_are_named():
    taxi = gym.make("Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3")
    game = from_env(taxi)
    with pytest.raises(ValueError, match=r"call env.reset\(\) first"):
        game.state_of(taxi)
    _, info = taxi.reset(seed=0)
    with pytest.raises(ValueError, match="legal actions in `info`"):
        game.state_of(taxi)
    with pytest.raises(qw.GameError, match="no observation: pass it"):
        game.observation(game.state_of(taxi, None, info))
    with pytest.raises(ValueError, match="made for TaxiEnv in TimeLimit"):
        game.state_of(taxi.unwrapped, None, info)
    with pytest.raises(ValueError, match="action must be from 0 to 5, got 6"):
        game.next_state(game.start(), 6)
    with pytest.raises(TypeError, match="pass one of its environments"):
        from_env(gym.make_vec("CartPole-v1", 2))
    with pytest.raises(ValueError, match="Did you mean: `CartPole`"):
        qw.load_game("gymnasium:CartPol-v1")
    with pytest.raises(ValueError, match="write an id and plain keywords"):
        qw.load_game("gymnasium:FrozenLake-v1(False)")


@pytest.mark.parametrize("missing", ["gymnasium", "ale_py"])
def test_a_missing_package_names_the_extra(missing):
    program = f"""
        import sys, quickwood
        sys.modules["{missing}"] = None
        try:
            quickwood.load_game("gymnasium:ALE/Pong-v5")
        except ImportError as error:
            print(error)
    """
    assert 'pip install "quickwood[gym]"' in run_program(program)
