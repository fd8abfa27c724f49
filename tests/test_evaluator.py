import pickle

import numpy as np
import pytest
import torch

import quickwood as qw
from quickwood.nn import ResNet
from sample_evaluators import Hashed, plain, uniform
from sample_games import Altered, Corridor, Endless, RandomTree, random_positions

GAME = qw.load_game("connect-four")
START = GAME.initial_state()
both_kinds = pytest.mark.parametrize("game", [GAME, Altered(GAME)], ids=["built-in", "python"])


def assert_describes(game, batch):
    assert len(batch) == len(batch.states) == len(batch.offsets) - 1
    for i, state in enumerate(batch.states):
        assert not game.is_terminal(state)
        assert batch.players[i] == game.current_player(state) != qw.CHANCE
        legal = batch.actions[batch.offsets[i] : batch.offsets[i + 1]]
        assert legal.tolist() == list(game.legal_actions(state))
        np.testing.assert_array_equal(batch.observations[i], game.observation(state), strict=True)


@pytest.mark.parametrize("version", [None, 1])
@pytest.mark.parametrize(
    ("game", "states"),
    [
        (GAME, random_positions(GAME, 3, 20) * 2),
        (RandomTree(0, players=3, depth=8, chance=0.4, early_end=0.1), [()] * 2),
    ],
)
def test_batches_describe_their_positions_even_when_kept(game, states, version):
    kept, hashed = [], Hashed(game)

    def evaluator(batch):
        if len(kept) % 2:
            assert_describes(game, batch)
        kept.append(batch)
        return hashed(batch)

    evaluator.version = version
    qw.search(game, states, evaluator, simulations=100, threads=2)
    for batch in kept:
        assert_describes(game, batch)


@both_kinds
def test_kept_observations_are_not_overwritten(game):
    kept = []

    def evaluator(batch):
        kept.append((batch.observations[:, 0], batch.observations[:, 0].copy()))
        return uniform(batch)

    qw.search(game, [START] * 3, evaluator, simulations=50)
    assert all(np.array_equal(view, copy) for view, copy in kept)


@both_kinds
def test_a_batch_kept_from_a_failed_call_refuses_what_it_never_made(game):
    kept = []

    def evaluator(batch):
        kept.append(batch)
        raise KeyError(batch.observations.shape)

    with pytest.raises(KeyError):
        qw.search(game, [START], evaluator)
    assert not kept[0].observations.any()
    with pytest.raises(ValueError, match="during the evaluator's call"):
        _ = kept[0].states


def rewritten(rewrite):
    hashed = Hashed(GAME)

    def evaluator(batch):
        return rewrite(batch, *hashed(batch))

    evaluator.version = 0
    return evaluator


def flat(batch, logits, values):
    rows = np.repeat(np.arange(len(batch)), np.diff(batch.offsets))
    return logits[rows, batch.actions], values


def scribbling(batch, logits, values):
    for part in (batch.observations, batch.actions, batch.offsets, batch.players):
        part[...] = 99
    batch.states.clear()
    return logits, values


FORMS = {
    "flat": flat,
    "scribbling": scribbling,
    "lists": lambda batch, logits, values: [logits.tolist(), values[:, 0].tolist()],
    "float64": lambda batch, logits, values: (logits.astype(">f8"), values),
    "columns": lambda batch, logits, values: (np.asfortranarray(logits), values),
    "reversed": lambda batch, logits, values: (logits[::-1, ::-1].copy()[::-1, ::-1], values),
    "by-seat": lambda batch, logits, values: (logits, np.hstack([values, -values])),
    "tensors": lambda batch, *outputs: [torch.tensor(x, requires_grad=True) for x in outputs],
}


@both_kinds
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_output_gives_the_same_search(game, form):
    states = random_positions(GAME, 3, 22)
    expected = qw.search(game, states, Hashed(GAME), simulations=60)
    assert plain(qw.search(game, states, rewritten(FORMS[form]), simulations=60)) == plain(expected)


def test_a_masked_move_has_no_prior():
    def evaluator(batch):
        return np.tile([0, -np.inf, 0], (len(batch), 1)), np.zeros(len(batch))

    (analysis,) = qw.search(Endless(), [()], evaluator)
    assert analysis.prior.tolist() == [0.5, 0, 0.5]
    assert analysis.visits[1] == 0


def test_a_batch_cannot_be_pickled_or_made_by_hand():
    def evaluator(batch):
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            with pytest.raises(TypeError):
                pickle.dumps(batch, protocol)
        return uniform(batch)

    qw.search(GAME, [START], evaluator, simulations=1)
    with pytest.raises(TypeError):
        qw.Batch.__new__(qw.Batch)


def test_dict_observations_keep_their_shapes_and_types():
    def observation(state):
        fields = {
            "board": np.full((3, 2), len(state), np.float16).T,
            "last": np.int64(state[-1] if state else -1),
            "flags": np.array([len(state) % 2], bool),
        }
        return fields if len(state) % 2 else dict(reversed(fields.items()))

    def evaluator(batch):
        for i, state in enumerate(batch.states):
            for name, expected in observation(state).items():
                np.testing.assert_array_equal(batch.observations[name][i], expected, strict=True)
        return uniform(batch)

    evaluator.version = 1
    game = Altered(Endless(), observation=observation)
    assert qw.search(game, [()] * 2, evaluator, simulations=100)[0].simulations == 100


def test_a_game_without_observations_says_what_a_network_needs():
    with pytest.raises(qw.GameError, match="observation"):
        qw.search(Corridor(5), [0], lambda batch: batch.observations)


