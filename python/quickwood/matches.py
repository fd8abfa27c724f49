"""Plays matches, many games at once."""

import hashlib
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quickwood.arguments import integer, shown
from quickwood.errors import GameError
from quickwood.evaluator import for_search
from quickwood.game import Game, Terms, terms_of
from quickwood.match_result import MatchResult
from quickwood.options import Budget, make_engine, seed_from
from quickwood.player import Player
from quickwood.playouts import is_live, random_action, random_game, roll
from quickwood.running import Running

Contestant = Player | Callable[[Any], int]
_Chooser = Callable[[list[Any]], Sequence[int]]

_GAMES_AT_ONCE = 512
_MOST_GAMES = 10_000_000  # each holds a seed, its returns and a digest until the end
_OPENING_SHARE = 0.2  # of a random game; a longer opening would often decide the result
_LONGEST_OPENING = 16


class MatchStoppedError(Exception):
    """A match was told to stop before its end."""


@dataclass
class _Table:
    """A game in progress. Contestant i sits in seat `(i + shift) % num_players`."""

    state: Any
    shift: int
    chance: Random
    moves: list[int] = field(default_factory=list)

    def play(self, game: Game, action: int) -> None:
        self.moves.append(action)
        self.state = roll(game, game.next_state(self.state, action), self.chance)


