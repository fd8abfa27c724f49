"""What random play shows of a game, and whether a game is the one that a run was made with."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, islice
from random import Random
from statistics import fmean
from typing import Any

import numpy as np

from quickwood import _core
from quickwood.errors import GameError
from quickwood.game import Terms, fields_of, name_of, terms_of
from quickwood.playouts import is_live, random_game

_MOST_STATES = 20_000
_SECONDS = 0.5
_LONGEST_GAME = 1000
_SAMPLES = 24  # games that give observations


@dataclass(frozen=True)
class Survey:
    """A game as seen in a moment of random play.

    Attributes:
        record: the game's identity, as `run.json` holds it.
        samples: a few observations.
        game_length: the mean of a random game, in decisions.
        num_legal: the mean number of legal actions.
        reward_size: the largest reward still to come that was seen.
        step_rewards: whether any reward came before the end.
        state_seconds: the time of one call of each method.
    """

    terms: Terms
    record: dict[str, Any]
    samples: list[Any]
    game_length: float
    num_legal: float
    reward_size: float
    step_rewards: bool
    state_seconds: float

    @property
    def observation_bytes(self) -> int:
        return sum(array.nbytes for array in fields_of(self.samples[0]).values())


def shapes_of(forms: dict[str, Any]) -> dict[str, list[int]]:
    """From the description of an observation that `run.json` or a shard holds."""
    return {name: list(form["shape"]) for name, form in forms.items()}


def survey_game(game: Any) -> Survey:
    terms = terms_of(game)
    if not hasattr(game, "observation"):
        raise GameError(f"{name_of(game)} has no observation(state), which training needs")
    start = time.perf_counter()
    games: list[list[_Seen]] = []
    for number in count():
        games.append([])
        for seen in _play(game, number):
            games[-1].append(seen)
            if time.perf_counter() - start > 4 * _SECONDS and len(games[-1]) > 2:
                break
        if sum(map(len, games)) > _MOST_STATES or time.perf_counter() - start > _SECONDS:
            break
    seconds = time.perf_counter() - start
    decisions = [seen for each in games for seen in each if seen.legal]
    if not decisions:
        raise GameError(f"in {name_of(game)}, random play never reaches a player's move")
    observations = [seen.observation for seen in decisions if seen.observation is not None]
    record: dict[str, Any] = {
        "name": name_of(game),
        "built_in": isinstance(game, _core.NativeGame) and game.built_in,
        "terms": _terms_record(terms),
        "observation": {
            name: {"shape": list(array.shape), "dtype": array.dtype.name}
            for name, array in fields_of(observations[0]).items()
        },
        "play": _play_record(games),
    }
    if _differs_in_play(game, record["play"][:1]):
        raise GameError(
            f"{name_of(game)} gave different results for the same moves: let its randomness come "
            "through chance states, and never change a state in place"
        )
    return Survey(
        terms=terms,
        record=record,
        samples=observations,
        game_length=min(len(decisions) / len(games), terms.max_moves),
        num_legal=fmean(seen.legal for seen in decisions),
        reward_size=max(
            np.abs(each[-1].returns - seen.returns).max() for each in games for seen in each
        ),
        step_rewards=any(seen.returns.any() for seen in decisions),
        state_seconds=seconds / sum(map(len, games)),
    )


def difference(game: Any, record: dict[str, Any], *, thorough: bool) -> str | None:
    """How `game` differs from the one in `record`, if it does. Its name and its source may."""
    terms = terms_of(game)
    for name, value in _terms_record(terms).items():
        if value != record["terms"][name]:
            return f"its {name} is {value}, and was {record['terms'][name]}"
    if not hasattr(game, "observation"):
        return "it has no observation"
    if _differs_in_play(game, record["play"][: None if thorough else 4]):
        return "the same moves give other legal actions, returns or observations"
    if thorough:  # the digests hold the numbers of observations, and not their shapes
        played = (seen for number in range(_SAMPLES) for seen in _play(game, number))
        for seen in islice((seen for seen in played if seen.observation is not None), 1):
            shapes = {name: list(part.shape) for name, part in fields_of(seen.observation).items()}
            if shapes != (stored := shapes_of(record["observation"])):
                return f"its observations have the shapes {shapes}, and had {stored}"
    return None


@dataclass(frozen=True)
class _Seen:
    digest: bytes
    legal: int
    returns: Any
    observation: Any


def _play(game: Any, number: int) -> Iterable[_Seen]:
    """Random game `number`. Released run folders hold its digests, so it must never change."""
    for ply, state in enumerate(random_game(game, Random(number), _LONGEST_GAME)):
        returns = np.array(game.returns(state), float)
        parts: list[Any] = [returns]
        legal, observation = [], None
        if is_live(game, state):
            legal, observation = (
                sorted(game.legal_actions(state)),
                fields_of(game.observation(state)),
            )
            parts += [
                game.current_player(state),
                legal,
                *(observation[name] for name in sorted(observation)),
            ]
            observation = {name: array.copy() for name, array in observation.items()}
        # Twelve bits of precision leave room for other processors' rounding.
        numbers = [np.asarray(part, "<f4").ravel() + np.float32(0) for part in parts]
        rounded = (np.concatenate(numbers).view("<u4") + np.uint32(0x400)) >> np.uint32(11)
        sampled = number < _SAMPLES and ply in (0, 1 + number % 16, 4 + 3 * number)
        kept = observation.get("", observation) if observation and sampled else None
        yield _Seen(
            hashlib.blake2b(rounded.tobytes(), digest_size=8).digest(), len(legal), returns, kept
        )


def _digest(games: Iterable[Iterable[_Seen]]) -> str:
    joined = b"".join(seen.digest for each in games for seen in each)
    return hashlib.blake2b(joined, digest_size=8).hexdigest()


def _play_record(games: list[list[_Seen]]) -> list[dict[str, Any]]:
    """Runs of 1, 2, 4, ... games, so that a quick check can take the first few."""
    runs = (games[2**power - 1 : 2 ** (power + 1) - 1] for power in range(len(games).bit_length()))
    return [
        {"games": len(run), "last_states": len(run[-1]), "digest": _digest(run)} for run in runs
    ]


def _differs_in_play(game: Any, record: list[dict[str, Any]]) -> bool:
    first = 0
    for run in record:
        played = [_play(game, first + index) for index in range(run["games"])]
        played[-1] = islice(played[-1], run["last_states"])
        if _digest(played) != run["digest"]:
            return True
        first += run["games"]
    return False


def _terms_record(terms: Terms) -> dict[str, Any]:
    """What the stored targets depend on. `returns_range` and `max_moves` may be edited."""
    return {
        name: getattr(terms, name) for name in ("num_actions", "num_players", "payoffs", "discount")
    }
