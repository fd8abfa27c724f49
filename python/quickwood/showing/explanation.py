"""Why a search chooses as it does: each move with its statistics, its proof and its line."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any, Literal, Unpack

from quickwood.analysis import Analysis
from quickwood.evaluator import Evaluator
from quickwood.game import CHANCE, Game, name_of, native_form, terms_of
from quickwood.options import Budget, Options
from quickwood.player import Player
from quickwood.playouts import is_live
from quickwood.showing import tables
from quickwood.showing.notation import label, names_in, outcomes_of
from quickwood.states import States
from quickwood.tree import Node

Proof = Literal["win", "draw", "loss", "exact"]

_LINES = 50  # the moves that get a line: reading one costs as much as all the moves along it
_LONGEST_LINE = 100
_FIRST_SLICE = 32  # simulations
_TICK = 0.2  # seconds
_WATCH_SHARE = 0.1  # of the time


@dataclass(frozen=True, slots=True)
class Candidate:
    """A legal move. `action`, `prior`, `visits` and `policy` are as in an `Analysis`.

    Attributes:
        name: as the game names it.
        value: its `q`, or None if it is unvisited.
        proof: None unless the value is exact. `"win"`, `"draw"` and `"loss"` are for two rivals,
            where no luck is left to change the result.
        line: the main line from this move on, by name, with chance outcomes in brackets.
    """

    action: int
    name: str
    prior: float
    visits: int
    policy: float
    value: float | None
    proof: Proof | None
    line: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """An analysis in the game's own words. It prints as a table, in a notebook too.

    Attributes:
        analysis: of the whole search.
        moves: the move to play, and then the others by their visits, or by their values if the
            position is proven. Proven losses come last.
        network_value: the evaluator's own value of the position; None with rollouts.
        seconds: the time taken, if it is known.
        tree: the search's tree, if it is known.
    """

    analysis: Analysis
    moves: list[Candidate]
    network_value: float | None = None
    seconds: float | None = None
    tree: Node | None = None

    @property
    def network_move(self) -> Candidate | None:
        """What the evaluator would play with no search; None with rollouts."""
        favourite = max(self.moves, key=lambda move: move.prior)
        return None if self.network_value is None else favourite

    def as_dict(self) -> dict[str, Any]:
        """Plain values, for `json.dumps`."""
        analysis, network = self.analysis, None
        if own := self.network_move:
            network = {"action": own.action, "name": own.name, "value": self.network_value}
        return {
            "action": analysis.action,
            "name": self.moves[0].name,
            "value": analysis.value,
            "proven": analysis.proven,
            "network": network,
            "simulations": analysis.simulations,
            "nodes": analysis.nodes,
            "seconds": self.seconds,
            "stopped_by": analysis.stopped_by,
            "moves": [asdict(move) for move in self.moves],
        }

    def __repr__(self) -> str:
        return tables.as_text(self).plain

    def _repr_html_(self) -> str:
        return tables.as_html(self)


def explain(
    game: Game,
    state: Any,
    evaluator: Evaluator | None = None,
    *,
    watch: Callable[[Explanation], object] | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[Options],
) -> Explanation:
    """Searches `state` in a fresh tree, and explains the result.

    Args:
        game: see `Game`.
        state: one in which a player is to move.
        evaluator: see `Player`.
        watch: gets the explanation so far, a few times a second. The search then goes in slices,
            each of which starts Gumbel's halving afresh.
        stop: setting it ends the search early.
        options: see `quickwood.options.Options`.
    """
    terms_of(game)
    keyed = native_form(game) or States(game).key(state) is not None
    player = Player(game if keyed else _OneRoot(game), evaluator, **options)
    network_value = None if evaluator is None else player.think(state, simulations=0).value
    started, next_look = time.monotonic(), 0.0

    def so_far(analysis: Analysis) -> Explanation:
        seconds, tree = time.monotonic() - started, player.tree()
        moves = candidates(analysis, game, state, tree)
        return Explanation(analysis, moves, network_value, seconds, tree)

    if watch is None:
        return so_far(player.think(state, stop=stop))
    for analysis in _slices(player, state, stop):
        if (now := time.monotonic()) >= max(next_look, started + _TICK / 2):
            watch(so_far(analysis))
            next_look = now + max(_TICK / 2, (time.monotonic() - now) / _WATCH_SHARE)
    return so_far(analysis)


class _OneRoot:
    """A game whose states cannot be told apart, for a player that only ever sees one of them."""

    def __init__(self, game: Game) -> None:
        self._game, self.name = game, name_of(game)

    def __getattr__(self, member: str) -> Any:
        return getattr(self._game, member)

    def state_key(self, state: object) -> int:
        return 0


def _slices(player: Player, state: Any, stop: threading.Event | None) -> Iterator[Analysis]:
    """Spends the player's budget bit by bit. The clock has no say in a search that must repeat."""
    options = player.options
    budget = Budget.of(options.get("simulations"), options.get("seconds"))
    repeats = options.get("seed") is not None and budget.seconds == math.inf
    deadline, done = time.monotonic() + budget.seconds, 0
    while True:
        count = max(_FIRST_SLICE, done // 8)
        if budget.simulations is not None:
            count = min(count, budget.simulations - done)
        seconds = None if repeats else max(0.0, min(_TICK, deadline - time.monotonic()))
        analysis = player.think(state, simulations=count, seconds=seconds, stop=stop)
        analysis.simulations = done = done + analysis.simulations
        if analysis.stopped_by not in ("simulations", "seconds") or done == budget.simulations:
            break
        if stop is not None and stop.is_set():
            analysis.stopped_by = "stop"
            break
        if time.monotonic() >= deadline:
            analysis.stopped_by = "seconds"
            break
        yield analysis
    yield analysis


def candidates(
    analysis: Analysis, game: Any = None, state: Any = None, tree: Node | None = None
) -> list[Candidate]:
    """Without the tree only the chosen move has a line, and without the game moves are numbers."""
    actions = analysis.actions.tolist()
    names = names_in(game, state) if game is not None and is_live(game, state) else {}
    if list(names) != actions:  # the caller has played on in the state that was searched
        game, names = None, {action: str(action) for action in actions}
    nodes = {child.action: child for child in tree.children} if tree else {}
    columns = (analysis.prior, analysis.visits, analysis.policy, analysis.q)
    moves = [
        Candidate(action, name, prior, visits, policy, q if visits else None, None, [name])
        for (action, name), prior, visits, policy, q in zip(
            names.items(), *(column.tolist() for column in columns), strict=True
        )
    ]

    def standing(move: Candidate) -> tuple[float, ...]:
        value = -math.inf if move.value is None else move.value
        merits = (move.visits, value) if analysis.proven is None else (value, move.visits)
        return move.action == analysis.action, *merits, move.prior

    moves.sort(key=standing, reverse=True)
    if tree is None:
        line = moves[0].line + _labels(game, state, analysis.line[:_LONGEST_LINE])[1:]
        return [replace(moves[0], line=line), *moves[1:]]
    seat = game.current_player(state)
    for rank, move in enumerate(moves):
        path = list(islice(main_line(nodes[move.action]), _LONGEST_LINE if rank < _LINES else 1))
        line = move.line + [label_of(game, node) for node in path[1:]]
        moves[rank] = replace(move, line=line, proof=proof_of(game, path, seat))
    return [moves[0], *sorted(moves[1:], key=lambda move: move.proof == "loss")]


def _labels(game: Any, state: Any, line: list[int]) -> list[str]:
    """Numbers stand in from the first step that cannot be taken."""
    labels: list[str] = []
    for action in line:
        if game is None or game.is_terminal(state):
            break
        by_chance = game.current_player(state) == CHANCE
        possible = outcomes_of(game, state) if by_chance else game.legal_actions(state)
        if possible is not None and action not in possible:
            break
        labels.append(label(game, state, action))
        state = game.next_state(state, action)
    return labels + [str(action) for action in line[len(labels) :]]


def label_of(game: Any, node: Node) -> str:
    assert node.parent is not None
    assert node.action is not None
    return label(game, node.parent.state, node.action)


def main_line(node: Node | None) -> Iterator[Node]:
    while node is not None:
        yield node
        node = node.best if node.visits > 1 else None


def proof_of(game: Any, line: list[Node], seat: int) -> Proof | None:
    """What is proven about the first node of `line`, its main line, for `seat`."""
    if not line[0].proven:
        return None
    terms = terms_of(game)
    if not terms.rivals:
        return "exact"
    total, (lowest, highest) = line[0].returns[seat], terms.returns_range
    if lowest < total < highest:
        end = line[-1].state
        if not game.is_terminal(end) or not all(is_live(game, node.state) for node in line[:-1]):
            return "exact"
        total = game.returns(end)[seat]
    return "win" if total > 0 else "loss" if total < 0 else "draw"
