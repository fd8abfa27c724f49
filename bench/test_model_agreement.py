"""`search_model` builds the trees that mctx builds."""

import json
from functools import partial

import mctx
import numpy as np
import pytest
import torch

import quickwood as qw
from bench.models import Mlp, TorchMlp
from bench.peers import mctx_model

TREES = 32
MIXED = mctx.qtransform_completed_by_mix_value
# Ours, then mctx's options.
RULES = {
    "parent-and-siblings": (qw.PUCT(dirichlet_fraction=0), {}),
    "min-max": (
        qw.PUCT(
            dirichlet_fraction=0, pb_c_base=50, qtransform="min_max", min_value=-3, max_value=4
        ),
        {
            "pb_c_base": 50,
            "qtransform": partial(mctx.qtransform_by_min_max, min_value=-3, max_value=4),
        },
    ),
    "mixed-value": (qw.Gumbel(gumbel_scale=0), {}),
    "raw-value": (
        qw.Gumbel(
            gumbel_scale=0,
            max_num_considered_actions=5,
            rescale_values=False,
            use_mixed_value=False,
        ),
        {
            "max_num_considered_actions": 5,
            "qtransform": partial(MIXED, rescale_values=False, use_mixed_value=False),
        },
    ),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("actions", "simulations", "discount", "max_depth", "masks"),
    [(18, 200, 0.997, None, False), (5, 100, -1.0, 3, True), (362, 50, 0.0, None, True)],
)
def test_random_models_agree_with_mctx(rule, actions, simulations, discount, max_depth, masks):
    algorithm, options = RULES[rule]
    policy = type(algorithm).__name__
    noise = {"dirichlet_fraction" if policy == "PUCT" else "gumbel_scale": 0.0}
    mlp = Mlp.random(TREES, actions, seed=1)
    legal = np.random.default_rng(0).random((TREES, actions)) < (0.6 if masks else 1)
    legal[:, 2] = True
    shared = {"simulations": simulations, "max_depth": max_depth}
    theirs = mctx_model.Searcher(
        mlp, policy, discount=discount, invalid_actions=~legal, **shared, **options, **noise
    ).search()
    ours = TorchMlp(mlp, discount).search(algorithm=algorithm, legal=legal, **shared)

    assert ours.visits.tolist() == theirs["visits"].tolist()
    for name in ("policy", "q", "value"):
        assert getattr(ours, name).numpy() == pytest.approx(theirs[name], abs=1e-4)
    assert policy == "PUCT" or ours.action.tolist() == theirs["action"].tolist()  # its PUCT draws


@pytest.mark.parametrize("name", ["muzero_qtransform", "gumbel_muzero", "gumbel_muzero_reward"])
def test_the_golden_trees_are_reproduced(pytestconfig, name):
    folder = pytestconfig.getoption("mctx")
    if folder is None:
        pytest.skip("needs --mctx DIR")
    golden = json.loads((folder / f"{name}_tree.json").read_text())
    root, constants = golden["tree"], golden["algorithm_config"]
    constants |= constants.pop("qtransform_kwargs")
    del constants["qtransform"]  # each rule's default
    nodes, order = {0: root}, []

    def predict(node):
        priors = [child["prior"] for child in node["child_stats"]]
        return torch.tensor([priors]).log(), torch.tensor([node["raw_value_view"]])

    def step(indices, actions):
        node = nodes[indices.item()]["child_stats"][actions.item()]
        order.append(node["evaluation_index"])
        nodes[order[-1]] = node
        reward, discount = torch.tensor([[node["reward"]], [golden["env_config"]["discount"]]])
        return reward, discount, *predict(node), torch.tensor(order[-1:])

    algorithm = (qw.PUCT if golden["algorithm"] == "muzero" else qw.Gumbel)(**constants)
    result = qw.search_model(
        *predict(root), torch.tensor([0]), step, simulations=root["visit"] - 1, algorithm=algorithm
    )

    assert order == list(range(1, root["visit"]))  # so every node has its visits
    children, discount = root["child_stats"], golden["env_config"]["discount"]
    assert result.visits[0].tolist() == [child.get("visit", 0) for child in children]
    q = [child.get("reward", 0) + discount * child.get("value_view", 0) for child in children]
    assert result.q[0].tolist() == pytest.approx(q, abs=2e-6)
    assert result.value.item() == pytest.approx(root["value_view"], abs=2e-6)
