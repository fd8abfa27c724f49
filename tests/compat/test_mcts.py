import random
import time
from collections import Counter
from dataclasses import dataclass

import pytest
from foreign_games import Crosses, original_mcts
from mcts.searcher.mcts import MCTS as OriginalMCTS

import quickwood as qw
from quickwood.compat.mcts import MCTS, mcts

PAIRS = pytest.mark.parametrize(("ours", "theirs"), [(mcts, original_mcts()), (MCTS, OriginalMCTS)])
BOTH = pytest.mark.parametrize("searcher", [mcts, MCTS])


@dataclass(frozen=True)
class Path:
    """Three choices of a letter. The reward is `score(letters)`, in any units."""

    score: object
    letters: str = ""
    depth: int = 3

    def get_current_player(self):
        return -1 if len(self.letters) % 2 else 1

    def get_possible_actions(self):
        return list("abc")

    def take_action(self, action):
        return Path(self.score, self.letters + action, self.depth)

    def is_terminal(self):
        return len(self.letters) == self.depth

    def get_reward(self):
        return self.score(self.letters)

    getPossibleActions, takeAction = get_possible_actions, take_action
    isTerminal, getReward = is_terminal, get_reward


def hashed(letters):
    return 7 * random.Random(letters).random()


def statistics(root):
    rows, stack = {}, [root]
    while stack:
        node = stack.pop()
        rows[node.state.letters] = node.numVisits, node.totalReward / node.numVisits
        stack += node.children.values()
    return rows


@PAIRS
@pytest.mark.parametrize("constant", [0.7, 5])
def test_the_tree_has_the_originals_visits_and_means(ours, theirs, constant):
    trees = []
    for kind in (ours, theirs):
        searcher = kind(
            iterationLimit=3000,
            explorationConstant=constant,
            rolloutPolicy=lambda state: hashed(state.letters),
        )
        trees.append((searcher.search(Path(None, depth=2)), statistics(searcher.root)))
    (action, rows), (expected_action, expected) = trees
    assert action == expected_action
    assert rows[""][0] == 3000
    for letters in "abc":
        assert rows[letters][0] == pytest.approx(expected[letters][0], rel=0.02, abs=2)
        assert rows[letters][1] == pytest.approx(expected[letters][1], rel=0.05)


def test_only_the_second_package_has_a_minimiser():
    scores = {"aa": 9, "ab": -9, "ac": 0, "ba": 1, "bb": 2, "bc": 3}
    state = Path(lambda letters: scores.get(letters, -5), depth=2)
    assert mcts(iterationLimit=500, explorationConstant=9).search(state) == "a"
    searcher = MCTS(iteration_limit=5000, exploration_constant=9)
    action, mean = searcher.search(initial_state=state, need_details=True)
    assert (action, mean) == ("b", pytest.approx(1, abs=0.2))


def test_the_minimiser_at_the_root_blocks_and_reports_the_maximisers_mean():
    random.seed(0)
    assert MCTS(iterationLimit=2000).search(Crosses((1, 1, 0, 0, -1, 0, 0, 0, 0), -1)) == (0, 2)
    won = Crosses((1, 1, 0, -1, -1, 0, 1, 0, 0), -1)
    assert MCTS(iterationLimit=200).search(won, needDetails=True) == ((1, 2), -1)


@BOTH
def test_a_random_reward_is_drawn_again_at_every_visit(searcher):
    chances = {"a": 0.4, "b": 0.6, "c": 0.45}
    for seed in range(10):
        random.seed(seed)
        bandit = searcher(iterationLimit=3000)
        assert bandit.search(Path(lambda arm: random.random() < chances[arm], depth=1)) == "b"
        best = bandit.root.children["b"]
        assert best.totalReward / best.numVisits == pytest.approx(0.6, abs=0.05)


@PAIRS
@pytest.mark.parametrize("iterations", [1, 2, 30, 300])
@pytest.mark.parametrize("own_policy", [False, True])
def test_it_calls_the_users_code_no_more_than_the_original(ours, theirs, iterations, own_policy):
    def count(kind):
        calls = Counter()

        class Counting:
            """Rollouts all take the same moves from here, so the counts have no noise."""

            def __init__(self, depth=0):
                self.depth = depth

            def __getattr__(self, name):
                calls[name] += 1
                return {
                    "getcurrentplayer": lambda: 1,
                    "getpossibleactions": lambda: [0, 1],
                    "takeaction": lambda action: Counting(self.depth + 1),
                    "isterminal": lambda: self.depth == 20,
                    "getreward": lambda: 0,
                }[name.replace("_", "").lower()]

        def policy(state):
            calls["policy"] += 1
            return 0

        kind(iterationLimit=iterations, **{"rolloutPolicy": policy} if own_policy else {}).search(
            Counting()
        )
        return calls

    assert count(ours) - count(theirs) == {}


@BOTH
def test_pythons_seed_repeats_a_search(searcher):
    def visits():
        random.seed(5)
        (search := searcher(iterationLimit=200)).search(Crosses())
        return {action: child.numVisits for action, child in search.root.children.items()}

    assert visits() == visits()


@BOTH
def test_a_time_limit_is_in_milliseconds_and_always_gives_a_move(searcher):
    start = time.perf_counter()
    assert searcher(timeLimit=50).search(Crosses()) in Crosses().get_possible_actions()
    assert 0.05 <= time.perf_counter() - start < 20
    assert searcher(timeLimit=0).search(Crosses()) in Crosses().get_possible_actions()


@BOTH
def test_mistakes_are_named(searcher):
    for limits in ({}, {"timeLimit": 1, "iterationLimit": 1}, {"iterationLimit": 0}):
        with pytest.raises(ValueError, match="limit"):
            searcher(**limits)
    with pytest.raises(qw.GameError, match="game is over"):
        searcher(iterationLimit=5).search(Path(hashed, "abc"))
    with pytest.raises(qw.GameError, match="reward was None"):
        searcher(iterationLimit=5).search(Path(lambda letters: None))

    class Stuck(Crosses):
        getPossibleActions = get_possible_actions = staticmethod(list)

    with pytest.raises(qw.GameError, match="no possible actions"):
        searcher(iterationLimit=5).search(Stuck())
    with pytest.raises(TypeError, match=r"Mine\.expand cannot be honoured"):
        type("Mine", (searcher,), {"expand": print})


def test_what_the_second_package_cannot_have_is_refused():
    with pytest.raises(ValueError, match="n_jobs=2"):
        MCTS(iterationLimit=5).search_parallel(Crosses(), n_jobs=2)
    with pytest.raises(qw.GameError, match=r"get_current_player\(\) gave 0"):
        MCTS(iterationLimit=5).search(Crosses(mover=0))
