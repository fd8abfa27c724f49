"""Runs the rounds of a search in a learned model. The trees are in C++, and the model in torch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from quickwood import _core
from quickwood.algorithms import PUCT, Gumbel, native_rule
from quickwood.arguments import integer, real
from quickwood.errors import EvaluatorError
from quickwood.models.pool import pool_for, shown
from quickwood.options import cores, seed_from
from quickwood.running import Running

# `step(embeddings, actions) -> (rewards, discounts, logits, values, next_embeddings)`
Step = Callable[[Any, Tensor], Sequence[Any]]
_NUMBERS = "rewards", "discounts", "logits", "values"


@dataclass(frozen=True, eq=False)
class ModelResult:
    """The result of B trees over A actions. Values are for the player to move at the root.

    Attributes:
        action: [B], the action to take.
        policy: [B, A], the shares of the visits, or Gumbel's improved policy: a training target.
        visits: [B, A], the simulations through each action.
        q: [B, A], each action's mean value, and 0 where it has no visits.
        value: [B], the mean of the root's own value and of all simulations.
    """

    action: Tensor
    policy: Tensor
    visits: Tensor
    q: Tensor
    value: Tensor


def search_model(
    logits: Tensor,
    values: Tensor,
    embeddings: Any,
    step: Step,
    *,
    simulations: int,
    algorithm: PUCT | Gumbel | None = None,
    legal: Tensor | NDArray[Any] | None = None,
    max_depth: int | None = None,
    temperature: float = 0.0,
    threads: int | None = None,
    seed: int | None = None,
) -> ModelResult:
    """Searches B trees in a model that steps a hidden state, with no gradients.

    Args:
        logits: [B, A], the roots' policy.
        values: [B], the roots' values.
        embeddings: the roots' hidden states: a tensor [B, ...], or a nested structure of such.
        step: `step(embeddings, actions)` returns `(rewards, discounts, logits, values,
            next_embeddings)`. It is called once a simulation, and row b is always tree b's.
            A negative discount passes the turn to the other player, and 0 ends the episode.
        simulations: for each tree.
        algorithm: `Gumbel()` by default, or `PUCT()`. Their defaults here are mctx's, with noise.
        legal: [B, A], true for the actions that each root may take.
        max_depth: the most actions in a row that a simulation takes.
        temperature: above 0, `action` is drawn in proportion to `policy ** (1 / temperature)`.
        threads: they share the trees, at least 64 each. A quarter of the cores by default.
        seed: makes the noise and the draw repeatable.
    """
    algorithm = _GUMBEL if algorithm is None else algorithm
    if not isinstance(algorithm, PUCT | Gumbel):
        raise TypeError(f"algorithm must be PUCT() or Gumbel(), got {algorithm!r}")
    if not callable(step):
        raise TypeError(f"step must be a function of embeddings and actions, got {shown(step)}")
    if not isinstance(logits, Tensor):
        raise TypeError(f"logits must be a tensor, got {shown(logits)}")
    if logits.ndim != 2 or logits.shape[1] == 0:
        raise EvaluatorError(f"logits must have the shape [trees, actions], got {shown(logits)}")
    simulations = integer("simulations", simulations, 0, _core.MAX_SIMULATIONS)
    temperature = real("temperature", temperature)

    with torch.no_grad(), Running() as poll:
        link = _Link(logits)
        search = _core.ModelSearch(
            native_rule(algorithm, explores=True, model=True),
            _mask(legal, logits.shape),
            link.host_outputs.numpy(),
            link.host_requests.numpy(),
            simulations,
            simulations + 1 if max_depth is None else integer("max_depth", max_depth, 1),
            cores() // 4 if threads is None else integer("threads", threads, 1, 4096),
            seed_from(seed),
        )
        pool = pool_for(embeddings, logits, simulations + 1)
        pool.put(0, embeddings)
        link.send("the roots'", [("logits", logits), ("values", values)])
        search.advance()
        for index in range(1, simulations + 1 if len(logits) else 0):
            rows, actions = link.receive()
            output = step(pool.take(rows), actions)
            if not isinstance(output, (tuple, list)) or len(output) != 5:
                raise EvaluatorError(
                    "step must return (rewards, discounts, logits, values, next_embeddings), "
                    f"got {shown(output)}"
                )
            link.send("step's", zip(_NUMBERS, output, strict=False))
            pool.put(index, output[4])
            search.advance()
            poll()
        arrays = search.results(temperature)
    return ModelResult(*(torch.from_numpy(array).to(logits.device) for array in arrays))


class _Link:
    """Carries a round's numbers between the model and the trees, with one copy each way.

    The layouts are those of `ModelTask` in C++. On a CPU a buffer is its own twin on the host.
    """

    def __init__(self, logits: Tensor) -> None:
        trees, cells = len(logits), logits.numel()
        self._outputs = logits.new_zeros(3 * trees + cells, dtype=torch.float32)
        self._requests = logits.new_zeros((2, trees), dtype=torch.int64)
        self.host_outputs, self.host_requests = self._outputs.cpu(), self._requests.cpu()
        self._rows, self._actions = self._requests.unbind()
        *columns, table = self._outputs.split_with_sizes([trees, trees, trees, cells])
        # Where each output goes, by the shapes that it may have.
        rewards, discounts, values = ({(trees,): x, (trees, 1): x.unsqueeze(1)} for x in columns)
        self._places: dict[str, dict[Any, Tensor]] = {
            "rewards": rewards,
            "discounts": discounts,
            "logits": {tuple(logits.shape): table.view(logits.shape)},
            "values": values,
        }

    def receive(self) -> tuple[Tensor, Tensor]:
        """The pool's rows to step from, and the actions, which `step` may keep."""
        if self._requests is not self.host_requests:
            self._requests.copy_(self.host_requests)
        return self._rows, self._actions.clone()

    def send(self, whose: str, outputs: Iterable[tuple[str, Any]]) -> None:
        for name, output in outputs:
            places = self._places[name]
            place = places.get(output.shape) if isinstance(output, Tensor) else None
            if place is None:
                raise EvaluatorError(
                    f"{whose} {name} must be a tensor of the shape {list(next(iter(places)))}, "
                    f"got {shown(output)}"
                )
            place.copy_(output)
        if self._outputs is not self.host_outputs:
            self.host_outputs.copy_(self._outputs)


def _mask(legal: Tensor | NDArray[Any] | None, shape: torch.Size) -> NDArray[np.bool_]:
    if legal is None:
        return np.ones(shape, dtype=np.bool_)
    mask = legal.cpu() if isinstance(legal, Tensor) else torch.from_numpy(np.array(legal))
    if mask.shape != shape:
        raise ValueError(f"legal must have the shape of logits, {list(shape)}, got {shown(mask)}")
    allowed = mask.bool()
    if (others := mask[mask != allowed]).numel():
        raise ValueError(f"legal must hold True and False, or 1 and 0; got {others[0].item()}")
    return allowed.numpy()


_GUMBEL = Gumbel()