class TestCache:
    @both_kinds
    def test_a_position_is_evaluated_once(self, game):
        evaluator = Hashed(GAME, version=1)
        qw.search(game, [START] * 4, evaluator, simulations=300, threads=2)
        assert all(len(batch) == len(set(batch)) for batch in evaluator.batches)
        assert len(evaluator.seen) <= len(set(evaluator.seen)) + 1 <= 301

    @pytest.mark.parametrize(("version", "cache"), [(None, None), (1, 0)])
    def test_nothing_is_shared_without_a_version_and_a_cache(self, version, cache):
        evaluator = Hashed(Endless(), version=version)
        qw.search(Endless(), [()] * 3, evaluator, simulations=50, cache=cache)
        assert len(evaluator.seen) == 3 * 51

    @pytest.mark.parametrize("cache", [1, 7, 130, 200, 1000, "10kB"])
    def test_a_tiny_cache_gives_the_same_result(self, cache):
        def searched(cache):
            evaluator = Hashed(GAME, version=1)
            return plain(qw.search(GAME, [START] * 2, evaluator, simulations=200, cache=cache))

        assert searched(cache) == searched(0)

    def test_legal_actions_are_part_of_the_key(self):
        def evaluator(batch):
            return batch.actions * 1.0, np.zeros(len(batch))

        evaluator.version = 1
        game = Altered(
            Endless(), observation=lambda state: np.zeros(1), legal_actions=lambda state: state[:2]
        )
        states = [(0, 1), (1, 0), (0, 2)]
        for batch_size in (1, 8):
            analyses = qw.search(game, states, evaluator, simulations=3, batch_size=batch_size)
            for state, analysis in zip(states, analyses, strict=True):
                assert analysis.prior == pytest.approx(np.exp(state) / np.exp(state).sum())

    def test_it_outlives_the_tree(self):
        evaluator = Hashed(GAME, version=1)
        player = qw.Player(GAME, evaluator, simulations=100)
        first = player.think(START)
        player.reset()
        evaluator.batches.clear()
        assert plain([player.think(START)]) == plain([first])
        assert len(evaluator.seen) <= 1  # a crowded part of the index may drop an entry

    @both_kinds
    def test_a_new_version_drops_the_cache_and_the_tree(self, game):
        evaluator = Hashed(GAME, version=1)
        player = qw.Player(game, evaluator, simulations=100)
        player.think(START)
        evaluator.version = 2
        expected = qw.search(game, [START], Hashed(GAME, version=2), simulations=100)
        assert plain([player.think(START)]) == plain(expected)

    def test_a_change_in_mid_search_leaves_nothing_old_behind(self):
        class Learning(Hashed):
            def __call__(self, batch):
                outputs = super().__call__(batch)
                self.version = 1 if len(self.batches) < 10 else 2
                return outputs

        player = qw.Player(GAME, Learning(GAME, version=1), simulations=100)
        player.think(START)
        expected = qw.search(GAME, [START], Hashed(GAME, version=2), simulations=100)
        assert plain([player.think(START)]) == plain(expected)

    def test_a_refused_output_is_not_remembered(self):
        evaluator = Hashed(GAME, version=1, scale=np.nan)
        player = qw.Player(GAME, evaluator, simulations=20)
        with pytest.raises(qw.EvaluatorError):
            player.think(START)
        evaluator.scale = 1
        assert player.think(START).simulations == 20


class TestModules:
    @pytest.fixture
    def network(self):
        torch.manual_seed(0)
        return ResNet((2, 6, 7), 7, channels=8, blocks=1)

    @staticmethod
    def prior(network, state):
        with torch.no_grad():
            logits, _ = network.eval()(torch.tensor(GAME.observation(state))[None].float())
        return logits[0, GAME.legal_actions(state)].softmax(0).numpy()

    @both_kinds
    def test_a_module_gives_the_priors_and_is_left_as_it_was(self, game, network):
        states = random_positions(GAME, 5, 12)
        analyses = qw.search(game, states, network, simulations=20)
        assert network.training
        for state, analysis in zip(states, analyses, strict=True):
            assert analysis.prior == pytest.approx(self.prior(network, state), abs=0.01)

    def test_a_player_takes_up_new_weights(self, network):
        player = qw.Player(GAME, network, simulations=30)
        assert isinstance(player.evaluator, qw.TorchEvaluator)
        player.think(START)
        assert player.think(START).visits.sum() == 60
        weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}

        optimiser = torch.optim.SGD(network.parameters(), lr=5)
        (-network.policy_head[-1].bias[2]).backward()
        optimiser.step()
        trained = player.think(START)
        assert trained.visits.sum() == 30
        assert trained.prior[2] > 0.9

        network.load_state_dict(weights)
        assert player.think(START).prior == pytest.approx(self.prior(network, START), abs=0.01)

    def test_a_module_gets_dict_observations_with_tokens_as_integers(self):
        class Network(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.table = torch.nn.Embedding.from_pretrained(9 * torch.eye(3))

            def forward(self, observations):
                return self.table(observations["token"]), observations["value"] / 4

        def observation(state):
            return {"token": np.int64(len(state) % 3), "value": np.ones(1, np.uint8)}

        game = Altered(Endless(), observation=observation)
        analyses = qw.search(game, [(), (0,), (0, 0)], Network(), simulations=1)
        assert [(a.action, a.value) for a in analyses] == [(0, -0.25), (1, -0.25), (2, -0.25)]
