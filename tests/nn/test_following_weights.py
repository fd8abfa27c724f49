"""A TorchEvaluator follows changes to its module."""

import argparse
import copy
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sample_modules import (
    SHAPE,
    Net,
    assert_like_eager,
    basic,
    boards,
    resnet,
    tower,
)
from torch import nn

from quickwood.nn import TorchEvaluator

pytestmark = pytest.mark.filterwarnings("ignore:.*(torch.jit|weight_norm).*deprecated")


def fused_step(module):
    module.eval()(torch.rand(4, *SHAPE))[0].sum().backward()
    torch.optim.AdamW(module.parameters(), lr=0.1, fused=True).step()


def gained(self, x):
    return self.inner(basic(self, x)) * self.gain * self.config.gain * self.table[0] * self.loose


def adjustable():
    settings = {"config": argparse.Namespace(gain=1.0), "table": [1.0], "loose": torch.ones(1)}
    return tower(gained, gain=1.0, **settings)


CHANGES = {
    "fused optimiser": fused_step,
    "statistics": lambda m: m(torch.rand(4, *SHAPE)),
    "data edited": lambda m: m.head.bias.data.add_(1),
    "data replaced": lambda m: setattr(m.head.bias, "data", torch.ones(8)),
    "data transposed": lambda m: setattr(m.inner.weight, "data", m.inner.weight.data.mT),
    "loaded": lambda m: m.load_state_dict(adjustable().state_dict()),
    "assigned": lambda m: m.load_state_dict(adjustable().state_dict(), assign=True),
    "parameter": lambda m: setattr(m.head, "bias", nn.Parameter(torch.ones(8))),
    "submodule": lambda m: setattr(m, "inner", nn.Tanh()),
    "hook": lambda m: m.conv.register_forward_hook(lambda layer, inputs, output: -output),
    "attribute": lambda m: setattr(m, "gain", 2.0),
    "config": lambda m: setattr(m.config, "gain", 2.0),
    "list": lambda m: m.table.insert(0, 2.0),
    "loose tensor": lambda m: m.loose.mul_(2),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_gives_a_new_version_and_new_outputs(name):
    module, batch = adjustable(), boards(12)
    evaluator = TorchEvaluator(module, "cpu", "float32")
    old, _ = evaluator(batch)
    assert evaluator.version == 0
    CHANGES[name](module)
    outputs = evaluator(batch)
    assert evaluator.version == 1
    assert not np.allclose(outputs[0], old)
    assert_like_eager(outputs, module, batch)


def test_a_scripted_module_is_followed():
    module, batch = torch.jit.script(resnet()), boards(3)
    evaluator = TorchEvaluator(module, "cpu", "float32")
    assert evaluator.version == 0
    module.load_state_dict(resnet().state_dict())
    assert_like_eager(evaluator(batch), module, batch)
    assert evaluator.version == 1


def test_the_version_stays_while_the_content_does():
    module = resnet()
    module.stem[0].weight.data[0] = module.best_loss = float("nan")
    evaluator = TorchEvaluator(module)
    assert np.isnan(evaluator(boards(3))[1]).all()
    module.eval()
    module.load_state_dict(copy.deepcopy(module.state_dict()), assign=True)
    assert [evaluator.version, evaluator.version] == [0, 0]


def constant():
    return Net(lambda self, x: (None, x[:, 0, 0, 0] * 0 + self.level), level=torch.zeros(1))


def test_a_search_keeps_its_weights_until_it_reports_a_new_version():
    module = constant()
    evaluator = TorchEvaluator(module)
    module.level += 1
    search = evaluator.for_search()
    module.level += 1
    assert evaluator.version == 2
    assert search(boards(1))[1] == 1
    deadline = time.monotonic() + 10
    while search.version == 1 and time.monotonic() < deadline:
        time.sleep(0.001)
    assert search(boards(1))[1] == 2


def test_threads_share_an_evaluator_while_its_module_changes():
    module, other, batch = constant(), resnet().eval(), boards(2)
    evaluator = TorchEvaluator(module)

    def search(_):
        seen = set()
        for _ in range(40):
            module.level = module.level + 1
            view = evaluator.for_search()
            other(torch.zeros(1, *SHAPE))  # must not be caught up in another thread's tracing
            seen.add((view.version, float(view(batch)[1][0])))
        return seen

    with ThreadPoolExecutor(3) as pool:
        seen = set().union(*pool.map(search, range(3)))
    assert len(seen) == len(dict(seen)) > 1
