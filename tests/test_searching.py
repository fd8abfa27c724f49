import time

import numpy as np
import pytest

import quickwood as qw
from programs import run_program
from sample_evaluators import Hashed, plain, uniform
from sample_games import Altered, Counted, Endless, RandomTree, play, random_positions

GAME = qw.load_game("connect-four")
START = GAME.initial_state()
ALGORITHMS = [qw.UCT(), qw.PUCT(dirichlet_fraction=0.25), qw.Gumbel(gumbel_scale=1)]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rollouts", [True, False])
@pytest.mark.parametrize("limits", [{}, {"batch_size": 5}, {"memory": "5KiB"}])
def test_threads_and_the_cache_change_no_result(algorithm, rollouts, limits):
    states = random_positions(GAME, 4, 3) + random_positions(GAME, 3, 24)

    def searched(**options):
        evaluator = None if rollouts else Hashed(GAME, version=1)
        options |= limits | {"algorithm": algorithm, "simulations": 120, "seed": 5}
        return plain(qw.search(GAME, states, evaluator, **options))

    expected = searched(threads=1, cache=0)
    assert searched(threads=2, cache=0) == expected
    assert searched(threads=3) == expected
    assert searched(threads=16, cache="2KiB") == expected


def test_each_copy_of_a_state_has_its_own_random_stream():
    first, second = plain(qw.search(GAME, [START] * 2, seed=0))
    assert first != second


def test_seeds_differ_and_none_is_fresh():
    results = [plain(qw.search(GAME, [START], seed=seed)) for seed in (0, 1, -1, None, None)]
    assert len(set(map(str, results))) == 5


def test_results_follow_the_order_of_the_states():
    states = [play(GAME, [column, (column + 1) % 7] * 3) for column in range(7)]
    analyses = qw.search(GAME, iter(states * 5), uniform, batch_size=4, threads=2)
    assert [analysis.action for analysis in analyses] == list(range(7)) * 5


def test_no_states_give_no_results():
    assert qw.search(GAME, []) == qw.search(Endless(), [], uniform, seconds=1) == []


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_an_analysis_counts_what_ran(algorithm, evaluator):
    (analysis,) = qw.search(Endless(), [()], evaluator, algorithm=algorithm)
    assert analysis.simulations == analysis.visits.sum() == 800
    assert (analysis.nodes, analysis.stopped_by, analysis.proven) == (801, "simulations", None)
    assert analysis.line[0] == analysis.action
    assert isinstance(analysis.action, int)


def test_arrays_follow_the_order_of_the_legal_actions():
    def evaluator(batch):
        return np.tile(np.log([0.2, 0.3, 0.5]), (len(batch), 1)), np.zeros(len(batch))

    game = Altered(Endless(), legal_actions=lambda state: np.array([1, 2, 0]))
    (analysis,) = qw.search(game, [()], evaluator)
    assert analysis.actions.tolist() == [1, 2, 0]
    assert analysis.prior == pytest.approx([0.3, 0.5, 0.2])
    assert analysis.policy == pytest.approx([0.3, 0.5, 0.2], abs=0.02)


@pytest.mark.parametrize(("trees", "batch_size"), [(1, 1), (1, 16), (10, 4), (10, 10), (3, 32)])
def test_batches_fill_up_and_keep_to_their_size(trees, batch_size):
    sizes = []

    def evaluator(batch):
        sizes.append(len(batch))
        return uniform(batch)

    qw.search(Endless(), [()] * trees, evaluator, batch_size=batch_size, simulations=500)
    assert batch_size / 2 < max(sizes) <= batch_size
    assert min(sizes) > 0
    assert sum(sizes) == trees * 501


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_a_deadline_is_shared_by_all_states(algorithm, evaluator):
    started = time.monotonic()
    analyses = qw.search(
        GAME, [START] * 40, evaluator, algorithm=algorithm, seconds=0.2, batch_size=8, threads=2
    )
    assert 0.2 <= time.monotonic() - started < 3
    for analysis in analyses:
        assert analysis.stopped_by == "seconds"
        assert analysis.simulations == analysis.visits.sum() > 0


