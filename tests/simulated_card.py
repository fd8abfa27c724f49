"""A card made of the CPU, whose graphs are as rigid as CUDA's: fixed addresses, and no Python."""

import contextlib

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps = []

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        self.steps.append((func, args, kwargs or {}, result))
        return result

    def replay(self):
        for func, args, kwargs, result in self.steps:
            for old, new in zip(*map(tree_leaves, (result, func(*args, **kwargs))), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class SimulatedCard:
    device = torch.device("cpu")
    queueing = contextlib.nullcontext
    new_pool = object

    def pinned(self, shape, dtype):
        return torch.empty(shape, dtype=dtype)

    def mark(self):
        return lambda: None

    def capture(self, rehearse, work, pool):
        rehearse()
        with Recording() as recording:
            result = work()
        return recording.replay, result
