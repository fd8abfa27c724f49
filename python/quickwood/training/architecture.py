"""Chooses a run's network, and records it so that it can be built again."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from quickwood.arguments import integer
from quickwood.errors import RunError
from quickwood.nn import ResidualMLP, ResNet
from quickwood.specs import Spec
from quickwood.training.folder import MAX_BLOCKS, describe_network
from quickwood.training.survey import Survey, shapes_of

Network = nn.Module | Callable[[], nn.Module] | str

_STOCK: dict[str, Callable[..., nn.Module]] = {"mlp": ResidualMLP, "resnet": ResNet}
_LARGEST_BOARD = 32 * 32
_PATCH = 4
_RESNET_WORK = 600
# From so much work on: the channels and the blocks.
_RESNET_SIZES = ((20_000, (128, 10)), (1500, (128, 5)), (_RESNET_WORK, (64, 5)), (0, (32, 3)))
# From so much work on: the width, the blocks, and the features of all patches together.
_MLP_SIZES = (
    (60, (320, 2, 1536)),
    (20, (256, 2, 1536)),
    (10, (256, 2, 768)),
    (2, (256, 1, 768)),
    (0, (128, 1, 768)),
)


def stock_record(text: str, survey: Survey, work: float) -> dict[str, Any]:
    """The kind and the arguments of the stock network that `text` names."""
    spec = Spec.parse(text)
    if spec.source or spec.name not in ("auto", *_STOCK) or spec.arguments:
        raise RunError(
            f'network {text!r} is not "auto", "mlp(width=256, blocks=2)" or "resnet(channels=64, '
            'blocks=5)"; pass one of your own as network= or --network'
        )
    shapes = shapes_of(survey.record["observation"])
    shape = shapes.get("", shapes)
    kind, sizes = _choose(spec.name, shape, work)
    terms = survey.terms
    bound = max(map(abs, terms.returns_range))
    # A result of plus or minus the bound suits a tanh. Any other scale is found while learning.
    decisive = terms.rivals and not survey.step_rewards and survey.reward_size == bound
    arguments = {
        "observation_shape": shape,
        "num_actions": terms.num_actions,
        "num_values": terms.num_values,
        "value_bound": bound if decisive else None,
    }
    return {"kind": kind, "arguments": arguments | sizes | spec.keywords}


def _choose(kind: str, shape: Any, work: float) -> tuple[str, dict[str, int]]:
    """`work` is in core-minutes. A larger network knows more in the end, and learns more slowly."""
    spatial = isinstance(shape, list) and len(shape) == 3 and min(shape[1:]) > _PATCH
    board = spatial and shape[1] * shape[2] <= _LARGEST_BOARD
    if kind == "resnet" or (kind == "auto" and board and work >= _RESNET_WORK):
        channels, blocks = next(sizes for least, sizes in _RESNET_SIZES if work >= least)
        return "resnet", {"channels": channels, "blocks": blocks}
    width, blocks, patch_features = next(sizes for least, sizes in _MLP_SIZES if work >= least)
    sizes = {"width": width, "blocks": blocks}
    if spatial:
        size, stride = (_PATCH, 1) if board else (min(8, *shape[1:]), 4)
        patches = math.prod((side - size) // stride + 1 for side in shape[1:])
        channels = min(128, max(16, patch_features // patches // 16 * 16))
        sizes |= {"patch_channels": channels} | (
            {} if board else {"patch_size": size, "patch_stride": stride}
        )
    return "mlp", sizes


def build_stock(record: dict[str, Any]) -> nn.Module:
    try:
        integer("blocks", record["arguments"]["blocks"], 0, MAX_BLOCKS)
        for size in record["arguments"].keys() & {"width", "channels"}:
            integer(size, record["arguments"][size], 1)
        return _STOCK[record["kind"]](**record["arguments"])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise RunError(f"cannot build the network {describe_network(record)}: {error}") from None


def is_own(network: Network | None) -> bool:
    return network is not None and (
        not isinstance(network, str) or bool(Spec.parse(network).source)
    )


def build_own(network: Network) -> nn.Module:
    """The user's module, from itself, a function that makes it, or `file.py:Name`."""
    module: object = network
    if isinstance(network, str):
        spec = Spec.parse(network)
        module = spec.load()(*spec.arguments, **spec.keywords)
    elif not isinstance(network, nn.Module) and callable(network):
        module = network()
    if not isinstance(module, nn.Module):
        raise TypeError(f"network must be a torch.nn.Module or make one, got {module!r}")
    return module


def own_record(module: nn.Module) -> dict[str, Any]:
    return {"kind": "own", "name": type(module).__qualname__}


def load_weights(
    module: nn.Module, weights: dict[str, torch.Tensor], record: dict[str, Any]
) -> None:
    """A module that does not fit is left as it was."""
    own = module.state_dict()
    for name in sorted(own.keys() | weights.keys()):
        if name not in own or name not in weights:
            problem = f"only one of them has {name}"
        elif not nn.parameter.is_lazy(own[name]) and own[name].shape != weights[name].shape:
            problem = f"{name} is {list(own[name].shape)}, and was {list(weights[name].shape)}"
        else:
            continue
        raise RunError(
            f"this {type(module).__qualname__} is not the run's network, "
            f"{describe_network(record)}: {problem}"
        )
    module.load_state_dict(weights)
