"""Every side plays the same game with the same evaluator, or the ratios would mean nothing."""

import random

import numpy as np
import pytest

import quickwood as qw
from bench.evaluators import linear_model
from bench.openings import openings, play
from bench.peers import gumbel, mctx, openspiel
from bench.python_games import ConnectFour


def random_games():
    """Lists of OpenSpiel's states, from the start to the end. A few of these games are draws."""
    rng, game = random.Random(0), openspiel.ConnectFour()
    for _ in range(1500):
        states = [game.initial_state()]
        while not states[-1].is_terminal():
            states.append(states[-1].child(rng.choice(states[-1].legal_actions())))
        yield states


def planes(state):
    cells = np.array([list(line) for line in str(state).split()])
    return np.stack([cells == stone for stone in ("xo", "ox")[len(state.history()) % 2]])


@pytest.mark.parametrize(
    "make_game", [ConnectFour, lambda: qw.load_game("connect-four")], ids=["python", "ours"]
)
def test_rules_agree_with_openspiel(make_game):
    game = make_game()
    for states in random_games():
        state = game.initial_state()
        for before, move in zip(states, states[-1].history(), strict=False):
            assert not game.is_terminal(state)
            assert list(game.legal_actions(state)) == before.legal_actions()
            assert np.array_equal(game.observation(state), planes(before))
            state = game.next_state(state, move)
        assert game.is_terminal(state)
        assert list(game.returns(state)) == states[-1].returns()


def test_peer_rules_in_numba_agree_with_openspiel():
    for states in random_games():
        board = np.zeros(gumbel.Rules.BOARD_SHAPE, np.int8)
        for ply, move in enumerate(states[-1].history()):
            before, after, seat = states[ply], states[ply + 1], ply % 2
            mask = gumbel.Rules.get_valid_mask(board, 1 + seat)
            assert np.flatnonzero(mask).tolist() == before.legal_actions()
            reward, _, done, _ = gumbel.Rules.fast_step(board, move, 1 + seat)
            assert (reward, done) == (after.returns()[seat], after.is_terminal())
            assert np.array_equal(board, planes(after).ravel())


def test_peer_evaluator_in_jax_agrees_with_numpy():
    game = ConnectFour()
    for moves in openings(16):
        state = play(game, moves)
        logits, values = linear_model(game.observation(state))
        jax_logits, jax_values = map(np.asarray, mctx.evaluate(mctx.batch_of_one(moves)))
        legal = game.legal_actions(state)
        assert jax_logits[0, legal] == pytest.approx(logits[0, legal], abs=1e-5)
        assert jax_values == pytest.approx(values, abs=1e-5)
