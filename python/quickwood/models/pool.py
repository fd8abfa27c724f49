"""The embeddings of all positions of a search, on their own device."""

import copy
import dataclasses
import reprlib
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from quickwood.errors import EvaluatorError


class _Tensors:
    """Tree b's tensor from round r is row `r * trees + b`."""

    def __init__(self, roots: Tensor, name: str, rounds: int) -> None:
        self._name, self._shape = name, roots.shape
        self._rounds = roots.new_empty((rounds, *roots.shape))
        self._rows = self._rounds.flatten(0, 1)

    def take(self, rows: Tensor) -> Tensor:
        return self._rows.index_select(0, rows)

    def put(self, index: int, value: Any) -> None:
        if not isinstance(value, Tensor) or value.shape != self._shape:
            raise _mismatch(self._name, f"the shape {list(self._shape)}", value)
        dtype = self._rows.dtype
        if value.dtype != dtype and torch.promote_types(value.dtype, dtype) != dtype:
            raise EvaluatorError(
                f"step gave {self._name} as {value.dtype}, which the roots' {dtype} cannot hold: "
                "give both the same dtype"
            )
        self._rounds[index] = value


class _Nothing:
    """A None among the embeddings."""

    def __init__(self, name: str) -> None:
        self._name = name

    def take(self, rows: Tensor) -> None:
        return None

    def put(self, index: int, value: Any) -> None:
        if value is not None:
            raise _mismatch(self._name, "None", value)


class _Container:
    """Whatever torch's pytrees know: tuples, lists, dicts and registered classes."""

    def __init__(self, spec: pytree.TreeSpec, name: str, parts: list["Pool"]) -> None:
        self._spec, self._name, self._parts = spec, name, parts

    def take(self, rows: Tensor) -> Any:
        return self._spec.unflatten([part.take(rows) for part in self._parts])

    def put(self, index: int, value: Any) -> None:
        try:
            leaves = self._spec.flatten_up_to(value)
        except ValueError as error:
            raise EvaluatorError(
                f"step must give {self._name} the structure that the roots have. {error}"
            ) from None
        for part, leaf in zip(self._parts, leaves, strict=True):
            part.put(index, leaf)


class _Dataclass:
    """Copies are filled in directly, since `__init__` may compute or refuse some fields."""

    def __init__(self, roots: Any, name: str, parts: dict[str, "Pool"]) -> None:
        self._roots, self._name, self._parts = roots, name, parts

    def take(self, rows: Tensor) -> Any:
        value = copy.copy(self._roots)
        for field, part in self._parts.items():
            object.__setattr__(value, field, part.take(rows))
        return value

    def put(self, index: int, value: Any) -> None:
        if type(value) is not type(self._roots):
            raise _mismatch(self._name, f"a {type(self._roots).__name__}", value)
        for field, part in self._parts.items():
            part.put(index, getattr(value, field))


# `put(round, embeddings)` stores a round's batch, and `take(rows)` gathers a new batch.
Pool = _Tensors | _Nothing | _Container | _Dataclass


def pool_for(roots: Any, logits: Tensor, rounds: int, name: str = "embeddings") -> Pool:
    """An empty pool for `rounds` batches like `roots`, which must match the roots' `logits`."""
    if isinstance(roots, Tensor):
        if roots.shape[:1] != logits.shape[:1]:
            raise ValueError(
                f"{name} must have a row for each of the {len(logits)} trees, got {shown(roots)}"
            )
        if roots.device != logits.device:
            raise ValueError(
                f"{name} is on {roots.device} and logits on {logits.device}: put them on one device"
            )
        return _Tensors(roots, name, rounds)
    if roots is None:
        return _Nothing(name)
    if dataclasses.is_dataclass(roots) and pytree.tree_is_leaf(roots):
        fields = {
            field.name: pool_for(getattr(roots, field.name), logits, rounds, f"{name}.{field.name}")
            for field in dataclasses.fields(roots)
        }
        return _Dataclass(roots, name, fields)
    leaves, spec = pytree.tree_flatten(roots)
    if spec.is_leaf():
        raise TypeError(
            f"{name} must be a tensor, or a tuple, list, dict or dataclass of tensors; "
            f"got {shown(roots)}"
        )
    parts = [
        pool_for(leaf, logits, rounds, f"tensor {number} of {name}")
        for number, leaf in enumerate(leaves)
    ]
    return _Container(spec, name, parts)


def shown(value: Any) -> str:
    """For messages."""
    if isinstance(value, Tensor):
        return f"the shape {list(value.shape)}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    return f"the {type(value).__name__} {reprlib.repr(value)}"


def _mismatch(name: str, expected: str, value: Any) -> EvaluatorError:
    return EvaluatorError(f"step gave {shown(value)} for {name}, where the roots have {expected}")
