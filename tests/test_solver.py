import functools
import itertools
import operator

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import quickwood as qw
from reference_search import exact_q, exact_value
from sample_evaluators import Hashed, uniform
from sample_games import Altered, Corridor, Drawn, Endless, Nim, RandomTree, play, random_positions

ALGORITHMS = [qw.UCT(), qw.PUCT(), qw.Gumbel()]
TIC_TAC_TOE = qw.load_game("tic-tac-toe")
CONNECT_FOUR = qw.load_game("connect-four")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)


@st.composite
def games(draw, chances=(0, 0.4)):
    players, payoffs, rewards = draw(
        st.sampled_from(
            [
                (2, "zero-sum", "outcome"),
                *itertools.product([2, 3], ["zero-sum", "shared", "general"], ["steps", "end"]),
                (1, "general", "steps"),
            ]
        )
    )
    return RandomTree(
        draw(st.integers(0, 10_000)),
        players=players,
        payoffs=payoffs,
        rewards=rewards,
        depth=draw(st.integers(2, 4)),
        chance=draw(st.sampled_from(chances)),
        early_end=draw(st.sampled_from([0, 0.2])),
        discount=draw(st.sampled_from([1, 0.8])),
        bounded=draw(st.booleans()),
    )


def assert_optimal(game, analysis, tolerance):
    player = game.current_player(())
    best = exact_value(game, ())[player]
    assert analysis.value == pytest.approx(best, abs=tolerance)
    assert exact_q(game, (), analysis.action)[player] == pytest.approx(best, abs=tolerance)


@seeded
@given(games(), st.sampled_from([qw.UCT(c=100), qw.PUCT(pb_c_init=100)]), st.booleans())
def test_a_wide_search_proves_the_exact_value(game, algorithm, rollouts):
    evaluator = None if rollouts else Hashed(game)
    (analysis,) = qw.search(game, [()], evaluator, algorithm=algorithm, simulations=10**5, seed=0)
    assert analysis.stopped_by == "proof"
    assert analysis.proven == analysis.value
    assert_optimal(game, analysis, 1e-6)
    assert game.is_terminal(play(game, analysis.line))


@seeded
@given(games(), st.sampled_from(ALGORITHMS), st.booleans(), st.integers(1, 300))
def test_a_proof_is_never_wrong(game, algorithm, rollouts, simulations):
    evaluator = None if rollouts else Hashed(game)
    player = qw.Player(game, evaluator, algorithm=algorithm, simulations=simulations, seed=0)
    for _ in range(3):
        analysis = player.think(())
        if analysis.proven is not None:
            assert_optimal(game, analysis, 1e-6)


def has_close_call(game, state=()):
    """Whether some player barely cares about a choice that matters to another."""
    if (game.payoffs != "general" and game.num_players < 3) or game.is_terminal(state):
        return False
    seat, actions = game.current_player(state), game.legal_actions(state)
    values = sorted(exact_q(game, state, action)[seat] for action in actions)
    close = seat != qw.CHANCE and values[-1] - values[-2] < 0.02
    return close or any(has_close_call(game, (*state, action)) for action in actions)


@settings(seeded, max_examples=60)
@given(games(), st.sampled_from([qw.UCT(c=2**0.5), qw.PUCT(prior_temperature=3)]), st.booleans())
def test_values_converge_without_the_solver(game, algorithm, rollouts):
    assume(not has_close_call(game))
    seat = game.current_player(())
    best, streak = exact_value(game, ())[seat], 0
    evaluator = None if rollouts else Hashed(game)
    player = qw.Player(game, evaluator, algorithm=algorithm, solve=False, seed=0)
    for doublings in range(12):
        analysis = player.think((), simulations=10_000 << doublings)
        assert (analysis.proven, analysis.stopped_by) == (None, "simulations")
        found = analysis.value, exact_q(game, (), analysis.action)[seat]
        streak = streak + 1 if found == pytest.approx((best, best), abs=0.03) else 0
        if streak == 2:
            break
    assert found == pytest.approx((best, best), abs=0.03)


@seeded
@given(games(chances=[0]))
def test_gumbel_with_exact_values_needs_one_visit_for_each_move(game):
    """This is the paper's guarantee. It promises no convergence from inexact values."""

    def evaluator(batch):
        rows = zip(batch.states, batch.players, strict=True)
        return None, [np.roll(exact_value(game, state), -player) for state, player in rows]

    options = {"algorithm": qw.Gumbel(), "simulations": len(game.legal_actions(())), "solve": False}
    assert_optimal(game, qw.search(game, [()], evaluator, **options)[0], 1e-9)


