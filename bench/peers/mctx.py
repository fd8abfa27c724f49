"""mctx on pgx's Connect Four, compiled as one function."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx

from bench.evaluators import linear_model
from bench.openings import Moves
from bench.timing import Work

Model = Callable[[jax.Array], tuple[jax.Array, jax.Array]]  # of boards with their planes last

POLICIES = {
    "MuZero": partial(mctx.muzero_policy, dirichlet_fraction=0.0),
    "Gumbel": mctx.gumbel_muzero_policy,
}

_GAME = pgx.make("connect_four")
_step = jax.jit(jax.vmap(_GAME.step))


def batch_of_one(moves: Moves) -> Any:
    """pgx's state after `moves`."""
    states = jax.vmap(_GAME.init)(jax.random.split(jax.random.key(0), 1))
    for move in moves:
        states = _step(states, jnp.array([move]))
    return states


def linear(boards: jax.Array) -> tuple[jax.Array, jax.Array]:
    return linear_model(boards.transpose(0, 3, 1, 2), jnp)


def evaluate(states: Any, model: Model = linear) -> tuple[jax.Array, jax.Array]:
    logits, values = model(states.observation)
    logits = jnp.where(states.legal_action_mask, logits, jnp.finfo(logits.dtype).min)
    return logits, jnp.where(states.terminated, 0.0, values)


def _expand(
    model: Model, _params: None, _key: jax.Array, actions: jax.Array, parents: Any
) -> tuple[Any, Any]:
    states = _step(parents, actions)
    logits, values = evaluate(states, model)
    output = mctx.RecurrentFnOutput(
        reward=states.rewards[jnp.arange(len(actions)), parents.current_player],
        discount=jnp.where(states.terminated, 0.0, -1.0),  # -1: the other player's viewpoint
        prior_logits=logits,
        value=values,
    )
    return output, states


class Searcher:
    """Searches the roots with one of `POLICIES`, one at a time or all `together`."""

    def __init__(
        self,
        roots: Sequence[Moves],
        policy: str,
        *,
        simulations: int,
        model: Model = linear,
        together: bool = False,
    ) -> None:
        def root_visits(states: Any) -> jax.Array:
            logits, values = evaluate(states, model)
            root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
            output = POLICIES[policy](
                None,
                jax.random.key(0),
                root,
                partial(_expand, model),
                simulations,
                ~states.legal_action_mask,
            )
            return output.search_tree.children_visits[:, 0].sum()

        self._root_visits = jax.jit(root_visits)
        self._roots = [batch_of_one(moves) for moves in roots]
        self._count = len(roots)
        if together:
            self._roots = [jax.tree.map(lambda *parts: np.concatenate(parts), *self._roots)]

    def run(self) -> Work:
        simulations = sum(int(self._root_visits(root)) for root in self._roots)
        # mctx evaluates each root, and once in every simulation even after the game's end.
        return Work(simulations, simulations + self._count)
