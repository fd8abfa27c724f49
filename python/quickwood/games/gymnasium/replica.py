"""A private copy of an environment, which can be put in any saved state."""

import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from typing import Any, NoReturn

from gymnasium import wrappers

from quickwood.errors import GameError
from quickwood.games.gymnasium.adapter import layers_of
from quickwood.games.gymnasium.adopting import Adopter, Table
from quickwood.games.gymnasium.copying import (
    ATOMS,
    SHARED,
    Copier,
    TableWritten,
    UncopyableError,
    content,
)
from quickwood.games.gymnasium.luck import Intervals, Luck, Undecided

# They check, record or show an episode, and have no part in how it goes.
ONLOOKERS = (
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
)
_DESCRIPTIONS = {"_ezpickle_args", "_ezpickle_kwargs", "_saved_kwargs", "_metadata", "metadata"}
_ABSENT = Ellipsis  # stands for an attribute that a step has deleted

Attributes = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Origin:
    """For each layer, the attributes that states may share. The rest differ from them, always."""

    layers: list[Attributes]
    tables: list[Table]
    owner: object  # the replica, whose layers those attributes refer to


@dataclass(slots=True, eq=False)
class Snapshot:
    """For each layer, how it differs from the origin. Nothing changes these values."""

    # A function, since the measuring of states does not look into those, and all share the origin.
    origin: Callable[[], _Origin]
    changes: list[Attributes]

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "cannot pickle a state of a Gymnasium game: send the moves that lead to it instead"
        )


def playing_layers(env: Any) -> list[Any]:
    return [layer for layer in layers_of(env) if type(layer) not in ONLOOKERS]


