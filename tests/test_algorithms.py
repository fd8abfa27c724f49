import dataclasses

import numpy as np
import pytest

import quickwood as qw
import reference_search as reference
from sample_evaluators import Hashed, plain, uniform
from sample_games import Altered, Endless, RandomTree, play, random_positions

CONNECT_FOUR = qw.load_game("connect-four")
ALGORITHMS = [qw.UCT(), qw.PUCT(), qw.Gumbel()]
# The estimates stay within what can still be won, so the engine clips none.
WIDE = {"depth": 40, "discount": 0.9}
DEEP_GAMES = {
    "built-in": CONNECT_FOUR,
    "wrapped": Altered(CONNECT_FOUR),
    "rivals": RandomTree(1, **WIDE),
    "unbounded": RandomTree(2, bounded=False, **WIDE),
    "alone": RandomTree(3, players=1, payoffs="general", **WIDE),
    "partners": RandomTree(4, payoffs="shared", **WIDE),
    "three": RandomTree(5, players=3, payoffs="general", **WIDE),
    "three-zero-sum": RandomTree(6, players=3, **WIDE),
}
GAMES = DEEP_GAMES | {
    "tic-tac-toe": qw.load_game("tic-tac-toe"),
    "short": RandomTree(7, rewards="end", depth=5, early_end=0.2),
}


def engine(game, evaluator, algorithm, simulations):
    options = {"simulations": simulations, "batch_size": 1, "solve": False, "seed": 0}
    return qw.search(game, [game.initial_state()], evaluator, algorithm=algorithm, **options)[0]


def assert_agrees(analysis, expected):
    root = expected.root
    assert analysis.actions.tolist() == root.actions
    assert analysis.visits.tolist() == expected.visits(root).tolist()
    assert analysis.q == pytest.approx(expected.qs(root, root.value[root.player]), abs=1e-5)


@pytest.mark.parametrize("name", DEEP_GAMES)
@pytest.mark.parametrize("algorithm", [qw.UCT(), qw.UCT(c=1.4)])
def test_uct_agrees_with_the_reference(name, algorithm):
    game, leaves = GAMES[name], []
    evaluator = Hashed(game)

    def noting(batch):
        leaves.extend(batch.states)
        return evaluator(batch)

    analysis = engine(game, noting, algorithm, 200)
    start = game.initial_state()
    expected = reference.UCT(game, start, evaluator.outputs, algorithm, 200, leaves=leaves[1:])
    assert_agrees(analysis, expected)


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize(
    "algorithm",
    [qw.PUCT(), qw.PUCT(pb_c_init=0.5, pb_c_base=30, fpu_reduction=0.3, prior_temperature=2)],
)
def test_puct_agrees_with_the_reference(name, algorithm):
    game = GAMES[name]
    evaluator = Hashed(game)
    analysis = engine(game, evaluator, algorithm, 200)
    expected = reference.PUCT(game, game.initial_state(), evaluator.outputs, algorithm, 200)
    assert_agrees(analysis, expected)
    assert analysis.policy == pytest.approx(analysis.visits / 200)
    prior = reference.softmax(expected.root.logits / algorithm.prior_temperature)
    assert analysis.prior == pytest.approx(prior, rel=1e-4)
    assert analysis.visits[analysis.actions == analysis.action] == analysis.visits.max()


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize(
    ("algorithm", "simulations"),
    [
        (qw.Gumbel(), 100),
        (qw.Gumbel(), 5),
        (qw.Gumbel(max_num_considered_actions=1), 20),
        (qw.Gumbel(max_num_considered_actions=5, use_mixed_value=False, maxvisit_init=10), 61),
        (qw.Gumbel(rescale_values=False, value_scale=1.0), 64),
        (qw.Gumbel(rescale_values=True), 64),
    ],
)
def test_gumbel_agrees_with_the_reference(name, algorithm, simulations):
    game = GAMES[name]
    evaluator = Hashed(game)
    analysis = engine(game, evaluator, algorithm, simulations)
    start = game.initial_state()
    expected = reference.Gumbel(game, start, evaluator.outputs, algorithm, simulations)
    assert_agrees(analysis, expected)
    assert analysis.policy == pytest.approx(expected.policy(expected.root), abs=1e-4)
    assert analysis.action == expected.root.actions[expected.best_with(analysis.visits.max())]


def test_gumbel_keeps_its_halving_with_many_leaves_in_flight():
    options = {"algorithm": qw.Gumbel(max_num_considered_actions=4), "solve": False}
    analysis = qw.Player(CONNECT_FOUR, Hashed(CONNECT_FOUR), simulations=400, **options).think(
        CONNECT_FOUR.initial_state()
    )
    assert sorted(analysis.visits) == [0, 0, 0, 50, 50, 150, 150]


def test_gumbel_halves_over_the_visits_of_this_call_only():
    algorithm = qw.Gumbel(max_num_considered_actions=4)
    player = qw.Player(CONNECT_FOUR, Hashed(CONNECT_FOUR), algorithm=algorithm, solve=False)
    first = player.think(CONNECT_FOUR.initial_state(), simulations=100)
    second = player.think(CONNECT_FOUR.initial_state(), simulations=32)
    assert sorted(second.visits - first.visits) == [0, 0, 0, 4, 4, 12, 12]


