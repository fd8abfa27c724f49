import numpy as np
import pytest

import quickwood as qw
from reference_search import exact_value
from sample_games import Altered, RandomTree, play

CONNECT_FOUR = qw.load_game("connect-four")


def nodes_of(root):
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += [child for child in node.children if child.visits]


@pytest.mark.parametrize("game", [CONNECT_FOUR, Altered(CONNECT_FOUR)], ids=["native", "python"])
def test_the_tree_agrees_with_the_analysis_and_the_game(game):
    player = qw.Player(game, simulations=300, seed=0)
    analysis = player.think(play(game, [3]))
    root = player.tree()
    children = sorted(root.children, key=lambda child: child.action)
    assert [child.visits for child in children] == analysis.visits.tolist()
    assert [child.q for child in children] == analysis.q.tolist()
    assert [child.returns for child in children] == [[-q, q] for q in analysis.q]
    assert sum(1 for _ in nodes_of(root)) == analysis.nodes

    node = root
    for action in analysis.line:
        node = node.best
        assert node.action == action
    assert node.state == play(game, [3, *analysis.line])
    untried = node.children[-1]
    assert (untried.visits, untried.returns, untried.children, untried.best) == (0, [], [], None)
    assert untried.state == play(game, [3, *analysis.line, untried.action])


def test_proven_positions_have_their_exact_returns():
    game = RandomTree(1, players=3)
    player = qw.Player(game, simulations=10_000)
    player.think(game.initial_state())
    assert player.tree().proven
    for node in filter(lambda node: node.proven, nodes_of(player.tree())):
        expected = np.add(game.returns(node.state), exact_value(game, node.state))
        assert node.returns == pytest.approx(expected)


def test_a_tree_lasts_until_the_next_search():
    player, start = qw.Player(CONNECT_FOUR), CONNECT_FOUR.initial_state()
    with pytest.raises(RuntimeError, match="no tree"):
        player.tree()
    for move_on in (player.reset, lambda: player.think(start)):
        player.think(start)
        best = player.tree().best
        move_on()
        with pytest.raises(RuntimeError, match="moved on"):
            _ = best.children


def test_a_leaf_gets_the_mean_of_its_rollouts():
    game = qw.load_game("tic-tac-toe")
    (analysis,) = qw.search(game, [game.initial_state()], simulations=0, rollouts=50_000, seed=0)
    assert analysis.value == pytest.approx(187 / 630, abs=0.02)  # random play, by enumeration
    with pytest.raises(ValueError, match="rollouts="):
        qw.Player(game, lambda batch: (None, np.zeros(len(batch))), rollouts=2)


def test_a_game_may_run_its_own_rollouts():
    seeds = []
    game = Altered(
        CONNECT_FOUR, playout_rewards=lambda _, seed: seeds.append(seed) or (0.25, -0.25)
    )
    (analysis,) = qw.search(game, [game.initial_state()], simulations=20, seed=0)
    assert (analysis.value, len(set(seeds))) == (0.25, 21)
    game.playout_rewards = lambda state, seed: (np.nan, 0)
    with pytest.raises(qw.GameError, match=r"playout_rewards\(\) gave nan"):
        qw.search(game, [game.initial_state()])
