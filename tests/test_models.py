import dataclasses
import runpy
import signal
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
import torch

import quickwood as qw
import reference_model_search as reference

STATES = 997
QUIET = [qw.PUCT(dirichlet_fraction=0), qw.Gumbel(gumbel_scale=0)]
BOTH = pytest.mark.parametrize("algorithm", QUIET, ids=["puct", "gumbel"])


class Table:
    """A model whose states are numbers, with random outputs for each."""

    def __init__(self, trees=3, actions=6, discounts=(0.9,), masked=0.0):
        rng = np.random.default_rng(0)
        logits = rng.normal(size=(STATES, actions))
        logits[:, 1:][rng.random((STATES, actions - 1)) < masked] = -np.inf
        rewards, values = rng.normal(size=(2, STATES))
        columns = rewards, rng.choice(discounts, STATES), logits, values
        self.rewards, self.discounts, self.logits, self.values = self.columns = [
            torch.tensor(column).float() for column in columns
        ]
        self.roots = torch.arange(trees)

    def step(self, states, actions):
        states = (31 * states + actions + 7) % STATES
        return *(column[states] for column in self.columns), states

    def step_one(self, state, action):
        *outputs, state = self.step(state, action)
        return *(output.double().numpy() for output in outputs), state

    def search(self, **changes):
        arguments = {
            "logits": self.logits[self.roots],
            "values": self.values[self.roots],
            "embeddings": self.roots,
            "step": self.step,
            "simulations": 20,
            "seed": 0,
        }
        return qw.search_model(**arguments | changes)

    def changing(self, index, change):
        """A step whose output number `index` goes through `change`."""

        def step(states, actions):
            outputs = list(self.step(states, actions))
            outputs[index] = change(outputs[index])
            return outputs

        return step


def plain(result):
    return {name: tensor.tolist() for name, tensor in vars(result).items()}


def assert_agrees(table, algorithm, simulations, legal=None, max_depth=None):
    options = {"simulations": simulations, "max_depth": max_depth}
    result = table.search(algorithm=algorithm, legal=legal, **options)
    kind = getattr(reference, type(algorithm).__name__)
    for tree in range(len(table.roots)):
        logits = table.logits[tree].double().numpy()
        if legal is not None:
            logits[~legal[tree]] = -np.inf
        value = table.values[tree].item()
        expected = kind(table.step_one, logits, value, tree, algorithm, **options)
        visits, q = expected.root.statistics()
        assert result.visits[tree].tolist() == visits.tolist()
        assert result.q[tree].numpy() == pytest.approx(q, abs=1e-5)
        assert result.value[tree].item() == pytest.approx(expected.root.value, abs=1e-5)
        assert result.policy[tree].numpy() == pytest.approx(expected.policy(), abs=1e-5)
        assert visits[result.action[tree]] == visits.max()
        if kind is reference.Gumbel:
            assert result.action[tree] == np.argmax(expected.policy() * (visits == visits.max()))


@pytest.mark.parametrize("discounts", [(0.9,), (-1.0,), (1.0, -0.5)])
@pytest.mark.parametrize(
    "algorithm",
    [
        *QUIET,
        qw.PUCT(dirichlet_fraction=0, pb_c_init=3, pb_c_base=20, prior_temperature=2),
        qw.PUCT(dirichlet_fraction=0, qtransform="min_max", min_value=-2, max_value=5),
        qw.PUCT(dirichlet_fraction=0, qtransform="min_max"),
        qw.PUCT(dirichlet_fraction=0, qtransform="first_play", fpu_reduction=0.3),
        qw.Gumbel(gumbel_scale=0, max_num_considered_actions=3, use_mixed_value=False),
        qw.Gumbel(gumbel_scale=0, rescale_values=False, value_scale=0.3, maxvisit_init=5),
    ],
)
def test_each_rule_agrees_with_the_reference(algorithm, discounts):
    assert_agrees(Table(trees=2, discounts=discounts), algorithm, 50)


