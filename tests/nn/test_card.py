"""Each test runs on a simulated card, and on a real one where there is one."""

import copy
import gc
import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sample_modules import Batch, Net, assert_like_eager, basic, boards, mlp, resnet, tower
from torch import nn

import quickwood as qw
from quickwood.nn import TorchEvaluator
from quickwood.nn.card import card_of
from quickwood.nn.forms import card_size
from quickwood.nn.graphs import CapturedForm
from quickwood.nn.pipeline import Pending
from quickwood.nn.screening import Screen, UncapturableError
from sample_games import Altered, random_positions
from simulated_card import SimulatedCard

GAME = qw.load_game("connect-four")


@pytest.fixture(params=["simulated", pytest.param("real", marks=pytest.mark.gpu)])
def card(request, monkeypatch):
    """`card.calls` counts its captures and marks, and `card.buffers` has its pinned memory."""
    card = card_of(torch.device("cuda:0")) if request.param == "real" else SimulatedCard()
    card = copy.copy(card)
    card.calls, card.buffers = Counter(), []
    capture, mark, pinned = card.capture, card.mark, card.pinned
    card.capture = lambda *arguments: (capture(*arguments), card.calls.update(["capture"]))[0]
    card.mark = lambda: card.calls.update(["mark"]) or mark()
    card.pinned = lambda *arguments: card.buffers.append(pinned(*arguments)) or card.buffers[-1]
    monkeypatch.setattr("quickwood.nn.evaluator.card_of", lambda device: card)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return card


def on(card, module, precision="float32"):
    return TorchEvaluator(module, card.device, precision)


def is_captured(evaluator):
    return isinstance(evaluator._snapshot._form, CapturedForm)


def assert_answers_like(module, evaluator, game=GAME, trees=24):
    """Compares every answer that a search gets with the module's own. Returns the logits."""
    searching, seen = evaluator.for_search(futures=True), []

    class Compared:
        def __init__(self, batch):
            self.batch, self.answer = batch, searching(batch)

        def result(self):
            batch, answer = self.batch, self.answer
            logits, values = answer.result() if isinstance(answer, Pending) else answer
            with torch.no_grad():
                given = batch.observations
                inputs = (
                    {name: torch.tensor(part) for name, part in given.items()}
                    if isinstance(given, dict)
                    else torch.tensor(given).float()
                )
                wanted_logits, wanted_values = module.eval()(inputs)
            if logits.ndim == 1:
                rows = np.repeat(np.arange(len(batch)), np.diff(batch.offsets))
                wanted_logits = wanted_logits[rows, batch.actions]
            np.testing.assert_allclose(logits, wanted_logits, atol=1e-3)
            np.testing.assert_allclose(values, wanted_values, atol=1e-3)
            seen.append(logits)
            return logits, np.tanh(values)

    def evaluate(batch):
        return Compared(batch)

    evaluate.batches_in_flight = 2
    evaluate.allocate_observations = searching.allocate_observations
    qw.search(game, random_positions(game, trees, 4), evaluate, simulations=60, batch_size=12)
    return seen


def test_sizes_are_few_and_waste_little():
    sizes = {count: card_size(count) for count in range(1, 4097)}
    assert len(set(sizes.values())) == 35
    assert all(count <= size <= max(count + 63, 1.125 * count) for count, size in sizes.items())


def recurrent():
    def body(self, x):
        states, _ = self.lstm(self.embed(x["words"]))
        outputs = self.head(states[: len(x["words"]), -1]) + x["board"].sum((1, 2, 3))[:, None] / 9
        return outputs[:, :7], outputs[:, 7]

    parts = {"embed": nn.Embedding(7, 8), "lstm": nn.LSTM(8, 8, batch_first=True)}
    return Net(body, head=nn.Linear(8, 8), **parts)


def with_words(state):
    board = GAME.observation(state)
    return {"board": board, "words": board.sum((0, 1), dtype=np.int64)}


@pytest.mark.parametrize(
    "make", [resnet, mlp, lambda: tower(lambda self, x: basic(self, x.mul_(2)))]
)
def test_graphs_give_the_modules_outputs_at_every_size(card, make):
    module = make()
    evaluator = on(card, module)
    for count in (37, 1, 8, 200, 65, 9, 200, 3):
        batch = boards(count, seed=count)
        kept = batch.observations.copy()
        assert_like_eager(evaluator(batch), module, batch, 1e-3)
        np.testing.assert_array_equal(batch.observations, kept)
    assert is_captured(evaluator)


