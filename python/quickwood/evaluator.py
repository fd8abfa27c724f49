"""What a search takes as an evaluator."""

import sys
from collections.abc import Callable
from typing import Any

from quickwood._core import Batch

# `evaluator(batch) -> (logits, values)`, or a `torch.nn.Module` of observations.
Evaluator = Callable[[Any], Any]

__all__ = ["Batch", "Evaluator", "as_evaluator", "for_search"]


def as_evaluator(evaluator: Evaluator | None) -> Evaluator | None:
    """Wraps a module. A program that has one has imported torch, so others never pay for that."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(evaluator, torch.nn.Module):
        from quickwood.nn import TorchEvaluator

        return TorchEvaluator(evaluator)
    if evaluator is not None and (not callable(evaluator) or isinstance(evaluator, type)):
        raise TypeError(
            f"evaluator must be a torch.nn.Module, a function of a batch or None; got {evaluator!r}"
        )
    return evaluator


def for_search(evaluator: Evaluator | None) -> Evaluator | None:
    """The evaluator's lighter form for the length of one search, if it has one.

    The form must stand for the class's own `__call__`, so a subclass that replaces that has none,
    nor has a wrapper that forwards attributes.
    """
    for kind in type(evaluator).__mro__:
        if "__call__" in vars(kind):
            make = vars(kind).get("for_search")
            return evaluator if make is None else make(evaluator, futures=True)
    return evaluator