def test_gumbel_noise_samples_the_first_move_from_the_prior():
    prior = np.array([0.6, 0.3, 0.1])

    def evaluator(batch):
        return np.tile(np.log(prior), (len(batch), 1)), np.zeros(len(batch))

    options = {"algorithm": qw.Gumbel(gumbel_scale=1), "simulations": 1, "seed": 0}
    moves = [
        analysis.action for analysis in qw.search(Endless(), [()] * 3000, evaluator, **options)
    ]
    assert np.bincount(moves) / 3000 == pytest.approx(prior, abs=0.03)


@pytest.mark.parametrize("alpha", [0.1, 3.0])
def test_root_noise_has_the_moments_of_a_dirichlet(alpha):
    # With equal values, visits follow the noisy prior.
    algorithm = qw.PUCT(dirichlet_fraction=1, dirichlet_alpha=alpha, fpu_reduction=0)
    game = Altered(Endless(), is_terminal=lambda state: len(state) == 1)
    options = {"algorithm": algorithm, "simulations": 300, "solve": False, "seed": 0}
    analyses = qw.search(game, [()] * 1000, uniform, **options)
    shares = np.array([analysis.policy for analysis in analyses])
    assert shares.mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.04)
    assert shares.var() == pytest.approx(2 / 9 / (3 * alpha + 1), rel=0.1)
    assert analyses[0].prior == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("algorithm", [qw.PUCT(), qw.Gumbel()])
def test_noise_is_off_by_default(algorithm):
    states = [CONNECT_FOUR.initial_state()] * 2
    evaluator = Hashed(CONNECT_FOUR)
    first, second = plain(
        qw.search(CONNECT_FOUR, states, evaluator, algorithm=algorithm, simulations=50)
    )
    assert first == second


@pytest.mark.parametrize(("evaluator", "default"), [(None, qw.UCT()), (uniform, qw.PUCT())])
def test_the_default_algorithm_follows_the_evaluator(evaluator, default):
    states = random_positions(CONNECT_FOUR, 2, 4)
    assert plain(qw.search(CONNECT_FOUR, states, evaluator, seed=0)) == plain(
        qw.search(CONNECT_FOUR, states, evaluator, algorithm=default, seed=0)
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("rollouts", [True, False])
@pytest.mark.parametrize("rewards", ["steps", "end"])
def test_scaling_the_rewards_changes_no_visit(algorithm, bounded, rollouts, rewards):
    def searched(scale):
        game = RandomTree(8, depth=7, chance=0.2, rewards=rewards, bounded=bounded, scale=scale)
        evaluator = None if rollouts else Hashed(game, scale=scale)
        return qw.search(game, [()], evaluator, algorithm=algorithm, simulations=150, seed=0)[0]

    expected = searched(1)
    for scale in (1 / 128, 1024):
        analysis = searched(scale)
        assert analysis.action == expected.action
        assert analysis.visits.tolist() == expected.visits.tolist()
        assert analysis.q == pytest.approx(scale * expected.q)


def only_on_a_full_column(batch):
    logits = np.full((len(batch), 7), -np.inf)
    logits[:, 0] = 0
    return logits, np.zeros(len(batch))


def extreme(batch):
    return np.tile([3e38, -3e38, 0, 1e-40, -1e9, 88, -88], (len(batch), 1)), np.ones(len(batch))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("evaluator", [None, uniform, only_on_a_full_column, extreme])
@pytest.mark.parametrize("game", [CONNECT_FOUR, Altered(CONNECT_FOUR)], ids=["built-in", "python"])
def test_edge_cases_give_a_legal_move_and_a_finite_policy(algorithm, evaluator, game):
    state = play(CONNECT_FOUR, [0] * 6)
    for temperature in (0, 1e-300, 0.01, 1, 100):
        for simulations in (0, 1, 40):
            player = qw.Player(
                game, evaluator, algorithm=algorithm, temperature=temperature, seed=0
            )
            analysis = player.think(state, simulations=simulations)
            assert analysis.action in range(1, 7)
            assert analysis.visits.sum() == analysis.simulations == simulations
            assert np.isfinite([*analysis.q, analysis.value]).all()
            for shares in (analysis.policy, analysis.prior):
                assert shares.min() >= 0
                assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (qw.UCT, "c", -1),
        (qw.UCT, "c", float("nan")),
        (qw.PUCT, "pb_c_base", 0),
        (qw.PUCT, "prior_temperature", 0),
        (qw.PUCT, "dirichlet_fraction", 1.5),
        (qw.PUCT, "dirichlet_alpha", 0),
        (qw.Gumbel, "max_num_considered_actions", 0),
        (qw.Gumbel, "gumbel_scale", float("inf")),
    ],
)
def test_a_bad_constant_is_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value})


@pytest.mark.parametrize("name", ["rescale_values", "use_mixed_value"])
def test_a_switch_must_be_true_or_false(name):
    with pytest.raises(TypeError, match=name):
        qw.Gumbel(**{name: "no"})


def test_algorithms_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        qw.UCT().c = 1


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({"qtransform": "minmax"}, "qtransform must be one of"),
        ({"min_value": 0, "max_value": 1}, 'need qtransform="min_max"'),
        ({"qtransform": "min_max", "min_value": 1, "max_value": 1}, "above min_value"),
        ({"qtransform": "min_max"}, "is for search_model"),
    ],
)
def test_a_misused_value_transform_is_refused(constants, message):
    with pytest.raises(ValueError, match=message):
        engine(CONNECT_FOUR, uniform, qw.PUCT(**constants), 1)
