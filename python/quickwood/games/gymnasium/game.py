"""A Gymnasium environment as a game for one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import wrappers
from gymnasium.envs.toy_text import blackjack

from quickwood.arguments import real, switch
from quickwood.errors import GameError
from quickwood.game import CHANCE
from quickwood.games.gymnasium import vetting
from quickwood.games.gymnasium.adapter import Adapter, layers_of
from quickwood.games.gymnasium.copying import Copier, UncopyableError, content
from quickwood.games.gymnasium.luck import Intervals, Undecided
from quickwood.games.gymnasium.replica import Replica, Snapshot
from quickwood.games.gymnasium.spaces import encoder_of

# Each listed choice runs the step again, and takes a level of the tree.
_MOST_CHOICES = 4


@dataclass(slots=True, eq=False, repr=False)
class GymnasiumState:
    """`observation` is as the environment gave it, and `total` is the reward so far."""

    snapshot: Snapshot
    observation: Any
    total: float
    legal: list[int]
    terminated: bool = False
    truncated: bool = False

    def __repr__(self) -> str:
        return f"GymnasiumState(observation={self.observation!r}, total={self.total:g})"

    def __deepcopy__(self, memo: object) -> "GymnasiumState":
        return self  # nothing changes it


@dataclass(slots=True, eq=False, repr=False)
class _Chance:
    """A step from `before`, or for no `action` a reset, whose luck is not all settled."""

    before: GymnasiumState
    action: int | None
    intervals: Intervals = ()
    choices: int = 0
    outcomes: list[tuple[Intervals, float]] | None = None

    def __repr__(self) -> str:
        return "a reset" if self.action is None else f"action {self.action} in {self.before}"


_State = GymnasiumState | _Chance


class GymnasiumGame(Adapter):
    """Searches copies of `env`, wrappers and all. `env` is only ever read. See docs/gymnasium.md.

    Args:
        env: any environment with discrete actions, reset or not.
        redraw: called as `redraw(unwrapped_copy, action)` before each step, to draw afresh from
            `np_random` what the observation does not show.
        clairvoyant: accepts an environment that hides something, which the search then sees.
        options: `name`, `discount`, `max_moves` and `returns_range`.

    Raises:
        GameError: with the reason, if a search of `env` could not be trusted.
    """

    def __init__(
        self,
        env: Any,
        *,
        redraw: Callable[[Any, Any], object] | None = None,
        clairvoyant: bool = False,
        **options: Any,
    ) -> None:
        layers = list(layers_of(env))
        limits = [each._max_episode_steps for each in layers if type(each) is wrappers.TimeLimit]
        options.setdefault("max_moves", min(limits, default=None))
        super().__init__(env, **options)
        # A step in Python costs far more than learning from it. Episodes are long and few, so
        # targets are outcomes: the search's values lag behind them, and favour the states already
        # played. One step is a small part of a return, so the value loss needs more weight.
        self.training_settings = {
            "algorithm": "gumbel",
            "simulations": 8,
            "value_scale": 0.1,
            "search_value_weight": 0.0,
            "value_weight": 10.0,
            "parallel_games": 16,
            "batch_size": 128,
            "reuse": 16.0,
        }
        if redraw is not None and not callable(redraw):
            raise TypeError(f"redraw must be a function of (env, action), got {redraw!r}")
        self._redraw = redraw or _REDRAWS.get(type(layers[-1]))
        self._encode = encoder_of(env.observation_space)
        self._masks = env.has_wrapper_attr("action_masks")
        self._meanings: list[str] = []
        if env.action_space is layers[-1].action_space:
            self._meanings = getattr(layers[-1], "get_action_meanings", list)()
        self._masks_in_info = False
        try:
            self._replica = Replica(env)
            self._blank = GymnasiumState(self._replica.adopt(env), None, 0.0, self._all_actions)
            self._first: _State = _Chance(self._blank, None)
            vetting.require_faithful(self, self._replica)
            self._first = self._fixed_start() or self._first
            # Planning in Atari has always meant knowing the console's memory.
            may_see_all = switch("clairvoyant", clairvoyant) or self._replica.is_atari
            if isinstance(self._first, _Chance) and not may_see_all:
                vetting.require_nothing_hidden(self)
        except UncopyableError as error:
            raise self._refusal(error) from None

    def __deepcopy__(self, memo: object) -> "GymnasiumGame":
        return self  # its states would be of no use to another

    def initial_state(self) -> _State:
        return self._first

    def current_player(self, state: _State) -> int:
        return CHANCE if type(state) is _Chance else 0

    def legal_actions(self, state: GymnasiumState) -> list[int]:
        return state.legal.copy()

    def chance_outcomes(self, state: _Chance) -> list[tuple[int, float]] | None:
        if state.outcomes is None:
            return None
        return [(outcome, each[1]) for outcome, each in enumerate(state.outcomes)]

    def next_state(self, state: _State, action: int) -> _State:
        if isinstance(state, GymnasiumState):
            return self._step(state, action, (), 0, None)
        if state.action is None:
            return self._reset(action)
        if state.outcomes is None:
            return self._step(state.before, state.action, state.intervals, 0, action)
        intervals = state.outcomes[action][0]
        return self._step(state.before, state.action, intervals, state.choices + 1, None)

    def is_terminal(self, state: _State) -> bool:
        return isinstance(state, GymnasiumState) and (state.terminated or state.truncated)

    def returns(self, state: _State) -> tuple[float]:
        return (state.total if isinstance(state, GymnasiumState) else state.before.total,)

    def observation(self, state: GymnasiumState) -> Any:
        if state.observation is None:
            raise GameError(
                "this state has no observation: pass it, as in state_of(env, observation)"
            )
        return self._encode(state.observation)

    def state_key(self, state: _State) -> Hashable:
        if isinstance(state, _Chance):
            return self.state_key(state.before), state.action, state.intervals
        return self._replica.key(state.snapshot), content(state.observation, {})

    def render(self, state: _State) -> str:
        bare = self._replica.env.unwrapped
        with self._replica.lock:
            if isinstance(state, _Chance) or "ansi" not in bare.metadata.get("render_modes", ()):
                return repr(state)
            self._replica.restore(state.snapshot)
            bare.render_mode = "ansi"
            return str(bare.render())

    def action_name(self, state: _State, action: int) -> str:
        if isinstance(state, _Chance):
            return f"outcome {action}"
        return str(self._meanings[action] if self._meanings else self.env_action(action))

    def state_of(
        self, env: Any, observation: Any = None, info: Any = None, *, total: float = 0.0
    ) -> GymnasiumState:
        """The state that `env` is in, with none of its random numbers to come.

        Args:
            env: the environment that the game was made from, or one like it.
            observation: from its last `reset` or `step`. A network needs it.
            info: from the same call. It is needed if it has an `action_mask`.
            total: the episode's reward so far. With it, a player keeps its tree past a reward.
        """
        self._require_live(env)
        if self._masks_in_info and "action_mask" not in (info or {}):
            raise ValueError(
                f"{self.name} gives its legal actions in `info`: call state_of(env, observation, "
                "info) with what its last reset or step returned"
            )
        with self._replica.lock:
            try:
                snapshot = self._replica.adopt(env)
            except UncopyableError as error:
                raise self._refusal(error) from None
            legal, _ = self._replica.run(snapshot, lambda: self._legal(info or {}))
        return GymnasiumState(snapshot, _own(observation), real("total", total, -np.inf), legal)

    def _act(self, action: int) -> tuple[Any, float, list[int], bool, bool]:
        """Steps the replica as it stands."""
        env, given = self._replica.env, self.env_action(action)
        if self._redraw is not None:
            self._redraw(env.unwrapped, given)
        observation, reward, terminated, truncated, info = env.step(given)
        return observation, float(reward), self._legal(info), bool(terminated), bool(truncated)

    def _step(
        self,
        before: GymnasiumState,
        action: int,
        intervals: Intervals,
        choices: int,
        seed: int | None,
    ) -> _State:
        replica = self._replica
        try:
            with replica.lock:
                seen, after = replica.run(
                    before.snapshot, lambda: self._act(action), intervals, seed
                )
        except Undecided as need:
            outcomes = need.outcomes if choices < _MOST_CHOICES else None
            return _Chance(before, action, intervals, choices, outcomes)
        except UncopyableError as error:
            raise self._refusal(f"it {error}") from None
        observation, reward, legal, terminated, truncated = seen
        return GymnasiumState(
            after, observation, before.total + reward, legal, terminated, truncated
        )

    def _reset(self, seed: int | None) -> GymnasiumState:
        """As `env.reset(seed=seed)`. With no seed, it raises Undecided if it needs one."""
        replica, blank = self._replica, self._blank.snapshot

        def reset() -> tuple[Any, list[int]]:
            observation, info = replica.env.reset(seed=seed)
            self._masks_in_info = "action_mask" in info
            return _own(observation), self._legal(info)

        with replica.lock:
            (observation, legal), _ = replica.run(blank, reset, (), seed)
            return GymnasiumState(replica.adopt(replica.env, blank), observation, 0.0, legal)

    def _fixed_start(self) -> GymnasiumState | None:
        """The start, if it needs no luck. Seeds confirm it: a reset may make a new generator."""
        try:
            start = self._reset(None)
        except Undecided:
            return None
        key = self.state_key(start)
        return start if all(self.state_key(self._reset(seed)) == key for seed in range(8)) else None

    def _legal(self, info: Any) -> list[int]:
        mask = info.get("action_mask")
        if mask is None and self._masks:
            mask = self._replica.env.get_wrapper_attr("action_masks")()
        if mask is None:
            return self._all_actions
        mask = np.asarray(mask)
        if mask.shape != (self.num_actions,):
            raise self._refusal(
                f"its action mask is shaped {mask.shape}, and must have one entry for each of "
                f"its {self.num_actions} actions"
            )
        legal: list[int] = mask.nonzero()[0].tolist()
        return legal


def _own(observation: Any) -> Any:
    return Copier({}).copy(observation)


def _redraw_hole_card(env: Any, action: int) -> None:
    """The deck is endless, so the dealer's hidden card may as well be drawn when it is turned."""
    if action == 0:
        env.dealer[1] = blackjack.draw_card(env.np_random)  # type: ignore[no-untyped-call]


_REDRAWS: dict[type, Callable[[Any, Any], object]] = {blackjack.BlackjackEnv: _redraw_hole_card}
