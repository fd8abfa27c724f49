import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import mcts as original
from open_spiel.python.algorithms.evaluate_bots import evaluate_bots
from open_spiel.python.bots.uniform_random import UniformRandomBot

import quickwood as qw
from quickwood.compat import openspiel as mcts
from quickwood.nn import ResidualMLP


def bot(name, simulations=200, evaluator=None, module=mcts, uct_c=2, seed=0, **options):
    game, random = pyspiel.load_game(name), np.random.RandomState(seed)
    evaluator = evaluator or mcts.RandomRolloutEvaluator(1, random)
    return module.MCTSBot(game, uct_c, simulations, evaluator, random_state=random, **options)


def state_after(name, *actions):
    state = pyspiel.load_game(name).new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


class Hashed(mcts.Evaluator):
    def evaluate(self, state):
        assert not state.is_chance_node()
        value = random.Random(state.history_str()).uniform(-0.8, 0.8)
        return np.array([value, -value])

    def prior(self, state):
        weights = [random.Random(f"{state}{a}").uniform(1, 3) for a in state.legal_actions()]
        return list(zip(state.legal_actions(), np.divide(weights, sum(weights)), strict=True))


def rows(root):
    found, stack = {}, [((), root)]
    while stack:
        path, node = stack.pop()
        found[path] = (node.player, node.explore_count, node.total_reward, node.prior)
        stack += [((*path, c.action), c) for c in node.children if c.explore_count]
    return found


@pytest.mark.parametrize("moves", [(), (3,), (0, 1, 0, 1, 0)])
def test_puct_grows_the_originals_tree(moves):
    options = {"solve": False, "child_selection_fn": mcts.SearchNode.puct_value}
    state = state_after("hex(board_size=6)", *range(len(moves)))
    ours, theirs = (
        rows(bot("hex(board_size=6)", 300, Hashed(), module, **options).mcts_search(state))
        for module in (mcts, original)
    )
    assert ours.keys() == theirs.keys()
    for path, row in theirs.items():
        assert ours[path] == pytest.approx(row, abs=1e-5)


def test_uct_explores_as_widely_as_the_original():
    class ByFirstMove(Hashed):
        def evaluate(self, state):
            return np.array([1, -1]) * [*state.history(), 0][0] / 40

    state = state_after("hex(board_size=5)")
    ours, theirs = (
        bot("hex(board_size=5)", 2000, ByFirstMove(), module, 0.3).mcts_search(state).children
        for module in (mcts, original)
    )
    visits = [{child.action: child.explore_count for child in each} for each in (ours, theirs)]
    assert visits[0] == visits[1]


@pytest.mark.parametrize("name", ["tic_tac_toe", "mnk(m=3,n=3,k=3)"])
@pytest.mark.parametrize(
    ("moves", "outcome", "best"),
    [((4, 0, 8), [0, 0], {2, 6}), ((1, 4, 7, 0), [-1, 1], None), ((0, 3, 1, 4), [1, -1], {2})],
)
def test_the_root_has_the_exact_outcome_and_a_best_child(name, moves, outcome, best):
    root = bot(name, 20_000).mcts_search(state_after(name, *moves))
    assert root.outcome == root.best_child().outcome == outcome
    assert best is None or root.best_child().action in best
    assert sorted(child.action for child in root.children) == sorted(set(range(9)) - set(moves))
    assert root.explore_count == 1 + sum(child.explore_count for child in root.children)


def test_a_proven_draw_is_played_over_moves_with_more_visits():
    for seed in range(30):
        state = state_after("tic_tac_toe", 4, 0, 8, 2, 1)
        policy, action = bot("tic_tac_toe", 40, seed=seed).step_with_policy(state)
        assert policy == [(3, 0), (5, 0), (6, 0), (7, 1)]
        assert action == 7


@pytest.mark.parametrize(
    "name", ["connect_four", "connect_four(columns=5)", "othello", "pig(winscore=20)", "mancala"]
)
@pytest.mark.parametrize("evaluate", [evaluate_bots, None])
def test_it_beats_random_play_in_either_evaluate_bots(name, evaluate):
    random, total = np.random.RandomState(0), 0
    for seed in range(6):
        if evaluate:
            bots = [UniformRandomBot(0, random), bot(name, seed=seed)]
            total += evaluate(state_after(name), bots, random)[1]
        else:
            bots = [pyspiel.make_uniform_random_bot(0, seed), bot(name, seed=seed)]
            total += pyspiel.evaluate_bots(state_after(name), bots, seed)[1]
    assert total >= 2


