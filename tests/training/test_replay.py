"""What is sampled is what was played."""

from collections import Counter

import numpy as np
import pytest
from small_runs import flip_a_byte, shards

import quickwood as qw
from quickwood.self_playing import SelfPlay
from quickwood.training import replay as replay_module
from quickwood.training.replay import Replay
from quickwood.training.sampler import Sampler
from quickwood.training.survey import survey_game
from quickwood.training.symmetry import Symmetries
from sample_games import Altered

GAME = qw.load_game("tic-tac-toe")


def fill(replay, game=GAME, games=40, seed=0):
    arguments = {"temperature": 1, "temperature_moves": None, "search_value_weight": 0}
    options = {"simulations": 20, "seed": seed}
    play = SelfPlay(game, None, options, games=games, opening_moves=0, **arguments)
    played = []
    while not play.done:
        replay.add(episodes := play.advance())
        played += episodes.split(9, 1)
    replay.flush()
    return played


def dense_rows(examples):
    policies = np.zeros((len(examples.values), 9), np.float16)
    rows, columns = np.nonzero(examples.real)
    policies[rows, examples.legal[rows, columns]] = examples.policies[rows, columns]
    boards = examples.fields[""].reshape(-1, 2, 3, 3)
    return zip(boards, policies, examples.values[:, 0], strict=True)


def played_rows(episodes):
    for episode in episodes:
        policies = episode.dense_policies().astype(np.float16)
        yield from zip(episode.observations, policies, episode.value_targets, strict=True)


def key(board, policy, value):
    return board.tobytes(), policy.tobytes(), value


def test_a_pass_over_a_small_replay_gives_each_row_once(tmp_path):
    replay = Replay(tmp_path, 10_000, 10**6)
    played = fill(replay) + fill(replay, seed=1)
    reopened = Replay(tmp_path, 10_000, 10**6)
    examples = Sampler(reopened, None, 1.0, np.random.default_rng(0)).sample(reopened.positions)
    assert reopened.games == 80
    assert Counter(key(*row) for row in dense_rows(examples)) == Counter(
        key(*row) for row in played_rows(played)
    )


def turns(observation):
    cells = np.arange(9).reshape(3, 3)
    return [(np.rot90(observation, k, (1, 2)), np.rot90(cells, k).ravel()) for k in (1, 2, 3)]


@pytest.mark.parametrize(
    "symmetries",
    [GAME.symmetries, turns, lambda observation: turns(observation > 0)],
    ids=["built-in", "moves cells", "computes"],
)
def test_a_symmetry_turns_the_policy_with_the_board(tmp_path, symmetries):
    game = Altered(GAME, symmetries=symmetries)
    replay = Replay(tmp_path, 200_000, 10**6)
    rows = list(played_rows(fill(replay)))
    images = {
        key(
            np.rot90(board[..., ::flip], k, (1, 2)),
            np.rot90(policy.reshape(3, 3)[:, ::flip], k),
            value,
        )
        for board, policy, value in rows
        for flip in (1, -1)
        for k in range(4)
    }
    sampler = Sampler(replay, Symmetries(game, survey_game(game)), 1.0, np.random.default_rng(0))
    sampled = {key(*row) for row in dense_rows(sampler.sample(100))}
    assert sampled <= images
    assert len(sampled - {key(*row) for row in rows}) > len(sampled) / 2


def test_a_symmetry_that_is_no_permutation_is_refused():
    game = Altered(GAME, symmetries=lambda observation: [(observation, [0] * 9)])
    with pytest.raises(qw.GameError, match="not a permutation"):
        Symmetries(game, survey_game(game))


def test_the_window_is_the_newest_share_and_the_disk_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(replay_module, "_LEAST_WINDOW", 1)
    replay = Replay(tmp_path, 100, max_positions=1000)
    sizes = [sum(map(len, fill(replay, seed=seed))) for seed in range(10)]
    drawn = replay.draw(0.15, 10**6, np.random.default_rng(0))
    assert sum(map(len, drawn)) == sum(sizes[-2:])
    assert (
        1000 <= sum(map(len, replay.draw(1, 10**6, np.random.default_rng(0)))) < 1000 + max(sizes)
    )
    assert len(shards(tmp_path)) < 6


def test_a_shard_damaged_in_mid_run_is_named(tmp_path, caplog):
    replay = Replay(tmp_path, 100, 10**6)
    fill(replay, games=400)
    flip_a_byte(shard := max(shards(tmp_path), key=lambda path: path.stat().st_size))
    replay.draw(1, 10**6, np.random.default_rng(0))
    assert f"{shard} is damaged" in caplog.text
