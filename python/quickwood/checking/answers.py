"""What each method of a game may answer. The limits and tolerances are those of the search.

Each reader takes a method's result, and gives a copy that can be compared with `==`.
"""

import math
import operator
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quickwood.checking.watch import WrongAnswer
from quickwood.game import CHANCE, Terms
from quickwood.states import unfit_key

_TOLERANCE = 1e-5
_RESIDUE = 1e-9
_ODDS_TOLERANCE = 1e-3
_MOST_ITEMS = 1 << 24  # an iterator that gives more is taken for an endless one


@dataclass(frozen=True)
class Observation:
    """A name, a dtype, a shape and the bytes of each array. A lone array has the empty name."""

    parts: tuple[tuple[str, np.dtype[Any], tuple[int, ...], bytes], ...]

    @property
    def form(self) -> list[tuple[Any, ...]]:
        return [part[:3] for part in self.parts]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            name: np.frombuffer(data, dtype).reshape(shape).copy()
            for name, dtype, shape, data in self.parts
        }

    def describe_form(self) -> str:
        return ", ".join(
            f"{name}{': ' if name else ''}{dtype} of shape {shape}"
            for name, dtype, shape in self.form
        )

    def is_close(self, other: "Observation") -> bool:
        return self == other or all(
            np.allclose(mine, theirs, _TOLERANCE, _TOLERANCE / 10)
            for mine, theirs in zip(self.arrays().values(), other.arrays().values(), strict=True)
        )


Image = tuple[Observation, NDArray[np.int64]]


def shown(value: object) -> str:
    return " ".join(reprlib.repr(list(value) if type(value) is tuple else value).split())


def read_player(given: Any, terms: Terms, has_chance: bool) -> int:
    seat = _integer(given)
    if seat == CHANCE and not has_chance:
        raise WrongAnswer("gave CHANCE (-1), but the game has no chance_outcomes()")
    if seat is None or not CHANCE <= seat < terms.num_players:
        raise WrongAnswer(
            f"gave {shown(given)}, neither a seat from 0 to {terms.num_players - 1} nor CHANCE"
        )
    return seat


def read_actions(given: Any, terms: Terms) -> tuple[int, ...]:
    """In ascending order."""
    actions = _items(given)
    if not actions:
        raise WrongAnswer(
            "is empty in a state that is not terminal: end the game there, or add a pass"
        )
    if set(map(type, actions)) != {int}:
        for item in actions:
            if isinstance(item, bool | np.bool_) or _integer(item) is None:
                raise WrongAnswer(f"gave {shown(item)}; it must list integers, and not a mask")
        actions = list(map(operator.index, actions))
    actions.sort()
    for action in actions[0], actions[-1]:
        if not 0 <= action < terms.num_actions:
            raise WrongAnswer(
                f"gave {action}, out of range: num_actions is {terms.num_actions}, so actions go "
                f"from 0 to {terms.num_actions - 1}"
            )
    if len(set(actions)) < len(actions):
        repeat = next(action for action, following in pairwise(actions) if action == following)
        raise WrongAnswer(f"gave {repeat} twice; it must list each action once, and not a mask")
    return tuple(actions)


def read_outcomes(given: Any) -> tuple[tuple[int, float], ...] | None:
    """Those that can happen, in ascending order."""
    if given is None:
        return None
    pairs = []
    for item in _items(given):
        pair = _items(item) if isinstance(item, Iterable) else []
        outcome = _integer(pair[0]) if len(pair) == 2 else None
        if outcome is None or not 0 <= outcome < 2**32:
            raise WrongAnswer(
                f"gave {shown(item)}; it must give pairs of an outcome from 0 to 2**32 - 1 and "
                "its probability"
            )
        if not (probability := _number(pair[1])) >= 0:
            raise WrongAnswer(f"gave the probability {probability:g} for the outcome {outcome}")
        pairs.append((outcome, probability))
    if not pairs:
        raise WrongAnswer("is empty: list the outcomes, or give None to get seeds")
    if abs((total := sum(odds for _, odds in pairs)) - 1) > _ODDS_TOLERANCE:
        raise WrongAnswer(f"gave probabilities that sum to {total:.6g}, not to 1")
    return tuple(sorted(pair for pair in pairs if pair[1] > 0))


