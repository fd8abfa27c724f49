"""Each limit in docs/limits.md can be reached, and going past it is refused."""

import sys
from itertools import count

import numpy as np
import pytest

import quickwood as qw
from sample_games import Altered, Corridor, Endless, RandomTree

GAME = qw.load_game("connect-four")


def uniform(batch):
    return None, np.zeros(len(batch))


def test_the_last_action_keeps_its_number():
    last = 2**32 - 2
    game = Altered(Corridor(2), num_actions=last + 1, legal_actions=lambda state: [last])
    assert qw.search(game, [0], uniform)[0].line == [last, last]
    assert next(qw.self_play(game, games=1)).actions.tolist() == [last, last]


def test_the_last_seat_gets_its_own_return():
    game = Altered(
        Corridor(1),
        num_players=10_000,
        current_player=lambda state: 9999,
        returns=lambda state: [0] * 9999 + [state],
    )
    assert qw.search(game, [0])[0].proven == 1
    assert next(qw.self_play(game, games=1)).players.tolist() == [9999]


@pytest.mark.parametrize(
    ("term", "most"),
    [("num_actions", 2**32 - 1), ("num_players", 10_000), ("max_moves", 2**32 - 1)],
)
def test_a_term_past_its_limit_is_refused(term, most):
    with pytest.raises(qw.GameError, match=f"{term} must be from 1 to {most:,}"):
        qw.search(Altered(Corridor(1), **{term: most + 1}), [0])


@pytest.mark.parametrize(
    ("option", "most"),
    [
        ("simulations", 1_999_999_999),
        ("rollouts", 10**5),
        ("batch_size", 2**32 - 1),
        ("threads", 4096),
    ],
)
def test_an_option_is_taken_up_to_its_limit(option, most):
    assert qw.search(Corridor(3), [0], **{option: most if option != "rollouts" else 9})[0].proven
    qw.Player(Corridor(3), **{option: most})
    with pytest.raises(ValueError, match=f"{option} must be from . to {most:,}"):
        qw.Player(Corridor(3), **{option: most + 1})


@pytest.mark.parametrize(
    "actions", [lambda: range(10**7 + 1), lambda: map(bool, count())], ids=["long", "endless"]
)
def test_too_many_legal_actions_are_refused(actions):
    game = Altered(Corridor(1), num_actions=2**31, legal_actions=lambda state: actions())
    with pytest.raises(qw.GameError, match="more than 10,000,000"):
        qw.search(game, [0])


def test_too_large_an_observation_is_refused():
    game = Altered(Corridor(1), observation=lambda state: np.broadcast_to(True, 2**30 + 1))
    with pytest.raises(qw.GameError, match="the most is 1 GiB"):
        qw.search(game, [0], uniform)


def test_memory_that_the_system_cannot_give_names_the_options():
    def evaluator(batch):
        return uniform(batch)

    evaluator.version = 0
    with pytest.raises(MemoryError, match="lower memory, cache or batch_size"):
        qw.search(GAME, [GAME.initial_state()], evaluator, cache=2**60)


@pytest.mark.parametrize("algorithm", [qw.UCT(), qw.PUCT(), qw.Gumbel()])
def test_rewards_up_to_the_limit_are_searched_as_small_ones_are(algorithm):
    def visits(scale, returns_range=None):
        game = Altered(RandomTree(1, depth=6, scale=scale), returns_range=returns_range)
        options = {"algorithm": algorithm, "simulations": 60, "solve": False, "seed": 0}
        return qw.search(game, [()], uniform, **options)[0].visits.tolist()

    assert visits(1e300) == visits(1) == visits(1, (-sys.float_info.max, sys.float_info.max))
    with pytest.raises(qw.GameError, match=r"the most is 1e\+300"):
        visits(1e305)


def test_self_play_refuses_returns_that_its_targets_cannot_hold():
    with pytest.raises(qw.GameError, match="too large for float32"):
        next(qw.self_play(RandomTree(1, scale=1e50), games=1, simulations=4))


def test_a_match_has_a_most_games_and_its_openings_end():
    players = [lambda state: 0] * 2
    with pytest.raises(ValueError, match="games must be from 1 to 10,000,000"):
        qw.match(Endless(), players, games=10**7 + 1)
    assert qw.match(Endless(), players, games=2, opening_moves=2**32 - 1).truncated == 2


@pytest.mark.parametrize("budget", [{"seconds": 1}, {"simulations": 1, "memory": 2**60}])
def test_too_many_trees_at_once_are_refused(budget):
    with pytest.raises(ValueError, match="the most is 1,000,000"):
        next(qw.self_play(GAME, games=None, batch_size=2**32 - 1, **budget))


def test_self_play_ends_whatever_the_opening_and_the_game():
    (episode,) = qw.self_play(Endless(), games=1, opening_moves=2**31, simulations=1)
    assert len(episode.moves) <= 2 * Endless.max_moves
    with pytest.raises(qw.GameError, match="over before any player could move"):
        next(qw.self_play(Corridor(0), games=None))