def match(
    game: Game,
    players: Sequence[Contestant],
    *,
    games: int,
    seed: int | None = None,
    opening_moves: int | None = None,
    stop: threading.Event | None = None,
) -> MatchResult:
    """Plays `games` games. Each opening, with its run of luck, is played in every seating.

    A `Player` searches all its games in one batch, with a fresh tree for each move and with random
    numbers drawn from `seed`. Under a budget in seconds it searches them one at a time.

    Args:
        game: see `Game`.
        players: one for each seat: a `Player`, or any `state -> action` callable.
        games: best a multiple of the number of players.
        seed: fixes the openings, chance and the searches.
        opening_moves: random moves that start each game. By default the fewest that tell the
            openings apart, and at most a fifth of a random game. None in a game for one, and
            never more than `max_moves`.
        stop: setting it raises `MatchStoppedError`.
    """
    terms = terms_of(game)
    games = integer("games", games, 1, _MOST_GAMES)
    Running(stop)  # refuses anything but an event
    if not isinstance(players, Sequence) or len(players) != terms.num_players:
        raise ValueError(f"players must be a list of {terms.num_players}, one for each seat")
    random = Random(seed_from(seed))
    choosers = [_chooser(game, player, random.getrandbits(64), stop) for player in players]
    seeds = [random.getrandbits(64) for _ in range(math.ceil(games / terms.num_players))]
    if opening_moves is None:
        opening_moves = _opening_length(game, terms, len(seeds))
    opening_moves = min(integer("opening_moves", opening_moves, 0), terms.max_moves)
    seeds = _distinct_openings(game, seeds, opening_moves, random, stop)

    returns, records, truncated = np.empty((games, terms.num_players)), set(), 0
    for first in range(0, games, _GAMES_AT_ONCE):
        tables = [
            _open(game, seeds[index // terms.num_players], opening_moves, index % terms.num_players)
            for index in range(first, min(games, first + _GAMES_AT_ONCE))
        ]
        _play_out(game, terms, tables, choosers, stop)
        for index, table in enumerate(tables, first):
            totals = _returns_of(game, terms, table)
            returns[index] = np.roll(totals, -table.shift)
            record = np.concatenate([table.moves, totals + 0.0])  # adding 0 turns -0.0 into 0
            records.add(hashlib.blake2b(record.tobytes(), digest_size=8).digest())
            truncated += not game.is_terminal(table.state)
    return MatchResult(returns, len(records), truncated, terms.rivals)


def _returns_of(game: Game, terms: Terms, table: _Table) -> NDArray[np.float64]:
    given = game.returns(table.state)
    with suppress(TypeError, ValueError, OverflowError):
        totals = np.array(given if len(given) == terms.num_players else (), float)
        if totals.shape == (terms.num_players,) and np.isfinite(totals).all():
            return totals
    raise GameError(
        f"returns() gave {shown(given)}, not a finite number for each of {terms.num_players} seats"
    )


def _seat_of(game: Game, terms: Terms, table: _Table) -> int:
    seat = game.current_player(table.state)
    if seat not in range(terms.num_players):
        raise GameError(f"current_player() gave {shown(seat)}, not a seat's number")
    return int(seat)


def _heed(stop: threading.Event | None) -> None:
    if stop is not None and stop.is_set():
        raise MatchStoppedError


def _play_out(
    game: Game,
    terms: Terms,
    tables: list[_Table],
    choosers: list[_Chooser],
    stop: threading.Event | None,
) -> None:
    for _ in range(terms.max_moves):
        tables = [table for table in tables if is_live(game, table.state)]
        if not tables:
            return
        turns: list[list[_Table]] = [[] for _ in choosers]
        for table in tables:
            turns[(_seat_of(game, terms, table) - table.shift) % len(turns)].append(table)
        for index, waiting in enumerate(turns):
            actions = choosers[index]([table.state for table in waiting]) if waiting else []
            _heed(stop)
            for table, action in zip(waiting, actions, strict=True):
                legal = list(game.legal_actions(table.state))
                if math.prod(getattr(action, "shape", ())) != 1 or action not in legal:
                    raise ValueError(
                        f"player {index} chose {shown(action)} after the moves {table.moves}, "
                        f"where the legal actions are {legal}"
                    )
                table.play(game, int(action))


def _chooser(game: Game, player: Contestant, seed: int, stop: threading.Event | None) -> _Chooser:
    if not isinstance(player, Player):
        if not callable(player) or hasattr(player, "state_dict"):
            raise TypeError(
                f"a player must be a Player or a function of a state, got a {type(player).__name__}"
            )
        return lambda states: list(map(player, states))
    options = player.options
    budget = Budget.of(options.get("simulations"), options.get("seconds"))
    if type(player) is not Player or budget.seconds < math.inf:
        return lambda states: list(map(player.act, states))
    options["seed"] = seed
    engine = make_engine(player.game, options, player.evaluator)

    def choose(states: list[Any]) -> list[int]:
        with Running(stop) as poll:
            evaluator = for_search(player.evaluator)
            rows = engine.search(
                states, evaluator, budget.simulations, budget.seconds, poll, player.temperature
            )
        return [row[0] for row in rows]

    return choose


def _open(game: Game, seed: int, length: int, shift: int = 0) -> _Table:
    """An opening stops short of a move that would end the game."""
    chance, choices = Random(seed), Random(seed + 1)
    table = _Table(roll(game, game.initial_state(), chance), shift, chance)
    for _ in range(length if is_live(game, table.state) else 0):
        before = table.state
        table.play(game, random_action(game, before, choices))
        if not is_live(game, table.state):
            table.state = before
            table.moves.pop()
            break
    return table


def _opening_length(game: Game, terms: Terms, count: int) -> int:
    if terms.num_players == 1:
        return 0
    random, horizon = Random(0), int(_LONGEST_OPENING / _OPENING_SHARE)
    played = [list(random_game(game, random, min(terms.max_moves, horizon)))[:-1] for _ in range(4)]
    longest = int(_OPENING_SHARE * fmean(map(len, played)))
    variety = 1.0
    for length in range(longest):
        if variety >= 2 * count - 1:
            return length
        moves = [
            len(game.legal_actions(state))
            for each in played
            for state in islice(each, length, length + 1)
        ]
        variety *= fmean(moves)
    return longest


def _distinct_openings(
    game: Game, seeds: list[int], length: int, random: Random, stop: threading.Event | None
) -> list[int]:
    """Draws a seed again, a few times, where its opening is one that was drawn before."""
    seen: set[tuple[int, ...]] = set()
    for index in range(len(seeds) if length else 0):
        _heed(stop)
        for _ in range(16):
            if (opening := tuple(_open(game, seeds[index], length).moves)) not in seen:
                break
            seeds[index] = random.getrandbits(64)
        else:
            seen.clear()  # they have run out, so a new round of them begins
        seen.add(opening)
    return seeds
