import itertools
import random
from collections import Counter

import numpy as np
import pytest

import quickwood as qw
from sample_games import play

TIC_TAC_TOE = qw.load_game("tic-tac-toe")
CONNECT_FOUR = qw.load_game("connect-four")
every_game = pytest.mark.parametrize("game", [TIC_TAC_TOE, CONNECT_FOUR], ids=repr)


def layers(game, depth):
    """For each length from 1 up, the number of move sequences that reach each position."""
    layer = Counter([game.initial_state()])
    for _ in range(depth):
        earlier, layer = layer, Counter()
        for state, paths in earlier.items():
            for action in game.legal_actions(state):
                layer[game.next_state(state, action)] += paths
        yield layer


def test_tic_tac_toe_has_the_published_counts():
    reached = sum(layers(TIC_TAC_TOE, 9), Counter())
    assert 1 + len(reached) == 5478
    assert sum(n for state, n in reached.items() if TIC_TAC_TOE.is_terminal(state)) == 255_168


def test_connect_four_has_the_published_counts():
    found = list(layers(CONNECT_FOUR, 8))
    assert [len(layer) for layer in found] == [7, 49, 238, 1120, 4263, 16422, 54859, 184275]
    paths = [7, 49, 343, 2401, 16807, 117649, 823536, 5673234]
    assert [layer.total() for layer in found] == paths


def has_line(cells, length):
    return any(
        all((row + i * down, column + i * right) in cells for i in range(length))
        for (row, column), (down, right) in itertools.product(
            cells, [(0, 1), (1, 0), (1, 1), (1, -1)]
        )
    )


@pytest.mark.parametrize(
    ("game", "shape", "length"), [(TIC_TAC_TOE, (3, 3), 3), (CONNECT_FOUR, (6, 7), 4)]
)
def test_random_games_follow_the_rules_on_a_plain_board(game, shape, length):
    rng = random.Random(0)
    for _ in range(200):
        state, stones, mover = game.initial_state(), [set(), set()], 0
        while True:
            empty = sorted(set(np.ndindex(shape)) - stones[0] - stones[1])
            won = has_line(stones[1 - mover], length)
            assert game.is_terminal(state) == (won or not empty)
            assert game.returns(state) == ((won, -won) if mover else (-won, won))
            if won or not empty:
                break
            # The last empty cell of a column is its lowest.
            cells = {c if game is CONNECT_FOUR else 3 * r + c: (r, c) for r, c in empty}
            assert game.legal_actions(state) == sorted(cells)
            assert game.current_player(state) == mover
            planes = game.observation(state)
            assert planes.shape == (2, *shape)
            seen = [set(map(tuple, np.argwhere(plane))) for plane in planes]
            assert seen == [stones[mover], stones[1 - mover]]
            action = rng.choice(sorted(cells))
            stones[mover].add(cells[action])
            state, mover = game.next_state(state, action), 1 - mover


@pytest.mark.parametrize(
    ("game", "moves", "count"),
    [(TIC_TAC_TOE, [0, 1, 5], 8), (CONNECT_FOUR, [0, 1, 1, 4, 6], 2)],
)
def test_a_symmetry_shows_the_game_played_with_its_actions(game, moves, count):
    pairs = game.symmetries(game.observation(play(game, moves)))
    assert len({image.tobytes() for image, _ in pairs}) == count
    for image, actions in pairs:
        mirrored = [actions.tolist().index(move) for move in moves]
        np.testing.assert_array_equal(image, game.observation(play(game, mirrored)), strict=True)


@every_game
def test_symmetries_refuse_what_is_not_one_observation(game):
    observation = game.observation(game.initial_state())
    for wrong in (np.stack([observation] * 2), observation[0], np.moveaxis(observation, 0, -1)):
        with pytest.raises(ValueError, match="observation"):
            game.symmetries(wrong)


@every_game
def test_two_rivals_play_for_one_point_and_name_moves_by_number(game):
    assert (game.num_players, game.payoffs, game.returns_range) == (2, "zero-sum", (-1, 1))
    assert game.action_name(game.initial_state(), 2) == "2"


@every_game
@pytest.mark.parametrize("action", [-1, 9, 2**40, 1.0, "1", None])
def test_an_action_out_of_range_is_refused(game, action):
    with pytest.raises(qw.GameError, match="not legal"):
        game.next_state(game.initial_state(), action)


@pytest.mark.parametrize(
    ("game", "moves", "message"),
    [
        (TIC_TAC_TOE, [4, 4], "not legal"),
        (CONNECT_FOUR, [3] * 7, "not legal"),
        (CONNECT_FOUR, [0, 1] * 4, "over"),
    ],
)
def test_an_illegal_action_is_refused(game, moves, message):
    with pytest.raises(qw.GameError, match=message):
        play(game, moves)


@pytest.mark.parametrize(
    "method", ["current_player", "legal_actions", "is_terminal", "returns", "observation", "render"]
)
def test_a_state_of_another_game_is_refused(method):
    for state in (TIC_TAC_TOE.initial_state(), None, 5):
        with pytest.raises(qw.GameError, match="state of"):
            getattr(CONNECT_FOUR, method)(state)