@pytest.mark.parametrize("name", ["connect_four", "hex(board_size=4)"])
def test_several_rollouts_are_averaged_and_a_seed_repeats_them(name):
    def means():
        root = bot(name, 8, mcts.RandomRolloutEvaluator(400)).mcts_search(state_after(name))
        return [child.total_reward for child in root.children if child.explore_count]

    assert means() == means()
    assert all(abs(mean) < 0.6 for mean in means())


def test_a_rollouts_max_length_is_honoured():
    evaluator = mcts.RandomRolloutEvaluator(max_length=1)
    root = bot("connect_four", 30, evaluator).mcts_search(state_after("connect_four"))
    assert (root.explore_count, root.total_reward) == (30, 0)


def test_a_position_that_was_set_up_is_searched_as_it_stands():
    game = pyspiel.load_game("connect_four")
    state = game.new_initial_state(state_after("connect_four", 0, 0, 1, 1, 2, 2).to_json())
    assert state.history() == []
    assert bot("connect_four", 100).step(state) == 3
    assert bot("connect_four", 100).mcts_search(state).outcome == [1, -1]


def test_chance_counts_for_the_player_who_rolled_and_gets_no_move():
    name = "pig(winscore=10,players=3)"
    root = bot(name, 2000, dont_return_chance_node=True).mcts_search(state_after(name))
    (roll,) = (child for child in root.children if child.action == 0)
    assert {face.player for face in roll.children} == {pyspiel.PlayerId.CHANCE}
    assert sum(face.total_reward for face in roll.children) == pytest.approx(roll.total_reward)
    assert bot(name).step(state_after(name, 0)) == pyspiel.INVALID_ACTION


def test_noise_is_mixed_into_the_roots_priors():
    options = {"child_selection_fn": mcts.SearchNode.puct_value, "dirichlet_noise": (0.5, 0.1)}
    root = bot("connect_four", 20, **options).mcts_search(state_after("connect_four"))
    priors = sorted(child.prior for child in root.children)
    assert (priors[0], sum(priors)) == pytest.approx((0.5 / 7, 1), abs=1e-3)


def test_our_evaluators_are_batched():
    game, sizes = qw.load_game("openspiel:connect_four"), []
    network = ResidualMLP(game.observation(game.initial_state()).shape, 7, width=16)

    def uniform(batch):
        sizes.append(len(batch.observations))
        return None, np.zeros(len(batch))

    for evaluator in (network, uniform):
        search = bot("connect_four", 400, evaluator, child_selection_fn=mcts.SearchNode.puct_value)
        assert search.step(state_after("connect_four", 0, 1, 0, 1, 0)) == 0
    assert max(sizes) > 8


def test_verbose_prints_the_children(capsys):
    bot("tic_tac_toe", verbose=True).step(state_after("tic_tac_toe"))
    assert "x(1,1): player: 0" in capsys.readouterr().out


def test_what_cannot_be_honoured_is_refused_by_name():
    with pytest.raises(ValueError, match="child_selection_fn"):
        bot("tic_tac_toe", child_selection_fn=lambda child, visits, c: 0)
    with pytest.raises(TypeError, match="evaluator"):
        bot("tic_tac_toe", evaluator="rollouts")
    with pytest.raises(ValueError, match="max_simulations"):
        bot("tic_tac_toe", 0)
    with pytest.raises(qw.GameError, match="hidden information"):
        bot("kuhn_poker")


def test_a_kept_node_outlives_later_searches_and_changed_attributes_count():
    search, state = bot("connect_four"), state_after("connect_four")
    kept = search.mcts_search(state).best_child()
    search.max_simulations, search.uct_c = 71, 1e6
    assert [child.explore_count for child in search.mcts_search(state).children] == [10] * 7
    assert search.mcts_search(state).explore_count == 71
    assert sum(child.explore_count for child in kept.children) == kept.explore_count - 1


def test_a_root_stays_right_when_its_state_is_played_on():
    state = state_after("mnk(m=3,n=3,k=3)", 0, 3, 1, 4)
    root = bot("mnk(m=3,n=3,k=3)").mcts_search(state)
    state.apply_action(8)
    assert {child.player for child in root.children} == {0}
    assert (root.best_child().action, root.best_child().total_reward) == (2, 1)
