"""mctx on the learned model, compiled as one function."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx

from bench.models import DISCOUNT, Mlp
from bench.timing import Work

POLICIES = {"PUCT": mctx.muzero_policy, "Gumbel": mctx.gumbel_muzero_policy}
BYTES_AN_EDGE = 24  # six dense tables


class Searcher:
    """`options` go to the policy. It is compiled here, and not in `run`."""

    def __init__(
        self, mlp: Mlp, policy: str, simulations: int, discount: float = DISCOUNT, **options: Any
    ) -> None:
        def expand(weights: Any, _key: Any, actions: Any, hidden: Any) -> tuple[Any, Any]:
            hidden = jnp.tanh(hidden @ weights["dynamics"] + weights["shifts"][actions])
            heads = hidden @ weights["heads"]
            output = mctx.RecurrentFnOutput(
                reward=heads[:, 0],
                discount=jnp.full(len(hidden), discount),
                prior_logits=heads[:, 2:],
                value=heads[:, 1],
            )
            return output, hidden

        def search(weights: Any, key: Any) -> dict[str, Any]:
            heads = weights["roots"] @ weights["heads"]
            root = mctx.RootFnOutput(
                prior_logits=heads[:, 2:], value=heads[:, 1], embedding=weights["roots"]
            )
            output = POLICIES[policy](weights, key, root, expand, simulations, **options)
            summary = output.search_tree.summary()
            return {
                "action": output.action,
                "policy": output.action_weights,
                "visits": summary.visit_counts,
                "q": summary.qvalues,
                "value": summary.value,
            }

        self._arguments = jax.tree.map(jnp.asarray, vars(mlp)), jax.random.key(0)
        self._search = jax.jit(search).lower(*self._arguments).compile()

    def search(self) -> dict[str, Any]:
        return jax.device_get(self._search(*self._arguments))

    def run(self) -> Work:
        return Work(int(self.search()["visits"].sum()))
