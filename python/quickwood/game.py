"""What a game must offer, and the terms that it declares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, Protocol, runtime_checkable

import numpy as np

from quickwood import _core
from quickwood.arguments import integer, real, shown, switch
from quickwood.errors import GameError

CHANCE: Final[int] = _core.CHANCE

_METHODS = (
    "initial_state",
    "current_player",
    "legal_actions",
    "next_state",
    "is_terminal",
    "returns",
)
_PAYOFFS = ("zero-sum", "shared", "general")
MAX_PLAYERS = 10_000


@runtime_checkable
class Game(Protocol):
    """Any object with these members is a game. No method may change a state that it is given.

    A network also needs `observation(state)`, and chance states need `chance_outcomes(state)`.
    The optional members are in docs/games.md.
    """

    @property
    def num_actions(self) -> int: ...

    @property
    def num_players(self) -> int: ...

    def initial_state(self) -> Any: ...

    def current_player(self, state: Any, /) -> int:
        """A seat from 0 to `num_players - 1`, or `CHANCE`."""

    def legal_actions(self, state: Any, /) -> Sequence[int]: ...

    def next_state(self, state: Any, action: int, /) -> Any:
        """The state after a player's action or a chance outcome."""

    def is_terminal(self, state: Any, /) -> bool: ...

    def returns(self, state: Any, /) -> Sequence[float]:
        """Each player's total reward so far."""


@dataclass(frozen=True)
class Terms:
    """A game's constants, checked, with the defaults filled in."""

    num_actions: int
    num_players: int
    payoffs: str
    returns_range: tuple[float, float]
    discount: float
    discount_after_chance: bool
    max_moves: int

    @property
    def rivals(self) -> bool:
        return self.num_players == 2 and self.payoffs == "zero-sum"

    @property
    def num_values(self) -> int:
        """The numbers in a value: one where the mover's reward tells everyone's."""
        return 1 if self.rivals or self.payoffs == "shared" else self.num_players


def name_of(game: object) -> str:
    name = getattr(game, "name", None)
    return name if isinstance(name, str) else type(game).__qualname__


def native_form(game: object) -> _core.BoundGame | None:
    """The form of `game` that the search runs without Python, if it has one."""
    form = game if isinstance(game, _core.BoundGame) else getattr(game, "_native_form", None)
    return form if isinstance(form, _core.BoundGame) else None


def terms_of(game: Game) -> Terms:
    """Raises GameError if `game` is not a game."""
    if isinstance(game, str):
        raise GameError(f"{game!r} is a name, not a game: pass load_game({game!r})")
    if isinstance(game, type):
        raise GameError(f"{game.__name__} is a class, not a game: pass {game.__name__}()")
    name = type(game).__name__
    missing = [member for member in ("num_actions", "num_players") if not hasattr(game, member)]
    missing += [f"{method}()" for method in _METHODS if not callable(getattr(game, method, None))]
    if missing:
        raise GameError(f"{name} is not a game: it has no {', '.join(missing)}")
    try:
        return _read_terms(game)
    except (TypeError, ValueError) as error:
        raise GameError(f"{name}.{error}") from None


def _read_terms(game: Game) -> Terms:
    def optional(member: str, default: object) -> Any:
        value = getattr(game, member, None)
        return default if value is None else value

    num_players = integer("num_players", game.num_players, 1, MAX_PLAYERS)
    payoffs = optional("payoffs", "zero-sum" if num_players == 2 else "general")
    if not isinstance(payoffs, str) or payoffs not in _PAYOFFS:
        raise ValueError(f"payoffs must be one of {_PAYOFFS}, got {shown(payoffs)}")
    return Terms(
        num_actions=integer("num_actions", game.num_actions, 1),
        num_players=num_players,
        payoffs=payoffs,
        returns_range=_read_range(optional("returns_range", (-math.inf, math.inf))),
        discount=real("discount", optional("discount", 1.0), most=1),
        discount_after_chance=switch(
            "discount_after_chance", optional("discount_after_chance", False)
        ),
        max_moves=integer("max_moves", optional("max_moves", _core.DEFAULT_MAX_MOVES), 1),
    )


def _read_range(bounds: Any) -> tuple[float, float]:
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError, OverflowError):
        low = high = math.nan
    if not low < high:
        raise ValueError(f"returns_range must be a pair (lowest, highest), got {shown(bounds)}")
    return low, high


def fields_of(observation: Any) -> dict[str, Any]:
    """The arrays of an observation or of a batch of them. A lone array has the empty name."""
    parts = observation if isinstance(observation, Mapping) else {"": observation}
    return {name: np.asarray(part) for name, part in parts.items()}