@BOTH
@pytest.mark.parametrize("actions", [1, 2, 4, 9, 362])
def test_any_number_of_actions_agrees_with_the_reference(algorithm, actions):
    assert_agrees(Table(trees=2, actions=actions), algorithm, 40)


@BOTH
@pytest.mark.parametrize("max_depth", [None, 1, 2])
def test_masks_ends_and_a_depth_limit_agree_with_the_reference(algorithm, max_depth):
    legal = np.array([[1, 1, 0, 1, 1, 0], [1, 0, 0, 0, 0, 0], [1] * 6], dtype=bool)
    assert_agrees(Table(discounts=(0.9, -1, 0), masked=0.3), algorithm, 60, legal, max_depth)


@BOTH
def test_equal_priors_are_tried_in_the_order_of_their_actions(algorithm):
    table = Table(actions=11)
    table.logits.round_()
    assert_agrees(table, algorithm, 60)


@BOTH
@pytest.mark.parametrize("mask", [-np.inf, -1e4, torch.finfo().min])
def test_a_masked_action_is_never_taken_however_good_it_looks(algorithm, mask):
    def step(depths, actions):
        assert actions.item() == 1
        return -torch.ones(1), torch.ones(1), logits, torch.zeros(1), depths

    logits = torch.tensor([[mask, 0, mask]])
    if isinstance(algorithm, qw.Gumbel):
        algorithm = qw.Gumbel(value_scale=1000)
    result = Table(trees=1).search(logits=logits, step=step, algorithm=algorithm)
    assert result.policy.tolist() == [[0, 1, 0]]


@BOTH
def test_step_gets_every_tree_in_every_round_and_never_a_finished_state(algorithm):
    table, calls = Table(discounts=(0.9, 0, 0)), []
    table.logits[3:][table.discounts[3:] == 0] = -np.inf

    def step(embeddings, actions):
        trees, states = embeddings
        assert trees.tolist() == [0, 1, 2]
        assert ((table.discounts[states] != 0) | (states == trees)).all()
        calls.append(actions)
        *outputs, states = table.step(states, actions)
        return *outputs, (trees, states)

    result = table.search(embeddings=(table.roots, table.roots), step=step, algorithm=algorithm)
    assert result.visits.sum(1).tolist() == [len(calls)] * 3 == [20] * 3
    assert len({tuple(actions.tolist()) for actions in calls}) > 1  # none was overwritten


def test_a_line_may_be_as_deep_as_the_search_is_long():
    one = torch.ones(1)
    result = qw.search_model(
        one[None], 0 * one, None, lambda *_: (one, one, one[None], 0 * one, None), simulations=2000
    )
    assert result.q.item() == pytest.approx(2001 / 2)


def test_gumbel_is_the_default_and_its_noise_samples_the_prior():
    prior = torch.tensor([0.6, 0.3, 0.1])
    table = Table(trees=900, actions=3)
    action = table.search(logits=prior.log().expand(900, 3), simulations=1).action
    assert (action.bincount() / 900).tolist() == pytest.approx(prior.tolist(), abs=0.05)


@pytest.mark.parametrize(
    ("bare", "spelled_out"),
    [
        (qw.Gumbel(), qw.Gumbel(gumbel_scale=1, rescale_values=True)),
        (
            qw.PUCT(),
            qw.PUCT(dirichlet_fraction=0.25, dirichlet_alpha=0.3, qtransform="parent_and_siblings"),
        ),
    ],
)
def test_the_defaults_are_those_of_mctx_and_the_seed_alone_decides_the_noise(bare, spelled_out):
    table = Table(trees=200)
    expected = plain(table.search(algorithm=spelled_out, threads=1))
    assert plain(table.search(algorithm=bare, threads=3)) == expected
    assert plain(table.search(algorithm=bare, seed=1)) != expected


def test_a_temperature_draws_from_the_policy():
    table = Table()
    table.roots = torch.zeros(2000, dtype=torch.int64)
    result = table.search(algorithm=QUIET[0], temperature=1)
    shares = result.action.bincount(minlength=6) / 2000
    assert shares.tolist() == pytest.approx(result.policy[0].tolist(), abs=0.04)


