"""What every built-in game must do. A new one is included by its name."""

import copy
import pickle
from functools import cache
from random import Random

import numpy as np
import pytest

import quickwood as qw
from quickwood import _core
from quickwood.playouts import is_live, pick, random_action, random_game, roll

VARIANTS = [
    "2048(max_tile=32)",
    "go(size=2, komi=0)",
    "go(size=5, komi=0.5)",
    "kalah(pits=1, seeds=5)",
    "kalah(pits=8, seeds=15)",
    "othello(size=6)",
]
pytestmark = pytest.mark.parametrize(
    "game", [qw.load_game(spec) for spec in (*_core.built_in_games(), *VARIANTS)], ids=repr
)


@cache
def playouts(game, states=1200):
    """Random games, with so many states in all."""
    random, games = Random(0), []
    while sum(map(len, games)) < states:
        games.append(list(random_game(game, random, game.max_moves)))
    return games


def live_states(game):
    return [state for states in playouts(game) for state in states if is_live(game, state)]


def test_play_keeps_the_contract(game):
    assert isinstance(game, qw.Game)
    assert game.built_in
    low, high = game.returns_range
    first = game.observation(playouts(game)[0][0])
    meanings = {}
    for state in live_states(game):
        legal, observation = game.legal_actions(state), game.observation(state)
        assert legal == sorted(set(legal))
        assert 0 <= legal[0] <= legal[-1] < game.num_actions
        assert game.current_player(state) in range(game.num_players)
        assert (observation.shape, observation.dtype) == (first.shape, np.uint8)
        assert meanings.setdefault(observation.tobytes(), legal) == legal
        assert game.num_players == 1 or game.returns(state) == (0, 0)
    ends = [states[-1] for states in playouts(game) if game.is_terminal(states[-1])]
    assert ends
    for state in ends:
        returns = game.returns(state)
        assert game.legal_actions(state) == []
        assert len(returns) == game.num_players
        assert all(low <= total <= high for total in returns)
        assert game.payoffs != "zero-sum" or sum(returns) == 0


def test_moves_have_distinct_names_and_change_the_picture(game):
    for state in live_states(game)[::40]:
        legal = game.legal_actions(state)
        names = {game.action_name(state, action): action for action in legal}
        assert len(names) == len(legal)
        for action in [action for name, action in names.items() if name != "pass"][:5]:
            assert game.render(game.next_state(state, action)) != game.render(state)
    for wrong in (-1, game.num_actions, "a1"):
        with pytest.raises(qw.GameError, match="not an action"):
            game.action_name(live_states(game)[0], wrong)


def test_games_and_states_are_values(game):
    assert qw.load_game(game.name).name == copy.deepcopy(game).name == game.name
    states = playouts(game)[0]
    for state in (states[len(states) // 2], states[-1]):
        for protocol in (0, pickle.HIGHEST_PROTOCOL):
            other_game, other = pickle.loads(pickle.dumps((game, state), protocol))
            assert other == state == copy.deepcopy(state) != "state"
            assert hash(other_game.state_key(other)) == hash(state)
            assert other_game.legal_actions(other) == game.legal_actions(state)
            assert other_game.returns(other) == game.returns(state)
    assert states[0] != states[-1]
    assert len(set(map(hash, states))) > 0.8 * len(set(states))


def test_a_damaged_pickle_is_refused(game):
    name, data, checksum = playouts(game)[0][-1].__getstate__()
    for damaged in (b"", data[:-1], data + b"\0", b"\xff" * len(data)):
        with pytest.raises(ValueError, match="not a state"):
            _core.NativeState.__new__(_core.NativeState).__setstate__((name, damaged, checksum))


def test_symmetries_commute_with_play(game):
    """Those that leave the start as it is, which in Othello only half of them do."""
    start = live_states(game)[0]
    if game.current_player(game.initial_state()) == qw.CHANCE:
        start = game.initial_state()
    random, followed = Random(0), 0
    for way, (_, permutation) in enumerate(game.symmetries(game.observation(start))):

        def shows(image, state, way=way):
            return np.array_equal(
                game.observation(image), game.symmetries(game.observation(state))[way][0]
            )

        state = image = start
        if not shows(image, state):
            continue
        followed += 1
        for _ in range(60):
            if game.is_terminal(state):
                break
            if game.current_player(state) == qw.CHANCE:
                outcome, probability = pick(game.chance_outcomes(state), random)
                state = game.next_state(state, outcome)
                (image,) = [
                    game.next_state(image, other)
                    for other, chance in game.chance_outcomes(image)
                    if chance == probability and shows(game.next_state(image, other), state)
                ]
                continue
            assert sorted(permutation[game.legal_actions(image)]) == game.legal_actions(state)
            action = random_action(game, image, random)
            state, image = (
                game.next_state(state, permutation[action]),
                game.next_state(image, action),
            )
            assert shows(image, state)
            assert game.returns(image) == game.returns(state)
    assert followed >= len(game.symmetries(game.observation(start))) / 2 > 0


def test_rollouts_play_as_uniform_choices_from_python_do(game):
    longest = max(playouts(game), key=lambda states: (game.is_terminal(states[-1]), len(states)))
    state = longest[max(0, len(longest) - 10)]
    legal, seat, random = game.legal_actions(state), game.current_player(state), Random(0)
    expected = []
    for _ in range(300):
        end = state
        for _ in range(1 + game.max_moves):
            if game.is_terminal(end):
                break
            end = roll(game, game.next_state(end, random_action(game, end, random)), random)
        expected.append(game.returns(end)[seat] - game.returns(state)[seat])
    analyses = qw.search(game, [state] * 100, simulations=len(legal), solve=False, seed=0)
    found = np.concatenate([analysis.q for analysis in analyses])
    assert all((analysis.visits == 1).all() for analysis in analyses)
    error = np.std([*found, *expected]) * (1 / len(found) + 1 / len(expected)) ** 0.5
    assert np.mean(found) == pytest.approx(np.mean(expected), abs=4 * error + 1e-6)


def test_a_player_keeps_its_tree_from_move_to_move(game):
    state = playouts(game)[0][0]
    player = qw.Player(game, simulations=1000, solve=False, seed=0)
    state = roll(game, game.next_state(state, player.act(state)), Random(0))
    if is_live(game, state):
        fresh = qw.Player(game, solve=False).think(state, simulations=1)
        assert player.think(state, simulations=1).visits.sum() > fresh.visits.sum()


def test_an_evaluator_sees_the_observations_that_python_does(game):
    def evaluator(batch):
        for state, observation in zip(batch.states, batch.observations, strict=True):
            np.testing.assert_array_equal(observation, game.observation(state), strict=True)
        return None, np.zeros(len(batch))

    states = live_states(game)[::200]
    analyses = qw.search(game, states, evaluator, simulations=20, seed=0)
    for state, analysis in zip(states, analyses, strict=True):
        assert analysis.action in game.legal_actions(state)