def test_a_search_waits_for_few_of_its_batches(card):
    module = resnet()
    answers = assert_answers_like(module, on(card, module))
    assert card.calls["mark"] > 0.7 * len(answers)
    assert card.calls["capture"] <= 2


def test_a_recurrent_network_on_a_dict_is_captured(card):
    module = recurrent()
    evaluator = on(card, module)
    assert_answers_like(module, evaluator, Altered(GAME, observation=with_words))
    assert is_captured(evaluator)


def test_observations_are_written_into_the_cards_buffers(card):
    addresses = []

    def note(batch):
        addresses.append(batch.observations.ctypes.data)
        assert batch.observations.dtype == np.uint8
        return None, np.zeros(len(batch))

    note.allocate_observations = on(card, mlp()).for_search(futures=True).allocate_observations
    qw.search(GAME, [GAME.initial_state()], note, simulations=50)
    (buffer,) = card.buffers
    assert set(addresses) == {buffer.data_ptr()}
    assert buffer.is_pinned() == (card.device.type == "cuda")


def test_a_card_plays_the_games_of_the_cpu(card):
    """Whole numbers make the outputs exact on any device."""
    module = Net(
        lambda self, x: (self.head(x.flatten(1)), x.sum((1, 2, 3)) * 0), head=nn.Linear(84, 7)
    )
    for weight in module.parameters():
        weight.data = torch.randint(-1, 2, weight.shape).float()

    def plain(batch):
        with torch.no_grad():
            return module(torch.tensor(batch.observations).float())

    def games(evaluator, batch_size):
        options = {"games": 16, "simulations": 15, "batch_size": batch_size, "seed": 0}
        return sorted(each.actions.tolist() for each in qw.self_play(GAME, evaluator, **options))

    plain.batches_in_flight = 2
    assert games(on(card, module), 8) == games(plain, 8)
    assert card.calls["mark"] > 0


def test_only_legal_logits_come_back_where_actions_are_many(card):
    game = Altered(GAME, num_actions=5000, symmetries=None)
    module = qw.nn.ResidualMLP((2, 6, 7), 5000, width=8, blocks=0)
    answers = assert_answers_like(module, on(card, module), game)
    assert sum(logits.ndim == 1 for logits in answers) == card.calls["mark"] > 0


@pytest.mark.parametrize("make", [resnet, lambda: tower(lambda self, x: basic(self, x[: len(x)]))])
@pytest.mark.parametrize("at_home", [False, True])
def test_new_weights_need_no_new_capture(card, make, at_home):
    module, batch = make().to(card.device if at_home else "cpu"), boards(64)
    evaluator = on(card, module)
    views = []
    for version in range(3):
        views.append((evaluator.for_search(), copy.deepcopy(module).cpu()))
        assert evaluator.version == version
        for view, weights in views:  # a search that has not looked yet keeps its version's
            assert_like_eager(view(batch), weights, batch, 1e-3)
        for tensor in module.state_dict().values():
            tensor += (0.01 * torch.rand(tensor.shape)).to(tensor)
    assert card.calls["capture"] == 1


@pytest.mark.parametrize(
    ("factor", "read"),
    [(1.0, float), (np.ones(1), np.sum), (torch.ones(()), float)],
    ids=["number", "array", "tensor"],
)
def test_a_constant_that_a_graph_holds_is_followed_however_little_it_moves(card, factor, read):
    module = Net(
        lambda self, x: (None, x.sum((1, 2, 3)) * float(read(self.factor))),
        factor=copy.copy(factor),
    )
    module.weight = nn.Parameter(torch.zeros(1))
    evaluator, batch = on(card, module), boards(8)
    before = evaluator(batch)[1]
    module.factor += 2**-12
    np.testing.assert_array_equal(evaluator(batch)[1], before * (1 + 2**-12))


def keeps_a_product(self, x):
    if getattr(self, "product", None) is None:
        self.product = self.norm.weight.view(-1, 1, 1) * 2
    return basic(self, x[: len(x)]) * self.product


def masks(self, x):
    y = basic(self, x)
    return y + y[y > 9e9].sum()


