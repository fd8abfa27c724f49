"""Atari 2600 games, seen as the DQN paper saw them (Mnih et al. 2015)."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from ale_py import ALEState
from numpy.typing import NDArray

from quickwood.arguments import integer, real, switch
from quickwood.evaluator import Batch
from quickwood.game import CHANCE
from quickwood.games.emulator import Emulator, snapshot_of
from quickwood.games.gymnasium.adapter import Adapter
from quickwood.playouts import pick

_STACK = 4
_GUIDED = 0.6  # the share of lookaheads that repeat a line which survived
_MOURNING = 8  # moves; deeper than most of a tree
_CHANGE = 1 / 3  # how often a lookahead picks a button; a new one at each move would go nowhere
# Self-play keeps 28 kB for each move of a game in progress, which is what limits their number.
_DEFAULTS: dict[str, Any] = {"discount": 0.97, "max_moves": 3000}


@dataclass(slots=True, eq=False)
class _Frame:
    """What one step showed. Until someone looks, it may be only the way to film the step again."""

    pixels: NDArray[np.uint8] | None
    recipe: tuple[bytes, list[Any]] | None = None
    seen: bool = False


@dataclass(slots=True, eq=False, repr=False)
class AtariState:
    """`score` and `lives` are the game's own. The rest is private."""

    score: float
    lives: int
    over: bool
    snapshot: bytes
    frames: tuple[_Frame, ...]  # oldest first; a state shares all but the last with its parent
    held: int | None  # the action that would stick, if known
    waited: int | None  # the moves of this life, until FIRE has been pressed in it
    mourning: int = 0  # the moves for which a lost life still counts as recent
    chosen: int | None = None  # in a chance state, the action that has yet to take effect

    def __repr__(self) -> str:
        frame = ALEState(self.snapshot).getEpisodeFrameNumber()
        return f"AtariState(frame={frame}, score={self.score:g}, lives={self.lives})"