@pytest.mark.parametrize("algorithm", [qw.UCT(), qw.PUCT()])
def test_nim_is_won_exactly_when_the_heaps_do_not_cancel(algorithm):
    states = [(heaps, 0) for heaps in itertools.product(range(4), repeat=3) if any(heaps)]
    analyses = qw.search(Nim(), states, algorithm=algorithm, simulations=50_000, seed=0)
    for (heaps, _), analysis in zip(states, analyses, strict=True):
        assert analysis.proven == (1 if functools.reduce(operator.xor, heaps) else -1)


def test_tic_tac_toe_is_proven_a_draw():
    player = qw.Player(TIC_TAC_TOE, algorithm=qw.UCT(c=5), simulations=10**6, seed=0)
    analysis = player.think(TIC_TAC_TOE.initial_state())
    assert analysis.proven == 0
    assert analysis.q.tolist() == [0] * 9


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("game", "moves"), [(TIC_TAC_TOE, 4), (CONNECT_FOUR, 35)])
def test_proofs_in_built_in_games_agree_with_minimax(algorithm, game, moves):
    states = random_positions(game, 12, moves)
    analyses = qw.search(game, states, Hashed(game), algorithm=algorithm, seed=0)
    proofs = [pair for pair in zip(states, analyses, strict=True) if pair[1].proven is not None]
    assert len(proofs) >= 6
    for state, analysis in proofs:
        player = game.current_player(state)
        assert analysis.proven == exact_value(game, state)[player]
        assert analysis.proven == exact_q(game, state, analysis.action)[player]


def after(moves, result):
    return result if moves == 1 else [after(moves - 1, result)]


def thicket(depth, result):
    """A subtree too large to prove."""
    return result if depth == 0 else [thicket(depth - 1, result)] * 4


def hopeless(value):
    return lambda batch: (None, np.where(batch.players == 0, value, -value))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("returns_range", [(-1, 1), None])
@pytest.mark.parametrize("temperature", [0, 100])
class TestChoiceAmongProofs:
    @pytest.fixture
    def choices(self, algorithm, returns_range, temperature):
        def choices(tree, evaluator=None, simulations=200):
            options = {"algorithm": algorithm, "temperature": temperature}
            game = Drawn(tree, returns_range)
            players = [qw.Player(game, evaluator, seed=seed, **options) for seed in range(10)]
            return {player.act((), simulations=simulations) for player in players}

        return choices

    def test_a_win_on_the_spot_beats_a_later_one(self, choices):
        assert choices([after(3, 1), after(5, 1), 1, 0, -1]) == {2}

    def test_a_lost_player_holds_out_longest(self, choices):
        assert choices([after(2, -1), after(6, -1), after(4, -1)]) == {1}

    def test_a_proven_loss_is_left_for_a_move_that_looks_as_bad(self, choices):
        assert choices([-1, after(2, -1), thicket(12, -1)]) == {2}

    def test_a_proven_loss_is_left_for_an_untried_move(self, choices):
        def misleading(batch):
            return np.tile([50.0] + [0] * 7, (len(batch), 1)), np.zeros(len(batch))

        game = [-1, thicket(12, 0)]
        assert choices(game, misleading, simulations=1) == {1}
        assert choices(game, misleading) == {1}

    def test_a_proven_loss_is_left_when_the_evaluator_sees_no_hope(self, choices):
        assert choices([-1, thicket(12, 0)], hopeless(-1)) == {1}

    def test_a_narrow_proven_defeat_beats_a_likely_rout(self, choices):
        assert choices([-0.1, thicket(12, -1)]) == {0}

    def test_a_proven_draw_beats_a_likely_loss(self, choices):
        assert choices([thicket(12, -1), 0]) == {1}

    def test_a_likely_win_beats_a_proven_draw(self, choices):
        assert choices([thicket(12, 1), 0]) == {0}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("discount", [1, 0.9])
def test_the_worst_result_is_left_whatever_the_estimates_and_the_discount(algorithm, discount):
    game = Altered(Drawn([after(8, -1), thicket(12, 0)]), discount=discount)
    analysis = qw.Player(game, hopeless(-1.5), algorithm=algorithm, simulations=40).think(())
    assert analysis.q[0] == pytest.approx(-(discount**7))
    assert (analysis.action, analysis.policy[0]) == (1, 0)