@pytest.mark.parametrize("evaluator", [None, uniform])
def test_the_first_limit_reached_ends_the_search(evaluator):
    (short,) = qw.search(GAME, [START], evaluator, simulations=10, seconds=60)
    assert (short.simulations, short.stopped_by) == (10, "simulations")
    (instant,) = qw.search(GAME, [START], evaluator, simulations=10**9, seconds=0)
    assert (instant.simulations, instant.stopped_by) == (0, "seconds")
    assert instant.action in range(7)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_method_is_called_at_most_once_for_a_position(algorithm):
    game = Counted(RandomTree(3, depth=9, chance=0.3, early_end=0.1))
    qw.search(game, [()], Hashed(game), algorithm=algorithm, simulations=300, seed=0)
    assert len(game.calls) > 300
    assert set(game.calls.values()) == {1}


def test_rollouts_need_no_observation():
    game = Counted(Endless())
    qw.search(game, [()], simulations=10)
    assert "observation" not in {call[0] for call in game.calls}


@pytest.mark.parametrize("form", ["none", "flat", "dense"])
def test_a_million_actions_cost_only_the_legal_ones(form):
    legal = [999_999, 7, 500_000]

    def evaluator(batch):
        logits = {
            "none": None,
            "flat": batch.actions / 1e6,
            "dense": np.broadcast_to(row, (len(batch), 10**6)),
        }
        return logits[form], np.zeros(len(batch))

    row = np.arange(10**6, dtype=np.float32) / 10**6
    game = Altered(Endless(), num_actions=10**6, legal_actions=lambda state: legal)
    (analysis,) = qw.search(game, [()], evaluator, memory="1MiB")
    assert analysis.actions.tolist() == legal
    assert analysis.nodes == 801
    weights = np.ones(3) if form == "none" else np.exp(np.array(legal) / 1e6)
    assert analysis.prior == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_position_may_have_thousands_of_legal_moves(algorithm):
    game = Altered(
        Endless(),
        num_actions=3000,
        legal_actions=lambda state: range(3000),
        is_terminal=lambda state: len(state) == 1,
        returns=lambda state: (1, -1) if state == (2345,) else (-len(state), len(state)),
    )
    (analysis,) = qw.search(game, [()], algorithm=algorithm, simulations=3000, seed=0)
    assert (analysis.action, analysis.proven) == (2345, 1)


class Shuttle(Endless):
    """Each player moves a piece between two squares, or stays."""

    num_actions = 2
    max_moves = None

    def initial_state(self):
        return 0, 0, 0

    def current_player(self, state):
        return state[2]

    def legal_actions(self, state):
        return [0, 1]

    def next_state(self, state, action):
        return state[1], state[0] ^ action, 1 - state[2]

    def observation(self, state):
        return np.array(state, np.int8)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rollouts", [True, False])
def test_positions_that_repeat_for_ever_are_searched_to_the_budget(algorithm, rollouts):
    game = Shuttle()
    evaluator, simulations = (None, 50) if rollouts else (Hashed(game, version=1), 3000)
    player = qw.Player(game, evaluator, algorithm=algorithm, memory="128KiB", seed=0)
    state = game.initial_state()
    for _ in range(3):
        analysis = player.think(state, simulations=simulations)
        assert (analysis.simulations, analysis.proven) == (simulations, None)
        state = game.next_state(state, analysis.action)


@pytest.mark.parametrize("evaluator", [None, uniform])
def test_endless_chance_is_cut(evaluator):
    game = Altered(
        Endless(),
        current_player=lambda state: qw.CHANCE if state else 0,
        chance_outcomes=lambda state: [(0, 0.5), (1, 0.5)],
        next_state=lambda state, action: (1,),
    )
    (analysis,) = qw.search(game, [()], evaluator, simulations=10)
    assert (analysis.simulations, analysis.proven) == (10, None)


def test_a_tree_30000_deep_needs_no_stack():
    printed = run_program("""
        import threading
        import quickwood as qw
        from sample_evaluators import uniform
        from sample_games import Corridor

        def work():
            player = qw.Player(Corridor(30_000), uniform, simulations=40_000, batch_size=1)
            first, second = player.think(0), player.think(2)
            del player
            print(first.proven, len(first.line), second.simulations, second.nodes)

        threading.stack_size(256 << 10)
        threading.Thread(target=work).start()
    """)
    assert printed == "1.0 30000 0 29999"


def test_a_search_without_a_module_never_imports_torch():
    printed = run_program("""
        import sys
        import quickwood as qw

        game = qw.load_game("tic-tac-toe")
        qw.Player(game, lambda batch: (None, [0] * len(batch))).act(game.initial_state())
        print("torch" in sys.modules)
    """)
    assert printed == "False"
