"""What the games made from Gymnasium environments have in common."""

from collections.abc import Iterator
from random import Random
from typing import Any

import gymnasium

from quickwood.arguments import integer, real
from quickwood.errors import GameError
from quickwood.games.gymnasium.spaces import actions_of
from quickwood.games.loading import load_game
from quickwood.playouts import roll


def layers_of(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then the environment itself."""
    if not isinstance(env, gymnasium.Env):
        hint = ": pass one of its environments" if hasattr(env, "num_envs") else ""
        raise TypeError(f"env must be a gymnasium.Env, got {env!r}{hint}")
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env


class Adapter:
    """The arguments are the optional members of a game: see docs/games.md."""

    num_players = 1
    discount_after_chance = True  # an action and its luck are one step of the environment

    def __init__(
        self,
        env: Any,
        *,
        name: str | None = None,
        discount: float = 1.0,
        max_moves: int | None = None,
        returns_range: tuple[float, float] | None = None,
    ) -> None:
        *_, bare = layers_of(env)
        self.name = name or (bare.spec.id if bare.spec else type(bare).__qualname__)
        self.discount = real("discount", discount, most=1)
        self.max_moves = None if max_moves is None else integer("max_moves", max_moves, 1)
        self.returns_range = returns_range
        try:
            self._env_actions = actions_of(env.action_space)
        except GameError as error:
            raise self._refusal(error) from None
        self.num_actions = len(self._env_actions)
        self._all_actions = list(range(self.num_actions))

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.name.startswith("gymnasium:"):
            raise TypeError(f"only a game from load_game can be pickled: make {self.name} anew")
        return load_game, (self.name,)

    def initial_state(self) -> Any:
        raise NotImplementedError

    def start(self, seed: int | None = None) -> Any:
        """The first decision of a new episode, with a random start drawn from `seed`."""
        return roll(self, self.initial_state(), Random(seed))

    def play(self, state: Any, action: int, random: Random | None = None) -> Any:
        """The next decision or the end, with the chance on the way drawn from `random`."""
        return roll(self, self.next_state(state, action), random or Random())

    def next_state(self, state: Any, action: int) -> Any:
        raise NotImplementedError

    def env_action(self, action: int) -> Any:
        """What to pass to `env.step`. For a `Discrete` space that starts at 0 it is `action`."""
        self._require_action(action)
        return self._env_actions[action]

    def _require_action(self, action: int) -> None:
        if not 0 <= action < self.num_actions:
            raise ValueError(f"action must be from 0 to {self.num_actions - 1}, got {action!r}")

    def _require_live(self, env: Any) -> None:
        if not all(getattr(layer, "_has_reset", True) for layer in layers_of(env)):
            raise ValueError(f"{self.name} has no state yet: call env.reset() first")

    def _refusal(self, reason: object) -> GameError:
        return GameError(f"{self.name} cannot be searched: {reason}")
