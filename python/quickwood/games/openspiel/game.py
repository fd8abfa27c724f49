"""OpenSpiel's sequential games of perfect information, as quickwood games."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import Any

import pyspiel

from quickwood.arguments import switch
from quickwood.errors import GameError
from quickwood.game import terms_of
from quickwood.games.openspiel.chance import SampledChance
from quickwood.games.openspiel.memory import StateSizes
from quickwood.games.openspiel.names import load_by_name, names_in
from quickwood.games.openspiel.observations import Observer
from quickwood.games.openspiel.rollouts import Playouts

_Type = pyspiel.GameType
_PAYOFFS = {_Type.Utility.ZERO_SUM: "zero-sum", _Type.Utility.IDENTICAL: "shared"}
# Where a game's own declaration is untrue. Hangman's states hold the secret word, and the highest
# score that 2048 declares counts the merges of one tile only.
_HIDING = {"python_hangman"}
_UNBOUNDED = {"2048"}
# Their states point into the initial state that they descend from, which must never be freed.
_BORROWING = {"morpion_solitaire"}
_ancestors: dict[str, Any] = {}


def load(text: str) -> "OpenSpielGame":
    """The game that OpenSpiel knows by `text`, such as `"hex(board_size=5)"`."""
    return OpenSpielGame(load_by_name(text))


class OpenSpielGame:
    """A `pyspiel.Game` with quickwood's interface. Its states are `pyspiel.State` objects.

    Args:
        game: sequential, and of perfect information. Any other raises `GameError`.
        observations: False leaves out `observation`, which saves its cost at each leaf where the
            evaluator reads only states.
    """

    observation: Callable[[Any], Any]  # only where the game has a tensor

    def __init__(self, game: Any, *, observations: bool = True) -> None:
        if not isinstance(game, pyspiel.Game):
            raise TypeError(
                f"game must be a pyspiel.Game, got {game!r}; for a name, call "
                'load_game("openspiel:NAME")'
            )
        self.game = game
        self.name = f"openspiel:{str(game).removesuffix('()')}"
        if reason := _refusal(game):
            raise GameError(f"{self.name} cannot be searched: {reason}")
        kind = game.get_type()
        self.num_actions: int = game.num_distinct_actions()
        self.num_players: int = game.num_players()
        self.payoffs = _PAYOFFS.get(kind.utility, "general")
        self.returns_range = _returns_range(game)
        self.max_moves: int = max(1, game.max_game_length())

        # The state class's own functions, so that the search reaches them with no frame between.
        states = type(game.new_initial_state())
        self.initial_state: Callable[[], Any] = game.new_initial_state
        self.current_player: Callable[[Any], int] = states.current_player
        self.legal_actions: Callable[[Any], Sequence[int]] = states.legal_actions
        self.next_state: Callable[[Any, int], Any] = states.child
        self.is_terminal: Callable[[Any], bool] = states.is_terminal
        self.returns: Callable[[Any], Sequence[float]] = states.returns
        self.chance_outcomes: Callable[[Any], Any] = states.chance_outcomes
        self.copy_state: Callable[[Any], Any] = states.clone
        if names_in(game) & _BORROWING:
            self.initial_state = _ancestors.setdefault(self.name, game.new_initial_state()).clone
            self.copy_state = self._replayed

        self._record: Callable[[Any], Hashable] = states.history_str
        chance = None
        if kind.chance_mode == _Type.ChanceMode.SAMPLED_STOCHASTIC:
            chance = SampledChance(game)
            self.next_state, self.chance_outcomes = chance.next_state, chance.outcomes
            self._record = chance.record
        self.playouts = Playouts(terms_of(self), chance)
        self.playout_rewards = self.playouts.rewards
        self.state_bytes = StateSizes(self.next_state).measure
        has_tensor = kind.provides_observation_tensor or kind.provides_information_state_tensor
        if switch("observations", observations) and has_tensor:
            self.observation = Observer(game).observe

    def state_key(self, state: Any) -> Hashable:
        """The text may omit the mover or what went before, and the history omits a set-up start."""
        return state.current_player(), str(state), self._record(state)

    def render(self, state: Any) -> str:
        return str(state)

    def action_name(self, state: Any, action: int) -> str:
        name: str = state.action_to_string(state.current_player(), action)
        return name

    def _replayed(self, state: Any) -> Any:
        return reduce(self.next_state, state.history(), self.initial_state())

    def __repr__(self) -> str:
        return f"load_game({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        kind, parameters = self.game.get_type(), self.game.get_parameters()
        arguments = kind.short_name, parameters, hasattr(self, "observation")
        return _rebuild, arguments, {"name": self.name}


def _rebuild(name: str, parameters: dict[str, Any], observations: bool) -> OpenSpielGame:
    return OpenSpielGame(load_by_name(name, parameters), observations=observations)


def _refusal(game: Any) -> str | None:
    kind = game.get_type()
    if kind.dynamics == _Type.Dynamics.MEAN_FIELD:
        return "it is a mean-field game, whose rewards depend on a whole population's policy"
    if kind.dynamics != _Type.Dynamics.SEQUENTIAL:
        return "it has simultaneous moves, and the search would let one player see another's choice"
    if "cached_tree" in names_in(game):
        return "its cache keeps every state, past any cap on memory; load the game inside it"
    if kind.information != _Type.Information.PERFECT_INFORMATION or names_in(game) & _HIDING:
        return "it has hidden information, and the search would see what the player may not"
    if game.num_distinct_actions() < 1:
        return "its actions have no numbers"
    return None


def _returns_range(game: Any) -> tuple[float, float]:
    low, high = game.min_utility(), game.max_utility()
    return (low, high) if low < high and not names_in(game) & _UNBOUNDED else (-math.inf, math.inf)
