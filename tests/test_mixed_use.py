"""Options, errors, stops and moves in random combinations, checked against the exact values."""

import random

import numpy as np
import pytest

import quickwood as qw
from reference_search import exact_q, exact_value
from sample_evaluators import Hashed
from sample_games import Altered, RandomTree, random_positions

ALGORITHMS = [
    qw.UCT(),
    qw.PUCT(dirichlet_fraction=0.25),
    qw.Gumbel(gumbel_scale=1, max_num_considered_actions=2),
    qw.Gumbel(rescale_values=True),
]


class FailureError(Exception):
    pass


def random_game(rng):
    """A game that is small enough to solve from the state that comes with it."""
    if rng.random() < 0.4:
        name, moves = rng.choice([("tic-tac-toe", 3), ("connect-four", 34)])
        game = qw.load_game(name)
        return game, random_positions(game, 1, moves, rng.random())[0]
    game = RandomTree(
        rng.random(),
        players=rng.choice([2, 3]),
        payoffs=rng.choice(["zero-sum", "shared", "general"]),
        depth=6,
        chance=rng.choice([0, 0.3]),
        early_end=rng.choice([0, 0.2]),
        discount=rng.choice([1, 0.9]),
        bounded=rng.random() < 0.5,
    )
    return game, ()


def assert_sound(game, state, analysis):
    assert analysis.actions.tolist() == list(game.legal_actions(state))
    assert analysis.policy.sum() == pytest.approx(1)
    assert np.isfinite(analysis.q).all()
    after = state
    for action in analysis.line:
        after = game.next_state(after, action)
    if analysis.proven is not None:
        seat = game.current_player(state)
        assert analysis.proven == pytest.approx(exact_value(game, state)[seat], abs=1e-6)
        assert analysis.proven == pytest.approx(
            exact_q(game, state, analysis.action)[seat], abs=1e-6
        )


@pytest.mark.parametrize("seed", range(100))
def test_a_player_stays_sound_through_a_troubled_game(seed):
    rng = random.Random(seed)
    game, state = random_game(rng)

    def unreliable(function, rate):
        def wrapper(*arguments):
            if rng.random() < rate:
                raise FailureError
            return function(*arguments)

        return wrapper

    evaluator = rng.choice([None, unreliable(Hashed(game), 0.03)])
    if evaluator:
        evaluator.version = rng.choice([None, 1])
    native = not isinstance(game, RandomTree)
    player = qw.Player(
        game if native else Altered(game, next_state=unreliable(game.next_state, 0.005)),
        evaluator,
        algorithm=rng.choice(ALGORITHMS),
        temperature=rng.choice([0, 1]),
        solve=rng.random() < 0.8,
        batch_size=rng.choice([1, 4, 256]),
        memory=rng.choice([None, "5KiB" if native else "12KiB"]),
        cache=rng.choice([None, 500]),
        seed=seed,
    )
    while not game.is_terminal(state):
        if game.current_player(state) != qw.CHANCE:
            try:
                analysis = player.think(state, simulations=rng.choice([0, 1, 20, 200, 1000]))
            except FailureError:
                continue
            assert_sound(game, state, analysis)
            if rng.random() < 0.5:
                continue
        state = game.next_state(state, rng.choice(game.legal_actions(state)))
