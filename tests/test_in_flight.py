"""Two batches in flight, with an evaluator that answers late."""

import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import quickwood as qw
from sample_evaluators import Hashed, plain, uniform
from sample_games import Altered, random_positions

BUILT_IN = qw.load_game("connect-four")
GAMES = pytest.mark.parametrize("game", [BUILT_IN, Altered(BUILT_IN)], ids=["native", "python"])
STATES = random_positions(BUILT_IN, 21, 6)


class Late:
    """Reads a batch only when its answer is asked for, and logs what goes out and comes back."""

    def __init__(self, evaluate, version=None, batches_in_flight=2):
        self.evaluate, self.version, self.batches_in_flight = evaluate, version, batches_in_flight
        self.log = []

    def __call__(self, batch):
        self.log.append(+1)
        return SimpleNamespace(result=lambda: self.log.append(-1) or self.evaluate(batch))


@GAMES
@pytest.mark.parametrize("in_flight", [1, 2, 3])
@pytest.mark.parametrize("version", [None, 0])
def test_late_answers_change_no_result(game, in_flight, version):
    options = {"simulations": 14, "batch_size": 4, "seed": 0}
    late = Late(Hashed(game), version, in_flight)
    assert plain(qw.search(game, STATES, late, **options)) == plain(
        qw.search(game, STATES, Hashed(game), **options)
    )
    assert max(np.cumsum(late.log)) == in_flight
    assert sum(late.log) == 0
    assert max(map(len, late.evaluate.batches)) == 4


def test_the_evaluator_always_has_a_batch_while_the_trees_are_walked():
    late = Late(uniform)
    qw.search(BUILT_IN, STATES[:8], late, simulations=10, batch_size=4, solve=False)
    assert late.log[:20] == [1, 1] + [-1, 1] * 9


def test_trees_that_fit_one_batch_are_not_split():
    late = Late(Hashed(BUILT_IN))
    qw.search(BUILT_IN, STATES, late, simulations=3)
    assert len(late.evaluate.batches[0]) == len(STATES)


def test_a_deadline_leaves_no_batch_in_flight():
    late = Late(uniform)
    analyses = qw.search(BUILT_IN, STATES, late, seconds=0.05, batch_size=4, solve=False)
    assert all(each.visits.sum() == each.simulations for each in analyses)
    assert (max(np.cumsum(late.log)), sum(late.log)) == (2, 0)


def test_self_play_is_the_same_wherever_it_pauses():
    def games(delay):
        hashed = Hashed(BUILT_IN)
        late = Late(lambda batch: time.sleep(delay) or hashed(batch), version=0)
        episodes = qw.self_play(BUILT_IN, late, games=12, simulations=8, batch_size=4, seed=0)
        return [each.actions.tolist() for each in episodes], hashed.batches

    assert games(0) == games(0.001)


def test_timed_self_play_moves_in_both_batches():
    episodes = qw.self_play(
        qw.load_game("tic-tac-toe"), Late(uniform), games=8, seconds=0.005, batch_size=2
    )
    assert len(list(episodes)) == 8


def test_an_answer_from_older_weights_is_never_cached():
    """Both batches ask for the same position, and the weights change while they are out."""
    asked = []

    def evaluate(batch):
        asked.append(evaluate.version)
        value = evaluate.version / 2

        def result():
            evaluate.version = 1
            return None, np.full(len(batch), value)

        return SimpleNamespace(result=result)

    evaluate.version, evaluate.batches_in_flight = 0, 2
    analyses = qw.search(BUILT_IN, STATES[:1] * 6, evaluate, simulations=0, batch_size=1)
    assert asked[:2] == [0, 0]
    assert [each.value for each in analyses] == pytest.approx([0, 0, 0.5, 0.5, 0.5, 0.5])


@GAMES
@pytest.mark.parametrize("when", ["call", "result", "output"])
def test_an_error_in_mid_flight_reaches_the_caller_and_closes_the_other_batch(game, when):
    batches = []

    def evaluate(batch):
        batches.append(batch)
        failing = len(batches) == 7
        if failing and when == "call":
            raise KeyboardInterrupt

        def result():
            if failing and when == "result":
                raise KeyboardInterrupt
            return None, np.full(len(batch), np.nan if failing else 0)

        return SimpleNamespace(result=result)

    evaluate.batches_in_flight = 2
    with pytest.raises(qw.EvaluatorError if when == "output" else KeyboardInterrupt):
        qw.search(game, STATES, evaluate, simulations=20, batch_size=4)
    assert len(batches[0].states) == 4
    with pytest.raises(ValueError, match="only during"):
        _ = batches[-1].states


@GAMES
def test_a_thread_pool_may_answer(game):
    def by_states(batch):
        return None, [game.observation(state)[0, :, 3].sum() / 9 for state in batch.states]

    with ThreadPoolExecutor(2) as pool:

        def evaluate(batch):
            return pool.submit(by_states, batch)

        evaluate.batches_in_flight = 2
        options = {"simulations": 14, "batch_size": 4, "seed": 0}
        late = qw.search(game, STATES, evaluate, **options)
        assert qw.Player(game, evaluate, simulations=50).think(STATES[0]).simulations == 50
    assert plain(late) == plain(qw.search(game, STATES, by_states, **options))


def test_an_evaluators_buffers_are_released():
    buffers = []

    def allocate(size):
        buffer = np.empty(size, np.uint8)
        buffers.append(weakref.ref(buffer))
        return buffer

    late = Late(Hashed(BUILT_IN))
    late.allocate_observations = allocate
    qw.search(BUILT_IN, STATES, late, simulations=14, batch_size=4)
    gc.collect()
    assert [buffer() for buffer in buffers] == [None, None]


@pytest.mark.parametrize(
    "allocate",
    [
        bytearray,
        lambda size: np.empty(size - 1, np.uint8),
        lambda size: np.empty(size, np.float32),
        lambda size: np.empty(2 * size, np.uint8)[::2],
        lambda size: np.empty(size + 1, np.uint8)[1:],
        lambda size: np.frombuffer(bytes(size), np.uint8),
    ],
)
def test_a_bad_buffer_is_refused(allocate):
    late = Late(uniform)
    late.allocate_observations = allocate
    with pytest.raises(qw.EvaluatorError, match="allocate_observations gave"):
        qw.search(BUILT_IN, STATES, late, simulations=1)


@pytest.mark.parametrize("count", [0, 65, "2", 1.5])
def test_a_bad_number_of_batches_is_refused(count):
    with pytest.raises((TypeError, ValueError), match="batches_in_flight"):
        qw.search(BUILT_IN, STATES, Late(uniform, batches_in_flight=count))