def test_gumbel_turns_to_other_moves_once_those_it_considers_are_lost():
    def misleading(batch):
        return np.tile([9.0, 9, 3] + [0] * 5, (len(batch), 1)), np.zeros(len(batch))

    algorithm = qw.Gumbel(max_num_considered_actions=2)
    game = Drawn([-1, -1, after(2, -1), after(5, 1)])
    analysis = qw.Player(game, misleading, algorithm=algorithm, simulations=30).think(())
    assert (analysis.action, analysis.proven) == (3, 1)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_line_takes_a_proven_reply_over_a_worse_one_with_more_visits(algorithm):
    analysis = qw.Player(Drawn([[thicket(12, 1), 0]]), algorithm=algorithm, seed=0).think(())
    assert analysis.line == [0, 1]
    assert analysis.value == pytest.approx(0, abs=0.01)


def test_the_quickest_of_the_proven_wins_is_played():
    game = Drawn([after(7, 1), after(3, 1), after(5, 1)], None)
    analysis = qw.Player(game, seed=0).think(())
    assert (analysis.proven, analysis.line) == (1, [1, 0, 0])
    assert analysis.policy.tolist() == [0, 1, 0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_connect_four_wins_and_blocks(algorithm, evaluator):
    states = [play(CONNECT_FOUR, moves) for moves in ([6, 0, 6, 0, 6, 0], [5, 0, 5, 0, 5])]
    win, block = qw.search(CONNECT_FOUR, states, evaluator, algorithm=algorithm, seed=0)
    assert (win.action, win.proven, win.stopped_by) == (6, 1, "proof")
    assert block.action == 5


def test_a_cut_proves_nothing_and_scores_the_returns_so_far():
    game = Altered(Corridor(10**9), returns=lambda state: [state], returns_range=None, max_moves=7)
    analysis = qw.Player(game).think(0, simulations=1)
    assert (analysis.value, analysis.proven) == (1 + 7, None)
    assert qw.Player(Endless()).think(()).proven is None


def test_the_discount_skips_chance_steps():
    game = Altered(
        Corridor(6),
        discount=0.5,
        current_player=lambda state: qw.CHANCE if state % 2 else 0,
        chance_outcomes=lambda state: [(0, 1.0)],
    )
    assert qw.Player(game, simulations=0).think(0).value == 0.5**3
    assert qw.Player(game).think(0).proven == 0.5**3


class Lottery:
    """Take `sure`, or draw a number from 0 to 1 and then choose between it and 1 less it."""

    num_players = 1
    num_actions = 2
    returns_range = (0, 1)

    def __init__(self, sure):
        self.sure = sure

    def initial_state(self):
        return "start", 0

    def current_player(self, state):
        return qw.CHANCE if state[0] == "draw" else 0

    def legal_actions(self, state):
        return [0, 1]

    def chance_outcomes(self, state):
        return None

    def next_state(self, state, action):
        if state[0] == "start":
            return ("draw", 0) if action else ("end", self.sure)
        if state[0] == "draw":
            assert 0 <= action < 2**32
            return "choose", action / 2**32
        return "end", 1 - state[1] if action else state[1]

    def is_terminal(self, state):
        return state[0] == "end"

    def returns(self, state):
        return [state[1] if state[0] == "end" else 0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_sampled_chance_tends_to_the_expectation_and_is_never_proven(algorithm, evaluator):
    options = {"algorithm": algorithm, "simulations": 50_000, "seed": 0}
    (gamble,) = qw.search(Lottery(0.2), [("start", 0)], evaluator, **options)
    assert (gamble.action, gamble.proven) == (1, None)
    assert gamble.value == pytest.approx(0.75, abs=0.04)
    assert gamble.nodes < 2000
    assert qw.search(Lottery(0.9), [("start", 0)], evaluator, **options)[0].action == 0


def test_listed_outcomes_may_be_large_and_impossible_ones_are_skipped():
    outcomes = [(2**32 - 1, 0.25), (2**31, 0.75), (2, 0.0)]
    game = Altered(Lottery(0.2), chance_outcomes=lambda state: outcomes)
    analysis = qw.Player(game, seed=0).think(("start", 0))
    assert analysis.proven == pytest.approx(0.25 * 1 + 0.75 * 0.5)
