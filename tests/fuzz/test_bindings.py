"""Whatever crosses into the extension gives a sound result or a clear error."""

import gc
from concurrent.futures import Future
from itertools import product
from random import Random

import numpy as np
import pytest
import torch
from oddities import EFFORT, OwnError, attempt, mangled, odd_values

import quickwood as qw
from quickwood import _core
from quickwood.options import Options
from sample_games import Altered, Nim, RandomTree, random_positions

GAME = qw.load_game("connect-four")
STATES = random_positions(GAME, 3, 4)
ALGORITHMS = [qw.UCT(), qw.PUCT(), qw.Gumbel()]
METHODS = [
    *("current_player", "legal_actions", "is_terminal", "returns", "chance_outcomes"),
    *("observation", "playout_rewards", "state_key", "state_bytes"),
]
TERMS = ["num_actions", "num_players", "payoffs", "returns_range", "discount", "max_moves"]


def uniform(batch):
    return None, np.zeros(len(batch))


def require_sound(analyses):
    for analysis in analyses or ():
        assert analysis.action in analysis.actions
        assert analysis.policy.sum() == pytest.approx(1, abs=1e-3)
        assert np.isfinite([analysis.value, *analysis.q, *analysis.prior]).all()


def search(game, states, evaluator=None, **options):
    return attempt(qw.search, game, states, evaluator, **{"simulations": 12, "seed": 0} | options)


class Lenient:
    """Three steps, of which the second is chance's. It takes any action."""

    num_actions, num_players, max_moves = 2, 2, 5

    def initial_state(self):
        return 0

    def current_player(self, state):
        return qw.CHANCE if state == 1 else 0

    def legal_actions(self, state):
        return [0, 1]

    def chance_outcomes(self, state):
        return [(0, 0.5), (1, 0.5)]

    def next_state(self, state, action):
        return state + 1

    def is_terminal(self, state):
        return state >= 3

    def returns(self, state):
        return (0, 0)

    def observation(self, state):
        return np.zeros(2)


