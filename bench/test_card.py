"""What `make gpu-check` measures. `--device cpu` rehearses it at a small size."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import quickwood as qw
from bench import ours
from bench.networks import make_network
from bench.openings import openings
from bench.pons import mistakes_of_run
from bench.scoreboard import Figure, Row, ceiling
from bench.training import reports_of, start_training
from quickwood.nn.diagnosis import why_unusable

GAME = qw.load_game("connect-four")
CHANNELS, BLOCKS = 128, 5


@pytest.fixture(scope="module")
def case(pytestconfig):
    device = pytestconfig.getoption("device")
    if cause := why_unusable(device):
        pytest.skip(cause)
    real = device != "cpu"
    trees, simulations = (1024, 200) if real else (8, 20)
    name = torch.cuda.get_device_name(device) if real else "rehearsal"
    return SimpleNamespace(
        device=device,
        name=name,
        network=make_network(CHANNELS, BLOCKS),
        roots=openings(trees),
        simulations=simulations,
        sizes=[trees, 2 * trees, 4 * trees, 8 * trees],
        minutes=5 if real else 0.2,
        row=Row(f"{name}, ResNet {CHANNELS} x {BLOCKS}, {trees} x {simulations}", "sims/s", 2),
    )


class FinishedError(Exception):
    pass


class Metered:
    """Counts the positions that go to an evaluator once it is warm, and then ends the search."""

    def __init__(self, evaluator, warm_up, seconds):
        self.batches_in_flight = evaluator.batches_in_flight
        self._inner = evaluator.for_search(futures=True)
        self._start = time.perf_counter() + warm_up
        self._seconds, self._calls = seconds, []

    def __getattr__(self, name):
        return getattr(self._inner, name)

    def __call__(self, batch):
        if (now := time.perf_counter()) > self._start:
            self._calls.append((now, len(batch)))
        if now > self._start + self._seconds and len(self._calls) > 2:
            raise FinishedError
        return self._inner(batch)

    def rate(self):
        times, counts = np.transpose(self._calls)
        return Figure(
            counts[:-1].sum() / (times[-1] - times[0]), note=f"{counts.mean():.0f} in a batch"
        )


class Fixed:
    num_actions = GAME.num_actions

    def __init__(self, size, evaluator):
        allocate = getattr(evaluator, "allocate_observations", lambda size: np.empty(size, "u1"))
        self.observations = allocate(size * 84).reshape(size, 2, 6, 7)
        self.observations[:] = np.random.default_rng(0).random((size, 2, 6, 7)) < 0.25

    def __len__(self):
        return len(self.observations)


def test_self_play_ours(scoreboard, case):
    """Stand-alone is the same evaluator at its best batch size, with its queue never empty."""
    row = Row(f"{case.name}, self-play with ResNet {CHANNELS} x {BLOCKS}", "positions/s", 0.9)
    evaluator = qw.TorchEvaluator(case.network, case.device)
    for size in case.sizes:
        metered = Metered(evaluator, 0.5, 1)
        batch, answer = Fixed(size, metered), None
        with pytest.raises(FinishedError):  # noqa: PT012
            while True:
                earlier, answer = answer, metered(batch)
                getattr(earlier, "result", tuple)()
        scoreboard.record(row, metered.rate(), peer=f"stand-alone, {evaluator.precision}")

    metered = Metered(evaluator, 3, 5)
    with pytest.raises(FinishedError):
        list(qw.self_play(GAME, metered, games=None, simulations=200, seed=0))
    scoreboard.record(row, metered.rate())


def test_search_ours(measure, case):
    searcher = ours.Searcher(case.roots, simulations=case.simulations)
    evaluator = qw.TorchEvaluator(case.network, case.device)
    measure(case.row, lambda: searcher.run(evaluator), rounds=3)


@pytest.mark.parametrize("policy", ["MuZero", "Gumbel"])
def test_search_peer(measure, case, policy):
    import jax

    from bench.peers import jax_resnet, mctx

    assert (jax.default_backend() == "cpu") == (case.device == "cpu"), "JAX is on another device"
    model = jax_resnet.translated(case.network)
    boards = Fixed(8, None).observations
    expected = case.network(torch.tensor(boards).float())[1].detach()[:, 0]
    np.testing.assert_allclose(model(boards.transpose(0, 2, 3, 1))[1], expected, atol=0.03)
    searcher = mctx.Searcher(
        case.roots, policy, simulations=case.simulations, model=model, together=True
    )
    measure(case.row, searcher.run, peer=f"mctx {policy}", rounds=3)


def test_learning_ours(scoreboard, case, pons_folder, tmp_path):
    torch.cuda.empty_cache()
    options = "--minutes", case.minutes, "--seed", 0, "--device", case.device
    assert start_training("connect-four", tmp_path, *options).wait() == 0
    mistakes, last = mistakes_of_run(tmp_path, pons_folder), reports_of(tmp_path)[-1]
    note = f"{mistakes.note}; {last['positions']:,} positions, {last['steps']:,} steps"
    row = ceiling(f"{case.name}, Connect Four, {case.minutes} minutes", "% mistakes", 0.85)
    scoreboard.record(row, Figure(mistakes.value, note=note))
