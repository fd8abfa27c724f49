import copy
import threading

import numpy as np
import pytest
import torch
from sample_modules import (
    SHAPE,
    Batch,
    Net,
    assert_like_eager,
    basic,
    boards,
    is_fused,
    mlp,
    native_bfloat16,
    resnet,
    tower,
)
from torch import nn
from torch.nn import functional

from quickwood.errors import EvaluatorError
from quickwood.nn import ResidualMLP, TorchEvaluator

pytestmark = pytest.mark.filterwarnings("ignore:.*(torch.jit|weight_norm).*deprecated")


def read_twice(self, x):
    y = self.conv(x)
    return self.norm(y).relu() + y


def shared_layer(self, x):
    return self.inner(self.norm(self.inner(self.conv(x)))).relu()


def viewed(self, x):
    return basic(self, x).view(x.size(0), -1)


def broadcast_sum(self, x):
    y = self.conv(x)
    mean = y.mean((2, 3), keepdim=True)
    return functional.relu(self.inner(y) + mean)


def branch_on_data(self, x):
    y = basic(self, x)
    return (y if x.sum() > 0 else -y).view(len(x), -1)


def alias_edited_in_place(self, x):
    y = alias = self.conv(x)
    y += 1
    return alias


def hooked():
    module = tower(basic)
    module.conv.register_forward_hook(lambda layer, inputs, output: output * 2)
    return module


def closed_over():
    module = tower(lambda self, x: self.step(x))
    module.step = lambda x: basic(module, x)
    return module


def compiled_in_place():
    module = tower(basic)
    module._compiled_call_impl = module._call_impl  # what Module.compile sets, less the compiler
    return module


