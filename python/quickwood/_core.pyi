from collections.abc import Callable
from typing import Any, Final, final

import numpy as np
from numpy.typing import NDArray

CHANCE: Final[int]
DEFAULT_MAX_MOVES: Final[int]
MAX_CHANCE_RUN: Final[int]
MAX_SIMULATIONS: Final[int]

def built_in_games() -> list[str]: ...
def games_in(library: str) -> list[str]: ...
def is_loaded(library: str) -> bool: ...

class BoundGame: ...

@final
class NativeState:
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class NativeGame(BoundGame):
    def __init__(self, name: str, keywords: dict[str, str] = ..., library: str = "") -> None: ...
    @property
    def built_in(self) -> bool: ...
    @property
    def name(self) -> str: ...
    @property
    def num_actions(self) -> int: ...
    @property
    def num_players(self) -> int: ...
    @property
    def discount(self) -> float: ...
    @property
    def discount_after_chance(self) -> bool: ...
    @property
    def max_moves(self) -> int: ...
    @property
    def payoffs(self) -> str: ...
    @property
    def returns_range(self) -> tuple[float, float]: ...
    def initial_state(self) -> NativeState: ...
    def current_player(self, state: NativeState) -> int: ...
    def legal_actions(self, state: NativeState) -> list[int]: ...
    def next_state(self, state: NativeState, action: int) -> NativeState: ...
    def is_terminal(self, state: NativeState) -> bool: ...
    def returns(self, state: NativeState) -> tuple[float, ...]: ...
    def observation(self, state: NativeState) -> Any: ...
    def chance_outcomes(self, state: NativeState) -> list[tuple[int, float]] | None: ...
    def state_key(self, state: NativeState) -> NativeState: ...
    def symmetries(
        self, observation: NDArray[Any]
    ) -> list[tuple[NDArray[Any], NDArray[np.int64]]]: ...
    def render(self, state: NativeState) -> str: ...
    def action_name(self, state: NativeState, action: int) -> str: ...

@final
class PythonGame(BoundGame):
    def __init__(self, game: object, terms: object, states: object, observes: bool) -> None: ...

@final
class CompiledForm(BoundGame):
    def __init__(self, bridge: object, entries: dict[str, int]) -> None: ...
    def call(self, method: str, state: bytes, action: int) -> bytes: ...
    @staticmethod
    def runtime() -> dict[str, int]: ...

@final
class Batch:
    @property
    def num_actions(self) -> int: ...
    def __len__(self) -> int: ...
    @property
    def observations(self) -> Any:
        """An array `[n, ...]` in the game's dtype, or a dict of them."""
    @property
    def actions(self) -> NDArray[np.int64]:
        """The legal actions of all positions, end to end."""
    @property
    def offsets(self) -> NDArray[np.int64]:
        """Position i has `actions[offsets[i]:offsets[i + 1]]`."""
    @property
    def players(self) -> NDArray[np.int64]: ...
    @property
    def states(self) -> list[Any]: ...

@final
class Rule:
    @staticmethod
    def uct(c: float, normalise: bool, shuffle: bool) -> Rule: ...
    @staticmethod
    def puct(
        pb_c_init: float,
        pb_c_base: float,
        fpu_reduction: float,
        prior_temperature: float,
        dirichlet_fraction: float,
        dirichlet_alpha: float | None,
        fpu_value: float | None,
        normalise: bool,
        qtransform: str,
        min_value: float | None,
        max_value: float | None,
    ) -> Rule: ...
    @staticmethod
    def gumbel(
        max_num_considered_actions: int,
        gumbel_scale: float,
        value_scale: float,
        maxvisit_init: float,
        rescale_values: bool,
        use_mixed_value: bool,
    ) -> Rule: ...

@final
class ModelSearch:
    def __init__(
        self,
        rule: Rule,
        legal: NDArray[np.bool_],
        outputs: NDArray[np.float32],
        requests: NDArray[np.int64],
        simulations: int,
        max_depth: int,
        threads: int,
        seed: int,
    ) -> None: ...
    def advance(self) -> None: ...
    def results(self, temperature: float) -> tuple[NDArray[Any], ...]: ...

@final
class Engine:
    def __init__(
        self,
        game: BoundGame,
        rule: Rule,
        rollouts: int,
        solve: bool,
        batch_size: int,
        width: int,
        threads: int,
        memory: int,
        cache: int,
        seed: int,
        timed: bool,
        batches_in_flight: int = 1,
    ) -> None: ...
    def search(
        self,
        states: list[Any],
        evaluator: Callable[[Batch], Any] | None,
        simulations: int | None,
        seconds: float,
        poll: Callable[[], bool],
        temperature: float = 0.0,
    ) -> list[tuple[Any, ...]]: ...
    def think(
        self,
        state: Any,
        evaluator: Callable[[Batch], Any] | None,
        simulations: int | None,
        seconds: float,
        poll: Callable[[], bool],
        temperature: float,
    ) -> tuple[Any, ...]: ...
    def family(self, path: tuple[int, ...]) -> tuple[Any, Any, int]: ...
    def reset(self) -> None: ...

@final
class SelfPlay:
    def __init__(
        self,
        engine: Engine,
        games: int | None,
        simulations: int | None,
        temperature: float,
        temperature_moves: int | None,
        opening_moves: int,
        search_value_weight: float,
    ) -> None: ...
    @property
    def done(self) -> bool: ...
    @property
    def game_seconds(self) -> float: ...
    def advance(
        self, evaluator: Callable[[Batch], Any] | None, seconds: float, poll: Callable[[], bool]
    ) -> dict[str, Any]: ...
