from collections import Counter
from itertools import islice, pairwise

import numpy as np
import pytest

import quickwood as qw
from sample_evaluators import Hashed, uniform
from sample_games import Altered, Corridor, Endless, Nim, RandomTree

GAMES = {
    "connect-four": lambda: qw.load_game("connect-four"),
    "nim": Nim,
    "chance": lambda: RandomTree(1, depth=6, chance=0.3, discount=0.9),
    "three": lambda: RandomTree(2, players=3, payoffs="general", depth=6, chance=0.3, discount=0.5),
    "partners": lambda: RandomTree(3, payoffs="shared", depth=5, bounded=False, scale=1000),
    "alone": lambda: RandomTree(4, players=1, payoffs="general", depth=5, discount=0.8),
}


def replayed(game, episode):
    """The states of the episode's rows, and the discounted rewards from each on, by seat."""
    states = [game.initial_state()]
    for move in episode.moves:
        states.append(game.next_state(states[-1], int(move)))
    to_come, decisions = np.zeros(game.num_players), []
    for before, after in reversed(list(pairwise(states))):
        chance = game.current_player(before) == qw.CHANCE
        reward = np.subtract(game.returns(after), game.returns(before))
        to_come = reward + to_come * (1 if chance else getattr(game, "discount", 1))
        if not chance:
            decisions.insert(0, (before, to_come))
    return decisions[len(decisions) - len(episode) :], states[-1]


@pytest.mark.parametrize("algorithm", [qw.UCT(), qw.PUCT(), qw.Gumbel()], ids=repr)
@pytest.mark.parametrize("name", GAMES)
def test_an_episode_agrees_with_its_moves(name, algorithm):
    game = GAMES[name]()
    options = {"simulations": 12, "algorithm": algorithm, "opening_moves": 3, "batch_size": 8}
    episodes = list(qw.self_play(game, None, games=20, seed=0, **options))
    assert len(episodes) == 20
    for episode in episodes:
        rows, last = replayed(game, episode)
        assert game.is_terminal(last)
        assert not episode.truncated
        assert episode.returns.tolist() == pytest.approx(game.returns(last))
        for row, (state, to_come) in enumerate(rows):
            player = game.current_player(state)
            assert episode.players[row] == player
            assert np.array_equal(episode.observations[row], game.observation(state))
            assert set(np.flatnonzero(episode.dense_legal()[row])) == set(game.legal_actions(state))
            assert episode.dense_policies()[row].sum() == pytest.approx(1)
            assert episode.dense_policies()[row, episode.actions[row]] > 0
            expected = np.roll(to_come, -player) if name == "three" else to_come[player]
            assert episode.value_targets[row] == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_proofs_become_the_targets_of_nim():
    game = Nim()
    options = {"simulations": 20_000, "opening_moves": 3, "search_value_weight": 0.1}
    for episode in qw.self_play(game, uniform, games=4, seed=0, **options):
        wins = np.bitwise_xor.reduce(episode.observations.astype(int), axis=1) != 0
        assert episode.value_targets.tolist() == np.where(wins, 1, -1).tolist()


def test_search_values_are_mixed_backwards_into_the_outcome():
    def constant(batch):
        return None, np.full(len(batch), 0.5)

    options = {"simulations": 0, "search_value_weight": 0.25}
    (episode,) = qw.self_play(Corridor(3), constant, games=1, **options)
    assert episode.value_targets.tolist() == [0.5 + 0.5 * 0.75**left for left in (3, 2, 1)]


def test_endless_rivals_draw():
    (episode,) = qw.self_play(Endless(), Hashed(Endless()), games=1, simulations=5)
    assert episode.truncated
    assert episode.value_targets.tolist() == [0] * Endless.max_moves


def test_a_cut_game_for_one_is_bootstrapped():
    game = Altered(Corridor(100), max_moves=3, discount=0.5)
    (episode,) = qw.self_play(game, lambda b: (None, np.ones(len(b))), games=1, simulations=0)
    assert episode.truncated
    assert episode.observations is None
    assert episode.value_targets.tolist() == [0.125, 0.25, 0.5]


def test_finished_games_are_replaced_so_that_batches_stay_full():
    game, sizes = qw.load_game("connect-four"), []
    evaluate = Hashed(game)

    def counting(batch):
        sizes.append(len(batch))
        return evaluate(batch)

    episodes = qw.self_play(game, counting, games=None, simulations=16, batch_size=32, seed=0)
    assert len(list(islice(episodes, 100))) == 100
    assert max(sizes) == 32
    assert np.mean(sizes) > 0.85 * 32


def test_a_seed_repeats_the_games_on_any_number_of_threads():
    game = qw.load_game("connect-four")

    def moves(**options):
        episodes = qw.self_play(game, games=40, simulations=30, batch_size=16, **options)
        return [episode.moves.tolist() for episode in episodes]

    assert moves(seed=1, threads=1) == moves(seed=1, threads=3) != moves(seed=2)


@pytest.mark.parametrize("algorithm", [qw.PUCT(), qw.Gumbel()], ids=repr)
def test_noise_is_on_by_default(algorithm):
    game = qw.load_game("connect-four")
    options = {"temperature": 0, "simulations": 16, "algorithm": algorithm, "seed": 0}
    episodes = qw.self_play(game, uniform, games=30, **options)
    assert len({tuple(episode.moves) for episode in episodes}) > 20


def test_chance_follows_its_probabilities():
    game = Altered(
        Corridor(2),
        current_player=lambda state: qw.CHANCE if state == 0 else 0,
        chance_outcomes=lambda state: [(7, 0.2), (9, 0.8)],
    )
    first = Counter(each.moves[0] for each in qw.self_play(game, games=2000, simulations=1, seed=0))
    assert first[7] == pytest.approx(400, abs=60)


def test_new_weights_reach_the_games_in_progress():
    class Favourite:
        version = column = 0

        def __call__(self, batch):
            return 20 * np.eye(3)[[self.column] * len(batch)], np.zeros(len(batch))

    evaluator = Favourite()
    options = {"simulations": 8, "temperature": 0, "algorithm": qw.PUCT(dirichlet_fraction=0)}
    episodes = qw.self_play(Endless(), evaluator, games=None, batch_size=4, **options)
    assert next(episodes).actions.tolist() == [0] * 4
    evaluator.version = evaluator.column = 2
    assert any(episode.actions.tolist() == [2] * 4 for episode in islice(episodes, 100_000))


def test_a_budget_in_seconds_is_for_each_move():
    episodes = list(qw.self_play(Endless(), uniform, games=3, seconds=0.01))
    assert [len(episode) for episode in episodes] == [4] * 3


def test_no_games_and_games_without_a_decision():
    assert list(qw.self_play(Nim(), games=0)) == []
    assert [len(episode) for episode in qw.self_play(Corridor(0), games=2)] == [0, 0]


@pytest.mark.parametrize(
    "options", [{"games": -1}, {"temperature": -1}, {"search_value_weight": 2}, {"simulations": -1}]
)
def test_bad_options_are_refused_at_the_call(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        qw.self_play(Nim(), **{"games": 1} | options)


def test_an_error_in_the_game_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(qw.self_play(Altered(Corridor(9), returns=lambda state: [0 / (5 - state)]), games=2))