FUSIBLE = {
    "resnet": resnet,
    "mlp": mlp,
    "output read twice": lambda: tower(read_twice),
    "shared layer": lambda: tower(shared_layer),
    "view": lambda: tower(viewed),
    "broadcast sum": lambda: tower(broadcast_sum),
    "dropout": lambda: tower(lambda self, x: self.drop(basic(self, x)), drop=nn.Dropout()),
    "plain attribute": lambda: tower(lambda self, x: basic(self, x) * self.gain, gain=3.0),
    "embedding": lambda: tower(
        lambda self, x: basic(self, x) + self.place, place=nn.Parameter(torch.rand(32, 6, 7))
    ),
    "not affine": lambda: tower(basic, norm=nn.BatchNorm2d(32, affine=False)),
    "group norm": lambda: tower(basic, norm=nn.GroupNorm(4, 32)),
    "groups": lambda: tower(basic, conv=nn.Conv2d(2, 32, 3, padding=2, dilation=2, groups=2)),
    "stride": lambda: tower(basic, conv=nn.Conv2d(2, 32, (3, 2), (2, 1), (4, 1), (1, 2))),
    "circular": lambda: tower(basic, conv=nn.Conv2d(2, 32, 3, padding=1, padding_mode="circular")),
    "parametrized": lambda: tower(
        basic, conv=nn.utils.parametrizations.weight_norm(nn.Conv2d(2, 32, 1))
    ),
    "not copyable": lambda: tower(basic, lock=threading.Lock()),
    "sparse tensor": lambda: tower(
        lambda self, x: basic(self, x) * self.mask.to_dense(), mask=torch.eye(6, 7).to_sparse()
    ),
    "no parameters": lambda: Net(lambda self, x: (x[:, 0, 0], x.mean((1, 2, 3)))),
    "closure": closed_over,
    "compiled": lambda: torch.compile(tower(basic), backend="eager"),
    "compiled in place": compiled_in_place,
}
OTHERS = {
    "branch on data": lambda: tower(branch_on_data),
    "branch on size": lambda: tower(lambda self, x: basic(self, x) * (2 if len(x) > 20 else 1)),
    "branch on type": lambda: tower(
        lambda self, x: basic(self, x) * (2 if isinstance(x, torch.Tensor) else 1)
    ),
    "alias": lambda: tower(alias_edited_in_place),
    "hook": hooked,
    "weight norm": lambda: tower(basic, conv=nn.utils.weight_norm(nn.Conv2d(2, 32, 1))),
    "script": lambda: torch.jit.script(resnet()),
}


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("auto", 0.03)])
@pytest.mark.parametrize("name", FUSIBLE | OTHERS)
def test_outputs_are_those_of_the_module_in_eval_mode(name, precision, tolerance):
    module = (FUSIBLE | OTHERS)[name]()
    state = copy.deepcopy(module.state_dict())
    evaluator = TorchEvaluator(module, "cpu", precision)
    for count in (1, 37, 5):
        batch = boards(count)
        assert_like_eager(evaluator(batch), module, batch, tolerance)
    assert is_fused(evaluator) == (name in FUSIBLE)
    assert all(layer.training for layer in module.modules())
    torch.testing.assert_close(module.state_dict(), state, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("features", [basic, branch_on_data])
def test_weights_may_have_any_float_type(features, dtype):
    module, batch = tower(features).to(dtype), boards(9)
    assert_like_eager(TorchEvaluator(module, "cpu")(batch), module, batch, 0.03, dtype)
    assert module.conv.weight.dtype == dtype


def test_a_recurrent_module_reads_token_ids():
    def body(self, tokens):
        last = self.lstm(self.embed(tokens))[0][:, -1]
        return last[:, :7], last[:, 7]

    module = Net(body, embed=nn.Embedding(1000, 8), lstm=nn.LSTM(8, 8, batch_first=True))
    batch = Batch(np.random.default_rng(0).integers(1000, size=(19, 5)))
    evaluator = TorchEvaluator(module, "cpu")
    for _ in range(2):
        assert_like_eager(evaluator(batch), module, batch, dtype=torch.int64)
        module.lstm.weight_ih_l0.data *= 2
    assert evaluator.version == 2


def test_only_int32_and_int64_reach_the_module_as_integers():
    seen = {}

    def body(self, x):
        seen.update({name: (part.dtype, part.max().item()) for name, part in x.items()})
        return None, x["uint8"][:, 0]

    names = ["bool", "uint8", "int16", "float16", "float64", "int32", "int64"]
    batch = Batch({name: np.full((3, 2), 255).astype(name) for name in names})
    logits, values = TorchEvaluator(Net(body))(batch)
    assert logits is None
    assert values.tolist() == [255] * 3
    assert seen == dict.fromkeys(names, (torch.float32, 255)) | {
        "bool": (torch.float32, 1),
        "int32": (torch.int32, 255),
        "int64": (torch.int64, 255),
    }


def test_inputs_and_outputs_share_no_memory_with_the_module():
    def body(self, x):
        self.scratch[:] = x.mul_(2)
        return None, self.scratch

    evaluator = TorchEvaluator(Net(body, scratch=torch.zeros(3)))
    batch = Batch(np.ones(3, np.float32))
    _, values = evaluator(batch)
    evaluator(Batch(np.zeros(3, np.float32)))
    assert batch.observations.tolist() == [1, 1, 1]
    assert values.tolist() == [2, 2, 2]


def test_a_squeezed_single_position_keeps_its_batch_axis():
    module = Net(lambda self, x: (x[:, 0, 0].squeeze(), x[:, 0, 0, :1].squeeze()))
    logits, values = TorchEvaluator(module)(boards(1))
    assert (logits.shape, values.shape) == ((1, 7), (1,))


def test_a_lazy_module_stays_lazy_until_its_owner_runs_it():
    module, batch = tower(basic, head=nn.LazyLinear(8)), boards(4)
    random_state = torch.get_rng_state()
    evaluator = TorchEvaluator(module, "cpu", "float32")
    np.testing.assert_array_equal(evaluator(batch)[0], TorchEvaluator(module, "cpu")(batch)[0])
    assert module.head.has_uninitialized_params()
    assert torch.equal(torch.get_rng_state(), random_state)
    module(torch.rand(2, *SHAPE))
    assert_like_eager(evaluator(batch), module, batch)


def test_the_module_and_torch_are_left_as_they_were():
    module = resnet(32)
    module(torch.rand(4, *SHAPE))[0].sum().backward()
    module.value_head.eval()

    def facts():
        weights = [
            (
                w.dtype,
                w.device,
                w.stride(),
                w.requires_grad,
                id(w.grad),
                w.untyped_storage().resizable(),
            )
            for w in module.parameters()
        ]
        flags = [layer.training for layer in module.modules()]
        return weights, flags, torch.get_rng_state().tolist(), torch.get_num_threads()

    before = facts()
    TorchEvaluator(module)(boards(20))
    assert facts() == before


def test_equal_calls_give_equal_outputs():
    module = resnet(32)
    first, second = (TorchEvaluator(module, "cpu") for _ in range(2))
    for count in (1, 50, 300, 7):
        np.testing.assert_equal(first(boards(count)), second(boards(count)))


@native_bfloat16
@pytest.mark.parametrize("build", [lambda: resnet(32), mlp, lambda: tower(branch_on_data)])
def test_networks_of_some_size_run_in_bfloat16(build):
    evaluator = TorchEvaluator(build(), "cpu")
    evaluator(Batch(np.zeros((1, *SHAPE), np.uint8)))
    for seed in range(4):
        evaluator(boards(100, seed))
    assert evaluator.precision == "bfloat16"


def test_a_tiny_network_stays_in_float32():
    assert TorchEvaluator(ResidualMLP(SHAPE, 7, width=32)).precision == "float32"


@native_bfloat16
@pytest.mark.parametrize("scale", [1 / 1024, 1, 1024])
def test_bfloat16_is_dropped_when_later_positions_disagree(scale):
    module = Net(lambda self, x: (None, self.wide(x)[:, 0] * scale), wide=nn.Linear(512, 512))
    module.wide.weight.data[0] = torch.tensor([1.0, -1.0]).repeat(256)
    evaluator = TorchEvaluator(module, "cpu")
    evaluator(Batch(np.zeros((1, 512), np.float32)))
    assert evaluator.precision == "bfloat16"
    # Differences of 1 are lost beside 1000 in eight bits.
    inputs = np.random.default_rng(0).integers(1000, 1002, (40, 512)).astype(np.float32)
    _, values = evaluator(Batch(inputs))
    exact = (inputs[:, ::2] - inputs[:, 1::2]).sum(axis=1) + module.wide.bias[0].item()
    np.testing.assert_allclose(values / scale, exact, atol=0.05)
    assert evaluator.precision == "float32"


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_a_named_precision_is_used(precision):
    module, batch = resnet(), boards(10)
    evaluator = TorchEvaluator(module, "cpu", precision)
    assert_like_eager(evaluator(batch), module, batch, 0.03)
    assert evaluator.precision == precision


def test_the_callers_autocast_does_not_reach_the_module():
    module, batch = resnet(), boards(10)
    with torch.autocast("cpu"):
        outputs = TorchEvaluator(module, "cpu", "float32")(batch)
    assert_like_eager(outputs, module, batch)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda self, x: x, "pair.*Tensor"),
        (lambda self, x: (x, x, x), "pair.*length 3"),
        (lambda self, x: {"logits": x, "values": x}, "pair.*dict"),
        (lambda self, x: (x, None), "values as a tensor.*NoneType"),
    ],
)
def test_an_output_that_is_not_a_pair_of_tensors_is_refused(body, message):
    with pytest.raises(EvaluatorError, match=message):
        TorchEvaluator(Net(body))(boards(2))


def test_the_modules_exception_reaches_the_caller_and_costs_no_speed():
    module = Net(lambda self, x: (None, self.embed(x)), embed=nn.Embedding(4, 1))
    evaluator = TorchEvaluator(module, "cpu")
    with pytest.raises(IndexError):
        evaluator(Batch(np.array([9])))
    assert evaluator(Batch(np.array([3])))[1] == module.embed.weight[3].item()
    assert is_fused(evaluator)


@pytest.mark.parametrize(
    "option", [{"precision": "int8"}, {"device": "gpu"}, {"device": "cuda:99"}]
)
def test_a_bad_option_is_named(option):
    ((name, value),) = option.items()
    with pytest.raises(ValueError, match=f"{name}.*{value}"):
        TorchEvaluator(resnet(), **option)
