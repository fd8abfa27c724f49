import math
import threading

import numpy as np
import pytest

import quickwood as qw
from quickwood.matches import MatchStoppedError
from sample_evaluators import uniform
from sample_games import Corridor, Endless, RandomTree

CONNECT_FOUR = qw.load_game("connect-four")


def first_legal(game):
    return lambda state: game.legal_actions(state)[0]


def test_search_beats_a_fixed_rule_from_both_seats():
    players = [qw.Player(CONNECT_FOUR, simulations=500), first_legal(CONNECT_FOUR)]
    result = qw.match(CONNECT_FOUR, players, games=20, seed=0)
    assert (result.wins, result.draws, result.losses) == (20, 0, 0)
    assert result.returns.tolist() == [[1, -1]] * 20
    assert 0 < result.elo_interval[0] < result.elo < result.elo_interval[1] == math.inf


def test_both_seatings_play_the_same_opening():
    result = qw.match(CONNECT_FOUR, [first_legal(CONNECT_FOUR)] * 2, games=40, seed=0)
    assert np.array_equal(result.returns[::2], -result.returns[1::2])
    assert (result.distinct_games, result.elo) == (20, 0)


def test_the_opening_does_not_decide_tic_tac_toe():
    game = qw.load_game("tic-tac-toe")
    assert qw.match(game, [qw.Player(game, simulations=10**5)] * 2, games=18, seed=0).draws == 18


def test_a_seed_repeats_a_match_of_unseeded_players():
    def returns(seed):
        players = [qw.Player(CONNECT_FOUR, simulations=20, temperature=1)] * 2
        return qw.match(CONNECT_FOUR, players, games=30, seed=seed).returns.tolist()

    assert returns(1) == returns(1) != returns(2)


def test_a_players_games_share_batches():
    sizes = []

    def counting(batch):
        sizes.append(len(batch))
        return uniform(batch)

    players = [qw.Player(CONNECT_FOUR, counting, simulations=2), first_legal(CONNECT_FOUR)]
    qw.match(CONNECT_FOUR, players, games=40, seed=0)
    assert max(sizes) >= 20


def test_returns_follow_the_players_round_the_table():
    game = RandomTree(5, players=3, payoffs="general", depth=5)
    result = qw.match(game, [first_legal(game)] * 3, games=3, opening_moves=0)
    state = game.initial_state()
    while not game.is_terminal(state):
        state = game.next_state(state, game.legal_actions(state)[0])
    assert result.returns.tolist() == [np.roll(game.returns(state), -i).tolist() for i in range(3)]
    with pytest.raises(AttributeError, match="zero-sum"):
        _ = result.wins


def test_games_for_one_and_games_without_end():
    assert qw.match(Corridor(3), [qw.Player(Corridor(3))], games=2).returns.tolist() == [[1], [1]]
    result = qw.match(Endless(), [first_legal(Endless())] * 2, games=4)
    assert (result.truncated, result.draws) == (4, 4)


def result_of(outcomes, distinct=None):
    returns = np.outer(outcomes, [1, -1]).astype(float)
    return qw.MatchResult(returns, distinct or len(outcomes), 0, rivals=True)


def test_three_points_in_four_are_191_elo():
    assert result_of([1, 1, 1, -1] * 25).elo == pytest.approx(190.85, abs=0.01)


@pytest.mark.parametrize("games", [20, 200])
def test_the_interval_covers_the_true_difference(games):
    random = np.random.default_rng(0)
    matches = (random.choice([1, 0, -1], games, p=[0.6, 0.3, 0.1]) for _ in range(500))
    intervals = [result_of(outcomes).elo_interval for outcomes in matches]
    assert 0.93 <= np.mean([low < 190.85 < high for low, high in intervals]) < 1


def test_repeated_games_prove_nothing():
    assert result_of([1] * 100, distinct=2).elo_interval[0] < 0


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="player 1 chose 9"):
        qw.match(CONNECT_FOUR, [first_legal(CONNECT_FOUR), lambda state: 9], games=2)
    with pytest.raises(ValueError, match="one for each seat"):
        qw.match(CONNECT_FOUR, [first_legal(CONNECT_FOUR)], games=2)
    with pytest.raises(TypeError, match="Player or a function"):
        qw.match(CONNECT_FOUR, ["random", "random"], games=2)


def test_a_match_can_be_stopped():
    stop = threading.Event()
    stop.set()
    with pytest.raises(MatchStoppedError):
        qw.match(CONNECT_FOUR, [qw.Player(CONNECT_FOUR, simulations=10**9)] * 2, games=2, stop=stop)