@BOTH
@pytest.mark.parametrize(("trees", "simulations"), [(0, 5), (2, 0)])
def test_with_nothing_to_simulate_the_result_is_the_prior(algorithm, trees, simulations):
    table = Table(trees)
    result = table.search(step=pytest.fail, algorithm=algorithm, simulations=simulations)
    assert result.policy.numpy() == pytest.approx(table.logits[:trees].softmax(1).numpy(), abs=1e-6)
    assert result.action.equal(table.logits[:trees].argmax(1))
    assert result.value.equal(table.values[:trees])
    assert result.visits.equal(torch.zeros(trees, 6, dtype=torch.int64))


Pair = namedtuple("Pair", "state extra")


@dataclasses.dataclass(frozen=True, slots=True)
class Hidden:
    state: torch.Tensor
    extra: object = None


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda x: (x.short(), [x > 0, None]), lambda e: e[0].long()),
        (lambda x: {"b": x.bfloat16(), "a": {"c": x}}, lambda e: e["a"]["c"]),
        (lambda x: Pair(x.double(), x.new_empty(len(x), 0)), lambda e: e.state.long()),
        (lambda x: [Hidden(x, {"in": Hidden(x + 1)})], lambda e: e[0].extra["in"].state - 1),
        (lambda x: x.expand(2, 5, -1).permute(2, 1, 0), lambda e: e[:, 4, 1]),
    ],
)
def test_embeddings_keep_their_structure_and_types(wrap, unwrap):
    table = Table()

    def step(embeddings, actions):
        assert repr(embeddings) == repr(wrap(unwrap(embeddings)))
        *outputs, states = table.step(unwrap(embeddings), actions)
        return *outputs, wrap(states)

    assert plain(table.search(embeddings=wrap(table.roots), step=step)) == plain(table.search())


def test_the_order_of_a_dicts_keys_does_not_matter():
    table = Table()

    def step(embeddings, actions):
        *outputs, states = table.step(embeddings["a"], actions)
        return *outputs, {"b": 0 * states, "a": states}

    roots = {"a": table.roots, "b": table.roots}
    assert plain(table.search(embeddings=roots, step=step)) == plain(table.search())


@pytest.mark.parametrize("index", range(4))
@pytest.mark.parametrize(
    "change",
    [
        torch.Tensor.bfloat16,
        torch.Tensor.double,
        torch.Tensor.long,
        lambda x: x.clone().requires_grad_(),
        lambda x: x.reshape(len(x), -1),
        lambda x: torch.stack([x, x], -1)[..., 0],
    ],
)
def test_outputs_may_have_any_type_and_strides(index, change):
    table = Table(discounts=(1, -1))
    table.columns[index].mul_(4).round_()  # exact in every type, while the others are not
    roots = {2: {"logits": change(table.logits[:3])}, 3: {"values": change(table.values[:3])}}
    result = table.search(step=table.changing(index, change), **roots.get(index, {}))
    assert plain(result) == plain(table.search())