def answering(method, value, after):
    """A game whose `method` gives `value` from the state `after` on."""
    sound = getattr(Lenient(), method, lambda *_: (0, 0) if method == "playout_rewards" else 0)
    return Altered(
        Lenient(), **{method: lambda state, *rest: value if state >= after else sound(state, *rest)}
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_game_may_answer_anything(method):
    for after, algorithm in product((0, 2), ALGORITHMS):
        evaluator = None if algorithm == qw.UCT() else uniform
        for value in odd_values():
            if method == "is_terminal" and isinstance(value, np.ndarray):
                continue  # its own refusal to be true or false reaches the caller
            game = answering(method, value, after)
            require_sound(search(game, [0], evaluator, algorithm=algorithm))


@pytest.mark.parametrize("term", TERMS)
def test_a_game_may_declare_anything(term):
    for algorithm in ALGORITHMS:
        for value in odd_values():
            game = Altered(Lenient(), **{term: value})
            require_sound(search(game, [0], uniform, algorithm=algorithm))


@pytest.mark.parametrize("option", sorted(Options.__optional_keys__))
def test_an_option_may_be_anything(option):
    def versioned(batch):
        return uniform(batch)

    versioned.version = 0
    nim = Nim((1, 2))  # its proof ends a search of any length
    for value, evaluator in product(odd_values(), (None, versioned)):
        require_sound(search(nim, [nim.initial_state()], evaluator, **{option: value}))


@pytest.mark.parametrize("spec", _core.built_in_games())
def test_a_native_game_may_be_given_anything(spec):
    game = qw.load_game(spec)
    others = [qw.load_game(name).initial_state() for name in ("go(size=2)", "kalah(pits=1)")]
    for value in [*odd_values(), *others]:
        for method in (game.legal_actions, game.observation, game.render, game.chance_outcomes):
            assert attempt(method, value) is None
        for method in (game.next_state, game.action_name):
            attempt(method, game.initial_state(), value)
        assert search(game, [value]) is None


def test_an_evaluator_may_answer_anything():
    forms = [
        lambda value, batch: value,
        lambda value, batch: (value, np.zeros(len(batch))),
        lambda value, batch: (None, value),
        lambda value, batch: (None, [value] * len(batch)),
        lambda value, batch: ([value] * len(batch.actions), np.zeros(len(batch))),
    ]
    for form, algorithm in product(forms, ALGORITHMS[1:]):
        for value in odd_values():
            if isinstance(value, range | np.ndarray) and form in forms[3:]:
                continue
            evaluator = lambda batch, form=form, value=value: form(value, batch)  # noqa: E731
            require_sound(search(Lenient(), [0], evaluator, algorithm=algorithm))


def layouts(array):
    """The same numbers, lying otherwise in memory."""
    for dtype in ("<f2", "<f4", ">f4", ">f8", "g", "i1", ">i8"):
        typed = array.astype(dtype)
        yield typed
        yield np.asfortranarray(typed)
        yield np.flip(np.flip(typed).copy())
        yield np.repeat(typed, 3, axis=-1)[..., ::3]
        packed = np.zeros(array.shape, [("pad", "u1"), ("number", dtype)])
        packed["number"] = typed
        yield packed["number"]
        yield np.frombuffer(b"\0" + typed.tobytes(), dtype, offset=1).reshape(array.shape)


def test_the_layout_of_an_output_changes_nothing():
    def visits(layout, flat):
        def evaluator(batch):
            heights = batch.observations.sum(axis=(1, 2)).astype(float)
            rows = np.repeat(np.arange(len(batch)), np.diff(batch.offsets))
            logits = heights[rows, batch.actions] if flat else heights
            values = heights[:, 3] % 3 - 1
            return list(layouts(logits))[layout], list(layouts(values))[layout]

        return [each.visits.tolist() for each in qw.search(GAME, STATES, evaluator, simulations=6)]

    expected = visits(0, False)
    for layout in range(len(list(layouts(np.zeros(1))))):
        assert visits(layout, flat=layout % 5 < 2) == expected


def test_the_layout_of_an_observation_changes_nothing():
    numbers, seen = np.arange(6).reshape(2, 3), []

    def evaluator(batch):
        seen.append(batch.observations.tolist())
        return uniform(batch)

    for array in layouts(numbers):
        qw.search(answering("observation", array, 0), [0], evaluator, simulations=0)
        assert seen.pop() == [numbers.tolist()]


def test_returns_with_no_order_are_refused():
    with pytest.raises(qw.GameError, match="sequence by seat"):
        qw.search(answering("returns", {1, -1}, 3), [0])


def test_one_buffer_for_two_arrays_is_refused():
    def evaluator(batch):
        return uniform(batch)

    buffer = np.zeros(1 << 16, np.uint8)
    evaluator.allocate_observations = lambda size: buffer[:size]
    qw.search(Lenient(), [0], evaluator)
    with pytest.raises(qw.EvaluatorError, match="still in use"):
        qw.search(answering("observation", {"a": [1], "b": [2]}, 0), [0], evaluator)


class Meddler:
    """A game and an evaluator that now and then raise, re-enter, or change and keep things."""

    def __init__(self, seed):
        self.random, self.kept, self.player, self.calm = Random(seed), [], None, False
        self.version, self.batches_in_flight = 0, 1 + seed % 3
        inner = RandomTree(seed, depth=6, chance=0.2)
        names = [*METHODS[:6], "next_state"]
        self.game = Altered(inner, **{name: self._wrap(getattr(inner, name)) for name in names})
        self.game = GAME if seed % 4 == 3 else self.game

    def _wrap(self, method):
        def meddling(*arguments):
            self._meddle(0.01)
            return method(*arguments)

        return meddling

    def allocate_observations(self, size):
        self._meddle(0.1)
        return np.empty(size, np.uint8)

    def __call__(self, batch):
        self.kept = [*self.kept[-3:], self.random.choice([batch, batch.observations, None])]
        self._meddle(0.1)
        future = Future()
        future.result = lambda: self._meddle(0.1) or uniform(batch)
        return future

    def _meddle(self, rate):
        if self.calm or self.random.random() > rate:
            return
        self.calm = True
        try:
            self.random.choice([self._raise, self._enter, self._scribble, self._scribble])()
        finally:
            self.calm = False

    def _raise(self):
        raise OwnError

    def _enter(self):
        self.version += 1
        gc.collect(0)
        qw.search(self.game, [self.game.initial_state()], self, simulations=3)
        for call in (self.player.reset, lambda: self.player.act(self.game.initial_state())):
            try:
                call()
            except RuntimeError as error:
                assert "middle of a search" in str(error)  # noqa: PT017

    def _scribble(self):
        for kept in self.kept:
            if isinstance(kept, np.ndarray):
                kept.fill(99)
            elif kept is not None:
                try:
                    kept.states.clear()
                    for array in (kept.actions, kept.offsets, kept.players, kept.observations):
                        array.fill(-1 if array.dtype.kind == "i" else 99)
                except ValueError as error:  # its search has failed
                    assert "only during" in str(error)  # noqa: PT017


@pytest.mark.parametrize("use", ["think", "search", "self_play"])
def test_callbacks_that_meddle_leave_the_search_sound(use):
    for seed in range(24 * EFFORT):
        meddler = Meddler(seed)
        game, start = meddler.game, meddler.game.initial_state()
        options = {"simulations": 20, "batch_size": 3, "algorithm": ALGORITHMS[seed % 3]}
        options |= {"seed": seed, "threads": 2, "memory": 30_000 if seed % 5 == 0 else None}
        player = meddler.player = qw.Player(game, meddler, **options)
        for _ in range(4):
            try:
                if use == "think":
                    require_sound([player.think(start)])
                elif use == "search":
                    require_sound(qw.search(game, [start] * 7, meddler, **options))
                else:
                    assert len(list(qw.self_play(game, meddler, games=2, **options))) == 2
            except OwnError:
                pass
        meddler.calm = True
        require_sound([player.think(start)])


def test_a_list_that_shrinks_while_it_is_read_is_survived():
    class Shrinking:
        def __index__(self):
            listed.clear()
            return 0

    for method in ("legal_actions", "returns", "chance_outcomes"):
        listed = [(Shrinking(), 1), (1, 0)] if method == "chance_outcomes" else [Shrinking(), 1]
        assert search(answering(method, listed, 0), [0]) is None


@pytest.mark.parametrize("spec", _core.built_in_games())
def test_a_damaged_pickle_of_a_state_is_refused(spec):
    game, random = qw.load_game(spec), Random(0)
    (state,) = random_positions(game, 1, 4)
    parts = state.__getstate__()

    def restored(parts):
        blank = type(state).__new__(type(state))
        try:
            blank.__setstate__(parts)
        except ValueError as error:
            assert "not a state" in str(error)  # noqa: PT017
            return state
        return blank

    for _ in range(50 * EFFORT):
        damaged = mangled(parts[1], random, [b"\0", b"\xff", b"\x7f" * 8])
        assert restored((parts[0], damaged, parts[2])) == state
    for index, value in product(range(3), odd_values()):
        assert restored((*parts[:index], value, *parts[index + 1 :])) == state
        assert restored(parts[:index]) == state


def test_a_match_takes_any_argument_and_any_answer():
    def first(state):
        return 0

    for value in odd_values():
        for name in ("seed", "opening_moves", "stop"):
            attempt(qw.match, Lenient(), [first, first], games=1, **{name: value})
        attempt(qw.match, Lenient(), value, games=1)
        attempt(qw.match, Lenient(), [lambda state, value=value: value, first], games=1)
        if result := attempt(qw.match, answering("returns", value, 3), [first, first], games=1):
            assert result.returns.shape == (1, 2)
            assert np.isfinite(result.returns).all()


def test_a_model_may_answer_anything():
    def outputs():
        return [torch.zeros(2), torch.ones(2), torch.zeros(2, 3), torch.zeros(2), torch.zeros(2, 4)]

    def variants(tensor):
        yield from (None, 1, tensor.numpy(), [tensor], tensor[:1], tensor[None], tensor[..., :0])
        yield from (
            tensor.to(dtype) for dtype in (torch.half, torch.double, torch.int8, torch.bool)
        )
        yield from (tensor + number for number in (3e38, -3e38, torch.inf, torch.nan))
        yield from (tensor[:1].expand_as(tensor), tensor.clone().requires_grad_())

    for index, algorithm in product(range(5), ALGORITHMS[1:]):
        for value in variants(outputs()[index]):
            answer = [*outputs()[:index], value, *outputs()[index + 1 :]]
            for roots in (outputs()[2:], answer[2:]):
                options = {"simulations": 5, "algorithm": algorithm, "seed": 0}

                def step(embeddings, actions, answer=answer):
                    actions.fill_(99)
                    return answer

                if result := attempt(qw.search_model, *roots, step, **options):
                    assert result.visits.sum(1).tolist() == [5, 5]
                    assert result.policy.sum(1).tolist() == pytest.approx([1, 1])


def test_a_match_of_functions_refuses_a_seat_that_does_not_exist():
    with pytest.raises(qw.GameError, match=r"current_player\(\) gave 2"):
        qw.match(answering("current_player", 2, 2), [lambda state: 0] * 2, games=1)