def read_returns(given: Any, terms: Terms, over: bool) -> tuple[float, ...]:
    if isinstance(given, dict):
        raise WrongAnswer(f"gave {shown(given)} where a sequence by seat belongs")
    totals = tuple(map(_number, _items(given)))
    if len(totals) != terms.num_players:
        raise WrongAnswer(
            f"gave {shown(totals)}, of length {len(totals)}, but num_players is {terms.num_players}"
        )
    if not all(map(math.isfinite, totals)):
        raise WrongAnswer(f"gave {shown(totals)}, which is not finite")
    low, high = terms.returns_range
    for total in totals if over else ():
        slack = _TOLERANCE * abs(total) + _RESIDUE
        if not low - slack <= total <= high + slack:
            raise WrongAnswer(f"gave {shown(totals)}, outside returns_range ({low:g}, {high:g})")
    slack = _TOLERANCE * sum(map(abs, totals)) + _RESIDUE
    if terms.payoffs == "zero-sum" and abs(sum(totals)) > slack:
        raise WrongAnswer(
            f'gave {shown(totals)}, but payoffs is "zero-sum": make them sum to 0, or set payoffs '
            'to "general" or "shared"'
        )
    if terms.payoffs == "shared" and sum(abs(total - totals[0]) for total in totals) > slack:
        raise WrongAnswer(f'gave {shown(totals)}, which differ, but payoffs is "shared"')
    return totals


def read_observation(given: Any) -> Observation:
    named = isinstance(given, dict)
    if named and not (given and all(isinstance(name, str) and name for name in given)):
        raise WrongAnswer(f"gave a dict with the keys {shown(list(given))}; they must be names")
    parts = []
    for name in sorted(given) if named else [""]:
        part = given[name] if named else given
        try:
            array = np.asarray(part)
        except ValueError:
            array = np.array(None)
        if array.dtype.kind not in "biuf":
            raise WrongAnswer(
                f"gave {shown(part)}; it must give an array of numbers, or a dict of them"
            )
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            index = np.argwhere(~np.isfinite(array))[0].tolist()
            raise WrongAnswer(f"gave {array[*index]} at {name}{index}, which is not finite")
        parts.append((name, array.dtype, array.shape, array.tobytes()))
    return Observation(tuple(parts))


def read_images(given: Any, original: Observation, terms: Terms) -> list[Image]:
    """Each image is cast to the dtypes of the original, as training does."""
    images, actions = [], np.arange(terms.num_actions)
    for item in _items(given):
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise WrongAnswer(f"gave {shown(item)}; it must give (image, permutation) pairs")
        image, permutation = read_observation(item[0]), np.array(item[1])
        if image.form != original.form:
            if [part[::2] for part in image.form] != [part[::2] for part in original.form]:
                raise WrongAnswer(
                    f"gave an image that is {image.describe_form()}, for an observation that is "
                    + original.describe_form()
                )
            arrays = image.arrays()
            cast = {name: arrays[name].astype(dtype) for name, dtype, _ in original.form}
            image = read_observation(cast.get("", cast))
        if permutation.shape != actions.shape or (np.sort(permutation) != actions).any():
            raise WrongAnswer(
                f"gave {shown(permutation.tolist())}, which is not a permutation of the "
                f"{terms.num_actions} actions"
            )
        images.append((image, permutation.astype(np.int64)))
    return images


def read_key(given: Any) -> Any:
    if complaint := unfit_key(given):
        raise WrongAnswer(complaint)
    return given


def _items(given: Any) -> list[Any]:
    try:
        iterator = iter(given.tolist() if isinstance(given, np.ndarray) else given)
    except TypeError:
        iterator = None
    if iterator is None or isinstance(given, str):
        raise WrongAnswer(f"gave {shown(given)} where a sequence belongs")
    items = list(islice(iterator, _MOST_ITEMS + 1))
    if len(items) > _MOST_ITEMS:
        raise WrongAnswer(f"gave more than {_MOST_ITEMS:,} items, and may never end")
    return items


def _integer(given: Any) -> int | None:
    try:
        return operator.index(given)
    except TypeError:
        return None


def _number(given: Any) -> float:
    try:
        return math.ldexp(given, 0)  # unlike float(), it refuses text
    except (TypeError, OverflowError):
        raise WrongAnswer(f"gave {shown(given)} where a number belongs") from None