class AtariGame(Adapter):
    """The game of an `ale_py` environment, whose wrappers it ignores. See docs/gymnasium.md.

    Args:
        env: it gives the cartridge, the actions, the frame skip and the stickiness.
        one_life: whether a game ends with the first life that it loses.
        serve_within: the moves of a life after which FIRE is the only legal action, if it has not
            been pressed yet. Many games wait for it, and would never end. None is no limit.
        options: `name`, `discount`, `max_moves` and `returns_range`.
    """

    def __init__(
        self, env: Any, *, one_life: bool = False, serve_within: int | None = 16, **options: Any
    ) -> None:
        super().__init__(env, **_DEFAULTS | options)
        # Gumbel's policy closes in on one action before the values tell anything. With so few
        # simulations, outcomes are better targets than the search's values.
        self.training_settings = {
            "network": "mlp(width=128, blocks=1)",
            "algorithm": "puct",
            "prior_temperature": 4.0,
            "simulations": max(8, self.num_actions),
            "temperature": 0.8,
            "search_value_weight": 0.0,
            "parallel_games": 8,
            "opening_moves": 8,
            "batch_size": 64,
            "learning_rate": 0.001,
            "window": 0.5,
            "max_positions": 1_000_000,
        }
        atari = env.unwrapped
        self._one_life = switch("one_life", one_life)
        self._cartridge = atari._game
        self._buttons = list(atari._action_set)
        self._meanings = atari.get_action_meanings()
        self._patience = 0 if serve_within is None else integer("serve_within", serve_within, 0)
        serves = serve_within is not None and "FIRE" in self._meanings
        self._serve = [self._meanings.index("FIRE")] if serves else []
        self._emulator = emulator = Emulator(atari)
        skip = atari._frameskip
        self._skips = range(skip, skip + 1) if isinstance(skip, int) else range(*skip)
        stickiness = atari.ale.getFloat("repeat_action_probability")
        self._steady, self._sticky = _timings(self._skips, 0), _timings(self._skips, stickiness)
        self._followed: WeakKeyDictionary[Any, AtariState] = WeakKeyDictionary()
        emulator.restore(emulator.switched_on)
        emulator.ale.reset_game()
        self._start = self._as_it_stands(emulator.ale)

    def initial_state(self) -> AtariState:
        return self._start

    def current_player(self, state: AtariState) -> int:
        return 0 if state.chosen is None else CHANCE

    def legal_actions(self, state: AtariState) -> list[int]:
        overdue = state.waited is not None and state.waited >= self._patience
        return list(self._serve if overdue else self._all_actions)

    def chance_outcomes(self, state: AtariState) -> list[tuple[int, float]]:
        timings = self._timings_of(state, state.chosen)
        return [(outcome, timing.probability) for outcome, timing in enumerate(timings)]

    def next_state(self, state: AtariState, action: int) -> AtariState:
        if state.chosen is not None:
            return self._step(state, state.chosen, self._timings_of(state, state.chosen)[action])
        self._require_action(action)
        timings = self._timings_of(state, action)
        if len(timings) > 1:
            return replace(state, chosen=action)
        return self._step(state, action, timings[0])

    def is_terminal(self, state: AtariState) -> bool:
        return state.over

    def returns(self, state: AtariState) -> tuple[float]:
        return (state.score,)

    def observation(self, state: AtariState) -> NDArray[np.uint8]:
        return np.array([self._pixels(frame) for frame in state.frames])

    def state_key(self, state: AtariState) -> Hashable:
        """The frames are left out: they show the way here, which does not affect the game."""
        held = None if self._sticky == self._steady else state.held
        return state.snapshot, held, state.waited, state.chosen

    def render(self, state: AtariState) -> str:
        return repr(state)

    def action_name(self, state: AtariState, action: int) -> str:
        return str(self._meanings[action]) if state.chosen is None else f"timing {action}"

    def state_of(self, env: Any, observation: Any = None, info: Any = None) -> AtariState:
        """The state that `env` is in. Call it after each step, so that the frames add up.

        `observation` and `info` are accepted for the sake of one loop for all environments.
        """
        self._require_live(env)
        atari = env.unwrapped
        if getattr(atari, "_game", None) != self._cartridge:
            raise ValueError(f"env must be a game of {self._cartridge}, got {env}")
        state = self._inferred(atari) or self._as_it_stands(atari.ale)
        state = replace(state, snapshot=snapshot_of(atari.ale), over=atari.ale.game_over())
        self._followed[atari] = state
        return state

    def lookahead(
        self, moves: int = 20, *, life: float = 5.0, seed: int | None = None
    ) -> Callable[[Batch], tuple[None, list[float]]]:
        """An evaluator that needs no training: it plays `moves` random moves from each state.

        A state is worth the points that they score, and `life` if no life is lost in them or was
        just before. A worth for every life left would let the discount punish deep lines. Random
        moves seldom save a life twice, so many lookaheads repeat the latest that did.
        """
        moves, life = integer("moves", moves, 0), real("life", life)
        random, emulator = Random(seed), self._emulator
        survived: dict[int, Any] = {}  # by frame: the buttons of the last lines that lost no life

        def value(state: AtariState) -> float:
            points, button, line = 0.0, pick(self._buttons, random), {}
            guide = survived if random.random() < _GUIDED else {}
            with emulator.lock:
                emulator.restore(state.snapshot)
                for _ in range(moves):
                    frame = emulator.ale.getEpisodeFrameNumber()
                    if random.random() < _CHANGE:
                        button = pick(self._buttons, random)
                    line[frame] = guide.get(frame, button)
                    points += emulator.run([line[frame]] * pick(self._skips, random))
                    if emulator.ale.game_over() or emulator.ale.lives() < state.lives:
                        return points - life * (state.mourning > 0)
            survived.update(line)
            return points + life * (state.mourning == 0)

        return lambda batch: (None, [value(state) for state in batch.states])

    def _timings_of(self, state: AtariState, action: int | None) -> "list[_Timing]":
        return self._steady if state.held in (action, None) else self._sticky

    def _step(self, state: AtariState, action: int, timing: "_Timing") -> AtariState:
        held = action if state.held is None else state.held
        buttons = [self._buttons[held]] * timing.delay
        buttons += [self._buttons[action]] * (timing.frames - timing.delay)
        emulator = self._emulator
        with emulator.lock:
            emulator.restore(state.snapshot)
            # Whoever has looked at a state is likely to look at the next.
            if state.frames[-1].seen:
                points, pixels = emulator.film(buttons)
                frame = _Frame(pixels)
            else:
                points, frame = emulator.run(buttons), _Frame(None, (state.snapshot, buttons))
            lives, over, snapshot = emulator.ale.lives(), self._is_over(state), emulator.save()
        held = action if timing.delay < timing.frames else held
        waited = (
            None if state.waited is None or "FIRE" in self._meanings[held] else state.waited + 1
        )
        mourning = max(0, state.mourning - 1)
        if lives < state.lives:
            waited, mourning = 0 if self._serve else None, _MOURNING
        frames = (*state.frames[1:], frame)
        return AtariState(
            state.score + points, lives, over, snapshot, frames, held, waited, mourning
        )

    def _is_over(self, earlier: AtariState) -> bool:
        ale = self._emulator.ale
        return ale.game_over() or (self._one_life and ale.lives() < earlier.lives)

    def _pixels(self, frame: _Frame) -> NDArray[np.uint8] | None:
        with self._emulator.lock:
            if frame.recipe is not None:
                snapshot, buttons = frame.recipe
                self._emulator.restore(snapshot)
                frame.pixels, frame.recipe = self._emulator.film(buttons)[1], None
        frame.seen = True
        return frame.pixels

    def _as_it_stands(self, ale: Any) -> AtariState:
        """A state with no known past. A reset leaves NOOP held, which is action 0."""
        frame = _Frame(self._emulator.shrink(ale.getScreenGrayscale()))
        held = 0 if ale.getEpisodeFrameNumber() == 0 and self._meanings[0] == "NOOP" else None
        frames, waited = (frame,) * _STACK, 0 if self._serve else None
        return AtariState(0.0, ale.lives(), ale.game_over(), snapshot_of(ale), frames, held, waited)

    def _inferred(self, atari: Any) -> AtariState | None:
        """The console tells neither its last action nor its earlier screens, so we replay its step.

        In a few cartridges a replay differs in details of the snapshot, but not in the memory.
        """
        snapshot, memory, close = snapshot_of(atari.ale), atari.ale.getRAM().tobytes(), None
        if (last := self._followed.get(atari)) is None or last.snapshot == snapshot:
            return last
        with self._emulator.lock:
            for state in self._guesses(atari, last):
                if state.snapshot == snapshot:
                    return state
                if close is None and self._emulator.ale.getRAM().tobytes() == memory:
                    close = state
        return close

    def _guesses(self, atari: Any, last: AtariState) -> Iterator[AtariState]:
        """The steps from `last` that take as long as the console has run, the likeliest first."""
        frames = atari.ale.getEpisodeFrameNumber() - ALEState(last.snapshot).getEpisodeFrameNumber()
        actions = sorted(self._all_actions, key=lambda action: action != last.held)
        for timing, action in product(self._sticky, actions):
            fits = timing.frames == frames or (timing.frames > frames and atari.ale.game_over())
            if fits and (action != last.held or timing.delay == 0):
                yield self._step(last, action, timing)


@dataclass(frozen=True, slots=True)
class _Timing:
    """A step lasts `frames`, and the last action sticks for the first `delay` of them."""

    frames: int
    delay: int
    probability: float


def _timings(skips: range, stickiness: float) -> list[_Timing]:
    """In each frame the new action takes over, unless the old one sticks (Machado et al. 2018)."""
    timings = [
        _Timing(frames, delay, stickiness**delay * (1 - stickiness * (delay < frames)) / len(skips))
        for frames in skips
        for delay in range(frames + 1)
    ]
    return [timing for timing in timings if timing.probability > 0]