def test_a_network_runs_with_no_gradients_and_the_result_can_be_its_target():
    net = torch.nn.Linear(4, 4)

    def step(hidden, actions):
        assert not torch.is_grad_enabled()
        hidden = net(hidden.mul_(0.5))
        return hidden[:, 0], torch.ones(2), hidden, hidden[:, 1], hidden

    hidden = net(torch.ones(2, 4))
    before = hidden.tolist()
    with torch.autocast("cpu"):
        result = qw.search_model(hidden, hidden[:, 0], hidden, step, simulations=8)
    torch.nn.functional.cross_entropy(hidden, result.policy).backward()
    assert hidden.tolist() == before
    assert net.weight.grad.abs().sum() > 0


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, lambda x: x[:2], r"step's rewards .* shape \[3\], got the shape \[2\]"),
        (1, lambda x: 0.9, r"step's discounts must be a tensor .* got the float 0.9"),
        (2, lambda x: x.T, r"step's logits .* shape \[3, 6\], got the shape \[6, 3\]"),
        (3, lambda x: x.numpy(), "step's values must be a tensor"),
        (4, lambda x: x[:1], r"shape \[1\] for embeddings, where the roots have the shape \[3\]"),
        (4, lambda x: (x, x), "a tuple of length 2 for embeddings"),
        (4, lambda x: x.float(), "torch.float32, which the roots' torch.int64 cannot hold"),
        (0, lambda x: x * torch.tensor([1, np.nan, 1]), r"tree 1, the reward is nan.*moves \["),
        (1, lambda x: x * np.inf, "the discount is inf"),
        (2, lambda x: x * torch.tensor([1] * 5 + [np.nan]), "the logit of action 5 is nan"),
        (2, lambda x: x + np.inf, "the logit of action 0 is inf"),
        (2, lambda x: x - np.inf, "every logit is -inf"),
        (3, lambda x: x - np.inf, "the value is -inf"),
    ],
)
def test_a_bad_output_of_step_is_named(index, change, message):
    table = Table()
    with pytest.raises(qw.EvaluatorError, match=message):
        table.search(step=table.changing(index, change))


ROOTS = torch.arange(3)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"logits": torch.zeros(6)}, ValueError, r"\[trees, actions\], got the shape \[6\]"),
        ({"logits": np.zeros((3, 6))}, TypeError, "logits must be a tensor"),
        (
            {"logits": torch.full((3, 6), np.nan)},
            ValueError,
            "root 0, the logit of action 0 is nan",
        ),
        ({"logits": torch.full((3, 6), -np.inf)}, ValueError, "root 0, no action is legal"),
        ({"values": torch.zeros(4)}, ValueError, r"roots' values .* got the shape \[4\]"),
        ({"values": torch.tensor([0, 0, np.nan])}, ValueError, "root 2, the value is nan"),
        ({"embeddings": torch.zeros(2, 5)}, ValueError, "a row for each of the 3 trees"),
        ({"embeddings": {"a": "text"}}, TypeError, "must be a tensor.*'text'"),
        ({"embeddings": ROOTS.to("meta")}, ValueError, "is on meta and logits on cpu"),
        ({"legal": (ROOTS != 1)[:, None].expand(3, 6)}, ValueError, "root 1, no action is legal"),
        ({"legal": torch.ones(6)}, ValueError, "legal must have the shape of logits"),
        ({"legal": torch.full((3, 6), 2)}, ValueError, "legal must hold True and False"),
        ({"step": None}, TypeError, "step must be a function"),
        ({"step": lambda *both: both}, ValueError, "step must return .* a tuple of length 2"),
        ({"algorithm": qw.UCT()}, TypeError, r"PUCT\(\) or Gumbel\(\)"),
        ({"algorithm": qw.PUCT(fpu_value=0)}, ValueError, 'pass qtransform="first_play"'),
        ({"simulations": -1}, ValueError, "simulations"),
        ({"max_depth": 0}, ValueError, "max_depth"),
        ({"temperature": -1}, ValueError, "temperature"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        Table().search(**arguments)


@pytest.mark.parametrize("roots", [{"a": ROOTS}, (ROOTS, ROOTS), Hidden(ROOTS), None])
def test_step_may_not_change_the_structure_of_the_embeddings(roots):
    table = Table()
    with pytest.raises(qw.EvaluatorError, match="the roots have"):
        table.search(embeddings=roots, step=lambda _, actions: table.step(ROOTS, actions))


@pytest.mark.parametrize(
    ("fail", "error"),
    [
        (lambda _: 1 / 0, ZeroDivisionError),
        (lambda _: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_an_exception_in_step_reaches_the_caller(fail, error):
    table = Table(trees=200)
    with pytest.raises(error):
        table.search(step=table.changing(0, fail), threads=2)
    assert torch.is_grad_enabled()


def test_the_muzero_example_learns_to_balance():
    example = runpy.run_path(str(Path(__file__).parent.parent / "examples/muzero.py"))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        assert example["learn"](steps=120, steps_per_test=120) > 50  # random play scores 22
    finally:
        torch.set_num_threads(threads)