class Replica:
    """`env` is the outermost of its layers. Hold `lock` while it is in use."""

    def __init__(self, original: Any) -> None:
        self.lock = threading.RLock()
        self.luck = Luck()
        self._layers = [_blank(type(layer)) for layer in playing_layers(original)]
        self._themselves = {id(layer): layer for layer in self._layers}
        self._console: Any = None
        if type(getattr(original.unwrapped, "ale", None)).__name__ == "ALEInterface":
            from quickwood.games.gymnasium.console import Console

            self._console = Console.like(original.unwrapped, self.luck)
        self.env = self._layers[0]

    @property
    def is_atari(self) -> bool:
        return self._console is not None

    def adopt(self, env: Any, earlier: Snapshot | None = None) -> Snapshot:
        """The state of `env`, which is only read. It may have the tables of `earlier`."""
        sources = playing_layers(env)
        if list(map(type, sources)) != list(map(type, self._layers)):
            theirs, ours = (
                " in ".join(type(layer).__name__ for layer in reversed(layers))
                for layers in (sources, self._layers)
            )
            raise ValueError(f"env is {theirs}, but this game was made for {ours}")
        adopter = Adopter(self._counterparts(env), self.luck)
        ale = vars(sources[-1]).get("ale")
        if self._console is not None and type(ale) is not type(self._console):
            adopter.copies[id(ale)] = self._console.showing(ale)
        known = earlier.origin().tables if earlier else []
        owned = [
            (layer, name, value)
            for layer in sources
            for name, value in vars(layer).items()
            if name not in _DESCRIPTIONS and type(value) not in ATOMS
        ]
        tables = [table for *_, value in owned if (table := adopter.table(value, known))]
        for layer, name, value in owned:
            try:
                adopter.copy(value)
            except UncopyableError as error:
                raise UncopyableError(f"{type(layer).__name__}.{name} {error}") from None
        layers = [
            {
                name: value if name in _DESCRIPTIONS else adopter.copy(value)
                for name, value in vars(layer).items()
            }
            for layer in sources
        ]
        layers[-1] |= {"_np_random": self.luck.stand_in, "_np_random_seed": -1}
        if layers[-1].get("render_mode") == "human":
            layers[-1]["render_mode"] = None
        return self._split(layers, tables)

    def _counterparts(self, env: Any) -> dict[int, Any]:
        """An onlooker has the counterpart of what it wraps."""
        counterparts, index = dict(self._themselves), 0
        for layer in layers_of(env):
            counterparts[id(layer)] = self._layers[index]
            index += type(layer) not in ONLOOKERS
        return counterparts

    def _split(self, layers: list[Attributes], tables: list[Table]) -> Snapshot:
        copier = Copier(self._themselves | {id(table.value): table.value for table in tables})

        shared = [
            {
                name: value
                for name, value in layer.items()
                if name in _DESCRIPTIONS or copier.copy(value) is value
            }
            for layer in layers
        ]
        origin = _Origin(shared, tables, self)
        return Snapshot(lambda: origin, list(map(_difference, layers, shared)))

    def restore(self, snapshot: Snapshot, thawed: Collection[int] = ()) -> None:
        """`thawed` are the ids of the tables' containers that may then be written to."""
        copier, origin = None, snapshot.origin()
        if origin.owner is not self:
            raise GameError(
                "this state belongs to another game object: use the game that made it, or state_of"
            )
        for layer, shared, changes in zip(
            self._layers, origin.layers, snapshot.changes, strict=False
        ):
            layer.__dict__ = attributes = shared | changes
            for name, value in (attributes.copy() if thawed else changes).items():
                if value is _ABSENT:
                    del attributes[name]
                elif name not in _DESCRIPTIONS if thawed else type(value) not in SHARED:
                    copier = copier or Copier(self._themselves.copy(), thawed)
                    attributes[name] = copier.copy(value)

    def run(
        self,
        snapshot: Snapshot,
        act: Callable[[], Any],
        intervals: Intervals = (),
        seed: int | None = None,
    ) -> tuple[Any, Snapshot]:
        """Calls `act` with `env` as in `snapshot`. Raises Undecided if that needs more luck.

        A write to a table cannot be told from other errors, so a failure is tried again with each
        table writable in turn. From then on, the states of that line have their own copies.
        """
        origin = snapshot.origin()
        thawed: Collection[int] = ()
        untried: list[Collection[int]] | None = None
        while True:
            self.restore(snapshot, thawed)
            self.luck.begin(intervals, seed)
            try:
                result = act()
                break
            except (Exception, TableWritten):
                if untried is None:
                    untried = [table.parts for table in origin.tables]
                    untried += [all_table_ids(snapshot)] if len(untried) > 1 else []
                if untried:
                    thawed = untried.pop(0)
                elif self.luck.unknowns:  # it may have put one to a use that needs a number
                    raise Undecided from None
                else:
                    raise
        self.luck.end()
        changes = list(map(_difference, (layer.__dict__ for layer in self._layers), origin.layers))
        return result, Snapshot(snapshot.origin, changes)

    def key(self, snapshot: Snapshot) -> Hashable:
        origin = snapshot.origin()
        known: dict[int, Hashable] = {key: index for index, key in enumerate(self._themselves)}
        known |= {id(table.value): table.digest for table in origin.tables}
        return tuple(
            frozenset(
                (name, content(value, known))
                for name, value in (shared | changes).items()
                if name not in _DESCRIPTIONS and name != "_cached_spec" and value is not _ABSENT
            )
            for shared, changes in zip(origin.layers, snapshot.changes, strict=True)
        )


def all_table_ids(snapshot: Snapshot) -> frozenset[int]:
    return frozenset().union(*(table.parts for table in snapshot.origin().tables))


def _difference(attributes: Attributes, shared: Attributes) -> Attributes:
    get = shared.get
    changes = {name: value for name, value in attributes.items() if get(name, _ABSENT) is not value}
    if not attributes.keys() >= shared.keys():
        changes |= dict.fromkeys(shared.keys() - attributes.keys(), _ABSENT)
    return changes


def _blank(kind: type) -> Any:
    if any(vars(base).get("__slots__") for base in kind.__mro__):
        raise UncopyableError(f"{kind.__name__} keeps attributes in __slots__: remove that line")
    try:
        return object.__new__(kind)
    except TypeError:
        raise UncopyableError(f"{kind.__name__} keeps its state in native code") from None
