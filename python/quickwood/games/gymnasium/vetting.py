"""Plays a few random games on the copies, to find what would make a search of them wrong."""

import random
import sys
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from quickwood.games.gymnasium.copying import content
from quickwood.games.gymnasium.replica import Replica, all_table_ids
from quickwood.playouts import pick

if TYPE_CHECKING:
    from quickwood.games.gymnasium.game import GymnasiumGame

_STEPS = 120  # in all, to compare copies
_EPISODE_STEPS = 60
_STARTS = 200  # to find two that look alike
_PAIRS = 40
_PAIR_STEPS = 200
_SECONDS = 2.0  # for each of the two checks; only a slow environment comes near


def require_faithful(game: "GymnasiumGame", replica: Replica) -> None:
    """An episode must go the same way straight through as from a fresh copy at every step."""
    steps, deadline = 0, time.perf_counter() + _SECONDS
    for seed in count():
        with _guarding_global_generators(game):
            steps += _compare_episode(game, replica, seed)
        if steps >= _STEPS or time.perf_counter() > deadline:
            return


def _compare_episode(game: "GymnasiumGame", replica: Replica, seed: int) -> int:
    choices, state = Random(seed), game._reset(seed)
    if game.state_key(state)[1] != game.state_key(game._reset(seed))[1]:  # type: ignore[index]
        raise game._refusal(
            "two resets with one seed differ: call super().reset(seed=seed), and draw from "
            "`self.np_random`"
        )
    replica.restore(state.snapshot, all_table_ids(state.snapshot))
    legal, straight = state.legal, []
    for _ in range(_EPISODE_STEPS):
        action, luck = pick(legal or [0], choices), choices.getrandbits(32)
        replica.luck.begin((), luck)
        seen = game._act(action)
        straight.append((action, luck, content(seen, {})))
        legal = seen[2]
        if seen[3] or seen[4]:
            break
    snapshot = state.snapshot
    for step, (action, luck, expected) in enumerate(straight, 1):
        for _ in range(2):  # the first must leave no trace on the second
            seen, after = replica.run(snapshot, lambda: game._act(action), (), luck)  # noqa: B023
            if content(seen, {}) != expected:
                raise game._refusal(
                    f"a copy made in mid-episode plays differently at step {step}. Keep all of its "
                    "state in attributes that can be pickled, not in globals, closures or native "
                    "code, and draw from `self.np_random`"
                )
        snapshot = after
    return len(straight)


@contextmanager
def _guarding_global_generators(game: "GymnasiumGame") -> Iterator[None]:
    """Refuses an environment that draws from one, and puts back what it drew."""
    generators: dict[str, tuple[Any, Any]] = {
        "random": (random.getstate, random.setstate),
        "numpy.random": (np.random.get_state, np.random.set_state),
    }
    if torch := sys.modules.get("torch"):
        generators["torch"] = (
            lambda: torch.get_rng_state().numpy(),
            lambda state: torch.set_rng_state(torch.from_numpy(state)),
        )
    before = {name: get() for name, (get, _) in generators.items()}
    try:
        yield
    finally:
        drawn = [
            name
            for name, (get, _) in generators.items()
            if content(get(), {}) != content(before[name], {})
        ]
        for name in drawn:
            generators[name][1](before[name])
        if drawn:
            raise game._refusal(
                f"it uses the global generator of `{drawn[0]}`, so a search would change its luck: "
                "draw from `self.np_random`"
            ) from None


def require_nothing_hidden(game: "GymnasiumGame") -> None:
    """Two episodes that have looked alike must go on alike, given the same actions and luck."""
    first_seen: dict[Hashable, Any] = {}
    pairs, deadline = 0, time.perf_counter() + _SECONDS
    for seed in range(_STARTS):
        state = game._reset(seed)
        twin = first_seen.setdefault(_look(state), state)
        if twin is not state and game.state_key(twin) != game.state_key(state):
            _compare_twins(game, state, twin, Random(seed))
            pairs += 1
        if pairs == _PAIRS or time.perf_counter() > deadline:
            return


def _compare_twins(game: "GymnasiumGame", one: Any, other: Any, choices: Random) -> None:
    for _ in range(_PAIR_STEPS):
        if game.is_terminal(one) or not one.legal:
            return
        action, luck = pick(one.legal, choices), choices.getrandbits(32)
        one, other = (game._step(each, action, (), 0, luck) for each in (one, other))
        if _look(one) != _look(other):
            raise game._refusal(
                "its reset draws something that the observation does not show, such as a hidden "
                "card, and the search would see it. Pass redraw= to draw that afresh in each "
                "step, or clairvoyant=True to allow it"
            )


def _look(state: Any) -> Hashable:
    seen = state.observation, state.total, state.legal, state.terminated, state.truncated
    return content(seen, {})
