"""Plays a game against itself, many games at once."""

from collections.abc import Iterator
from typing import Unpack

from quickwood import _core
from quickwood.algorithms import Gumbel
from quickwood.arguments import integer, real
from quickwood.episodes import Episode, Episodes
from quickwood.evaluator import Evaluator, as_evaluator, for_search
from quickwood.game import Game, terms_of
from quickwood.options import Budget, Options, make_engine
from quickwood.running import Running


class SelfPlay:
    """Games in progress, which move on only in `advance`. The arguments are `self_play`'s."""

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator | None,
        options: Options,
        *,
        games: int | None,
        temperature: float | None,
        temperature_moves: int | None,
        opening_moves: int,
        search_value_weight: float,
    ) -> None:
        if temperature is None:
            temperature = 0 if isinstance(options.get("algorithm"), Gumbel) else 1
        self._budget = Budget.of(options.get("simulations"), options.get("seconds"))
        self._evaluator = as_evaluator(evaluator)
        self._play = _core.SelfPlay(
            make_engine(game, options, self._evaluator, explores=True),
            None if games is None else integer("games", games, 0, 2**62),
            self._budget.simulations,
            real("temperature", temperature),
            None
            if temperature_moves is None
            else integer("temperature_moves", temperature_moves, 0),
            integer("opening_moves", opening_moves, 0, 2**31),
            real("search_value_weight", search_value_weight, most=1),
        )

    @property
    def done(self) -> bool:
        return self._play.done

    @property
    def game_seconds(self) -> float:
        """An estimate of the time that the searches have spent in the game's own methods."""
        return self._play.game_seconds

    def advance(self) -> Episodes:
        """Plays for a moment, and returns the games that ended in it."""
        with Running() as poll:
            evaluator = for_search(self._evaluator)
            return Episodes(**self._play.advance(evaluator, self._budget.seconds, poll))


def self_play(
    game: Game,
    evaluator: Evaluator | None = None,
    *,
    games: int | None,
    temperature: float | None = None,
    temperature_moves: int | None = None,
    opening_moves: int = 0,
    search_value_weight: float = 0.0,
    **options: Unpack[Options],
) -> Iterator[Episode]:
    """Yields episodes as they end. Weights that change between two of them take effect at once.

    Args:
        game: see `Game`.
        evaluator: a `torch.nn.Module`, a function of a `Batch`, or None for random rollouts.
        games: how many to play, or None for no end.
        temperature: see `Player`. By default 1, or 0 with `Gumbel`, whose noise explores enough.
        temperature_moves: the decisions of a game that use it. By default, all.
        opening_moves: a game starts with up to this many random moves, which get no rows.
        search_value_weight: 0 makes the value targets the bare outcome. Above that, each row mixes
            this share of the search's value into the target of the next, and takes the search's
            value whole where it is proven or the move played was not the policy's likeliest.
        options: see `quickwood.options.Options`. The budget is for each move, and `batch_size`
            is also the number of games in each batch.
    """
    play = SelfPlay(
        game,
        evaluator,
        options,
        games=games,
        temperature=temperature,
        temperature_moves=temperature_moves,
        opening_moves=opening_moves,
        search_value_weight=search_value_weight,
    )
    terms = terms_of(game)

    def episodes() -> Iterator[Episode]:
        while not play.done:
            yield from play.advance().split(terms.num_actions, terms.num_values)

    return episodes()
