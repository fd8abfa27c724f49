"""Plays matches, many games at once."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any

import numpy as np

from quickwood.arguments import integer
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
            openings apart, and at most a fifth of a random game. None in a game for one.
        stop: setting it raises `MatchStoppedError`.
    """
    terms = terms_of(game)
    games = integer("games", games, 1)
    if not isinstance(players, Sequence) or len(players) != terms.num_players:
        raise ValueError(f"players must be a list of {terms.num_players}, one for each seat")
    random = Random(seed_from(seed))
    choosers = [_chooser(game, player, random.getrandbits(64), stop) for player in players]
    seeds = [random.getrandbits(64) for _ in range(math.ceil(games / terms.num_players))]
    if opening_moves is None:
        opening_moves = _opening_length(game, terms, len(seeds))
    seeds = _distinct_openings(game, seeds, integer("opening_moves", opening_moves, 0), random)

    returns, records, truncated = [], set(), 0
    for first in range(0, games, _GAMES_AT_ONCE):
        tables = [
            _open(game, seeds[index // terms.num_players], opening_moves, index % terms.num_players)
            for index in range(first, min(games, first + _GAMES_AT_ONCE))
        ]
        _play_out(game, terms, tables, choosers, stop)
        for table in tables:
            totals = np.array(game.returns(table.state), float)
            returns.append(np.roll(totals, -table.shift))
            records.add((*table.moves, None, *totals))
            truncated += not game.is_terminal(table.state)
    return MatchResult(np.array(returns), len(records), truncated, terms.rivals)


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
            turns[(game.current_player(table.state) - table.shift) % len(turns)].append(table)
        for index, waiting in enumerate(turns):
            actions = choosers[index]([table.state for table in waiting]) if waiting else []
            if stop is not None and stop.is_set():
                raise MatchStoppedError
            for table, action in zip(waiting, actions, strict=True):
                if action not in (legal := list(game.legal_actions(table.state))):
                    raise ValueError(
                        f"player {index} chose {action!r} after the moves {table.moves}, "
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


def _distinct_openings(game: Game, seeds: list[int], length: int, random: Random) -> list[int]:
    """Draws a seed again, a few times, where its opening is one that was drawn before."""
    seen: set[tuple[int, ...]] = set()
    for index in range(len(seeds) if length else 0):
        for _ in range(16):
            if (opening := tuple(_open(game, seeds[index], length).moves)) not in seen:
                break
            seeds[index] = random.getrandbits(64)
        else:
            seen.clear()  # they have run out, so a new round of them begins
        seen.add(opening)
    return seeds