@pytest.mark.parametrize(
    "features",
    [
        lambda self, x: basic(self, x) * (2 if x.sum() >= 0 else 1),
        lambda self, x: basic(self, x) * x.max().item(),
        lambda self, x: basic(self, x) * torch.tensor([0.5] * len(x), device=x.device).mean(),
        lambda self, x: basic(self, x) + x.nonzero().sum() * 0,
        masks,
        keeps_a_product,
    ],
)
def test_a_module_that_cannot_be_captured_runs_eagerly(card, features):
    module = tower(features)
    evaluator = on(card, module)
    assert_answers_like(copy.deepcopy(module), evaluator, trees=8)
    assert card.calls["capture"] == 0 < card.calls["mark"]
    assert torch.rand(2, device=card.device).sum() < 2  # no capture has been left open


def test_hooks_still_run(card):
    module, calls = resnet(), []
    module.stem.register_forward_hook(lambda *_: calls.append(1))
    evaluator = on(card, module)
    for _ in range(20):
        evaluator(boards(64))
    assert len(calls) >= 20


def test_the_screen_refuses_a_tensor_on_another_device():
    with Screen(torch.device("cpu")):
        torch.ones(2).sum()
        with pytest.raises(UncapturableError):
            torch.ones(2).to("meta")


def fits(most):
    def features(self, x):
        if len(x) > most:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return basic(self, x)

    return tower(features)


def test_a_batch_too_large_for_the_card_is_halved_and_that_is_said_once(card, caplog):
    module = fits(40)
    roomy = copy.deepcopy(module)
    roomy.body = fits(10**6).body
    evaluator = on(card, module)
    for count in (20, 300, 301, 33, 7):
        assert_like_eager(evaluator(boards(count)), roomy, boards(count), 1e-3)
    analyses = qw.search(
        GAME, random_positions(GAME, 100, 4), evaluator, simulations=4, solve=False
    )
    assert {each.simulations for each in analyses} == {4}
    assert is_captured(evaluator)
    (warning,) = [each for each in caplog.records if each.levelno == logging.WARNING]
    assert "out of memory for 300 positions" in warning.message


def test_a_network_that_fits_no_batch_raises(card):
    with pytest.raises(torch.OutOfMemoryError):
        on(card, fits(0))(boards(20))


def test_a_nan_in_mid_flight_is_reported_and_the_evaluator_goes_on(card):
    def body(self, x):
        stones = x.sum((1, 2, 3))
        return None, (4.5 - stones).sqrt() * self.weight

    evaluator = on(card, Net(body, weight=nn.Parameter(torch.zeros(1))))
    start = [GAME.initial_state()] * 16
    with pytest.raises(qw.EvaluatorError, match="nan"):
        qw.search(GAME, start, evaluator, simulations=10**4, batch_size=8)
    assert card.calls["mark"] > 0
    assert qw.search(GAME, start, evaluator, simulations=20)[0].simulations == 20


def test_threads_share_the_graphs(card):
    module = resnet()
    evaluator = on(card, module)
    batches = [boards(count, seed) for seed in range(10) for count in (5, 30, 64)]
    with ThreadPoolExecutor(3) as pool:
        for batch, outputs in zip(batches, list(pool.map(evaluator, batches)), strict=True):
            assert_like_eager(outputs, module, batch, 1e-3)


def test_one_evaluator_takes_observations_of_several_shapes(card):
    module = Net(lambda self, x: (None, self.conv(x).mean((1, 2, 3))), conv=nn.Conv2d(2, 2, 3))
    evaluator = on(card, module)
    for side in (5, 9, 5, 9):
        batch = Batch(np.random.default_rng(side).random((8, 2, side, side), dtype=np.float32))
        wanted = module(torch.tensor(batch.observations))[1].detach()
        np.testing.assert_allclose(evaluator(batch)[1], wanted, atol=1e-4)
    assert card.calls["capture"] == 2


@pytest.mark.gpu
def test_auto_takes_the_card_in_half_precision():
    module, batch = resnet(64), boards(512)
    evaluator = TorchEvaluator(module)
    assert_like_eager(evaluator(batch), module, batch, 0.03)
    assert (evaluator.device.type, evaluator.precision) == ("cuda", "float16")
    assert is_captured(evaluator)


@pytest.mark.gpu
def test_the_cards_real_limit_halves_a_batch(caplog):
    module = qw.nn.ResNet((2, 6, 7), 7, channels=256, blocks=1)
    gc.collect()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        logits, values = TorchEvaluator(module, "cuda")(boards(50_000))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    last = Batch(boards(50_000).observations[-50:])
    assert_like_eager((logits[-50:], values[-50:]), module, last, 0.03)
    assert "out of memory" in caplog.text
