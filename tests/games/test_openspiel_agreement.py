"""Built-in games, move by move beside OpenSpiel's."""

from random import Random

import pytest

import quickwood as qw

pyspiel = pytest.importorskip("pyspiel")


def side_by_side(ours, theirs, games, check):
    """`check(state, peer)` gives a move as each library numbers it. Yields the last states."""
    for _ in range(games):
        state, peer = ours.initial_state(), theirs.new_initial_state()
        while not peer.is_terminal():
            move = check(state, peer)
            state = ours.next_state(state, move[0])
            peer.apply_action(move[1])
        yield state, peer


def assert_same_ends(game, ends, least):
    ends = list(ends)
    assert len(ends) >= least
    for state, peer in ends:
        assert game.is_terminal(state)
        assert list(game.returns(state)) == peer.returns()


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("tic-tac-toe", "tic_tac_toe"),
        ("connect-four", "connect_four"),
        ("othello", "othello"),
    ],
)
def test_these_games_are_identical(spec, name):
    game, random = qw.load_game(spec), Random(0)

    def check(state, peer):
        assert game.current_player(state) == peer.current_player()
        assert game.legal_actions(state) == peer.legal_actions()
        assert list(game.returns(state)) == peer.returns()
        action = random.choice(peer.legal_actions())
        if name == "othello":
            assert game.action_name(state, action) == peer.action_to_string(action).lower()
        return action, action

    assert_same_ends(game, side_by_side(game, pyspiel.load_game(name), 60, check), 60)


@pytest.mark.parametrize("max_tile", [64, 2048])
def test_2048_differs_only_in_that_a_tile_may_merge_in_two_moves_running(max_tile):
    """OpenSpiel does not list a move that would do nothing else, but plays it as we do."""
    spec = f"2048({max_tile=})"
    game, random = qw.load_game(spec), Random(0)

    def check(state, peer):
        assert game.current_player(state) == peer.current_player()
        assert list(game.returns(state)) == peer.returns()
        tiles = 2 ** game.observation(state).argmax(axis=0).ravel()
        assert (tiles & ~1).tolist() == peer.observation_tensor(0)
        legal = game.legal_actions(state)
        action = random.choice(legal)
        if peer.is_chance_node():
            assert dict(game.chance_outcomes(state)) == pytest.approx(dict(peer.chance_outcomes()))
        else:
            assert set(peer.legal_actions()) <= set(legal)
            for unlisted in set(legal) - set(peer.legal_actions()):
                assert peer.rewards()[0] > 0 < peer.child(unlisted).rewards()[0]
            assert game.action_name(state, action) == peer.action_to_string(action).lower()
        return action, action

    assert_same_ends(game, side_by_side(game, pyspiel.load_game(spec), 60, check), 60)


def test_kalah_is_mancala_with_the_pits_counted_by_the_mover():
    game, random = qw.load_game("kalah"), Random(0)

    def check(state, peer):
        seat = peer.current_player()
        assert game.current_player(state) == seat
        assert [1 + 7 * seat + pit for pit in game.legal_actions(state)] == peer.legal_actions()
        board = peer.observation_tensor(0)[:14]
        counts = board[1 + 7 * seat :] + board[: 1 + 7 * seat]
        assert game.observation(state).sum(axis=1).tolist() == counts
        pit = random.choice(game.legal_actions(state))
        return pit, 1 + 7 * seat + pit

    assert_same_ends(game, side_by_side(game, pyspiel.load_game("mancala"), 200, check), 200)


def test_morris_differs_only_by_the_draw_after_200_turns():
    game, random = qw.load_game("nine-mens-morris"), Random(0)

    def check(state, peer):
        assert game.current_player(state) == peer.current_player()
        assert game.legal_actions(state) == peer.legal_actions()
        action = random.choice(peer.legal_actions())
        return action, action

    ends = list(side_by_side(game, pyspiel.load_game("nine_mens_morris"), 100, check))
    assert_same_ends(game, [end for end in ends if any(end[1].returns())], 40)
    assert all("Turn number: 200" in str(p) for _, p in ends if not any(p.returns()))


@pytest.mark.parametrize(("size", "games"), [(5, 100), (9, 30), (19, 3)])
def test_go_differs_only_in_that_a_repetition_is_illegal_and_not_a_draw(size, games):
    game, random = qw.load_game(f"go(size={size}, komi=0.5)"), Random(0)
    theirs = pyspiel.load_game("go", {"board_size": size, "komi": 0.5, "max_game_length": 10_000})

    def check(state, peer):
        legal = game.legal_actions(state)
        assert game.current_player(state) == peer.current_player()
        assert set(legal) <= set(peer.legal_actions())
        for action in set(peer.legal_actions()) - set(legal):
            assert (peer.child(action).is_terminal(), peer.child(action).returns()) == (
                True,
                [0, 0],
            )
        action = random.choice(legal)
        assert game.action_name(state, action) == peer.action_to_string(action)[2:].lower()
        return action, action

    assert_same_ends(game, side_by_side(game, theirs, games, check), games)
