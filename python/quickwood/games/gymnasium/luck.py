"""Stands in for an environment's random generators, and finds out what a step leaves to chance.

Every draw that can be listed comes from one uniform number, which is known only to lie in an
interval. A step runs on for as long as the intervals answer all that it asks. When one does not,
the step is abandoned, and each part of that interval is an outcome to run it again with. So a step
that draws a number and makes no use of it is deterministic, and `random() < 0.1` has two outcomes.
Any other use of a generator needs real numbers, and so a seed.
"""

import operator
import random
import weakref
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

Interval = tuple[float, float]
Intervals = tuple[Interval, ...]  # one for each draw of a step, in order

GENERATORS: dict[type, Callable[[int], Any]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    random.Random: random.Random,
}
_MOST_OUTCOMES = 32  # with more, seeds give a deeper tree, since they are added slowly
_SLIVER = 1e-9  # what probabilities that should add up to 1 may leave over


class Undecided(BaseException):
    """A step needs more luck: one of `outcomes`, each with its probability, or for None a seed.

    It passes through the environment, which must not take it for an error of its own.
    """

    def __init__(self, outcomes: list[tuple[Intervals, float]] | None = None) -> None:
        self.outcomes = outcomes


class Luck:
    """What is settled about the draws of the step in progress."""

    def __init__(self) -> None:
        self.stand_in = _GENERATOR(np.random.PCG64(0))
        others = _RANDOM_STATE(0), random.Random.__new__(_RANDOM)  # its __init__ would call seed()
        self.stand_ins = dict(zip(GENERATORS, (self.stand_in, *others), strict=True))
        for stand_in in self.stand_ins.values():
            stand_in._luck = self
        self.begin((), None)

    def begin(self, intervals: Intervals, seed: int | None) -> None:
        self.intervals, self.seed, self.draws = intervals, seed, 0
        self.unknowns: list[weakref.ref[_Unknown]] = []
        self._generators: dict[type, Any] = {}

    def end(self) -> None:
        """An unknown that the step has kept may be asked anything later."""
        for unknown in self.unknowns:
            if unknown() is not None:
                raise Undecided

    def generator(self, kind: type) -> Any:
        if self.seed is None:
            raise Undecided
        if kind not in self._generators:
            seed = (self.seed + 0x9E3779B9 * list(GENERATORS).index(kind)) % 2**32
            self._generators[kind] = GENERATORS[kind](seed)
        return self._generators[kind]

    def uniform(self) -> Any:
        draw, self.draws = self.draws, self.draws + 1
        if self.seed is not None:
            low, high = self._interval(draw)
            return low + (high - low) * self.generator(np.random.Generator).random()
        unknown = _Unknown(self, draw)
        self.unknowns.append(weakref.ref(unknown))
        return unknown

    def settle(self, draw: int, thresholds: Iterable[float]) -> float:
        """A number that compares with `thresholds` as the draw does."""
        low, high = self._interval(draw)
        cuts = [each for each in thresholds if low + _SLIVER < each < high - _SLIVER]
        if not cuts:
            return (low + high) / 2
        bounds = sorted({low, high, *cuts})
        if len(bounds) > _MOST_OUTCOMES + 1:
            raise Undecided
        before, after = tuple(map(self._interval, range(draw))), self.intervals[draw + 1 :]
        raise Undecided(
            [
                ((*before, part, *after), (part[1] - part[0]) / (high - low))
                for part in pairwise(bounds)
            ]
        )

    def _interval(self, draw: int) -> Interval:
        return self.intervals[draw] if draw < len(self.intervals) else (0.0, 1.0)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[["_Unknown", Any], Any]:
    def method(self: "_Unknown", other: Any) -> Any:
        if isinstance(other, _Unknown):
            raise Undecided
        thresholds = other.ravel().tolist() if isinstance(other, np.ndarray) else [float(other)]
        return compare(self.luck.settle(self.draw, thresholds), other)

    return method


class _Unknown:
    """A uniform number from 0 to 1 that can only be compared."""

    __slots__ = ("__weakref__", "draw", "luck")
    __array_ufunc__ = None  # so that an array leaves comparisons to these methods

    def __init__(self, luck: Luck, draw: int) -> None:
        self.luck, self.draw = luck, draw

    def _needs_a_value(self, *arguments: object, **keywords: object) -> NoReturn:
        raise Undecided

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __float__ = __array__ = __repr__ = __hash__ = __reduce_ex__ = _needs_a_value
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _needs_a_value


class _StandIn:
    """The part that all kinds of generator share. `_stand_in_for` completes it."""

    _luck: Luck
    _kind: type

    def random(self, *arguments: Any, **keywords: Any) -> Any:
        if arguments or keywords:
            return self._real("random", arguments, keywords)
        return self._luck.uniform()

    def uniform(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords or not all(map(np.isscalar, arguments)) or arguments not in ((), (0, 1)):
            return self._real("uniform", arguments, keywords)
        return self._luck.uniform()

    def _real(self, name: str, arguments: Any, keywords: Any) -> Any:
        return getattr(self._luck.generator(self._kind), name)(*arguments, **keywords)


class _GeneratorStandIn(_StandIn):
    def integers(self, low: Any, high: Any = None, *rest: Any, **keywords: Any) -> Any:
        first, end = (0, low) if high is None else (low, high)
        plain = isinstance(first, int | np.integer) and isinstance(end, int | np.integer)
        if rest or keywords.keys() - {"dtype"} or not (plain and 0 < end - first <= _MOST_OUTCOMES):
            return self._real("integers", (low, high, *rest), keywords)
        return np.dtype(keywords.get("dtype", np.int64)).type(
            first + self._index(np.ones(end - first))
        )

    def choice(self, a: Any, *rest: Any, **keywords: Any) -> Any:
        items = np.asarray(a)
        count = len(items) if items.ndim else int(items)
        weights = np.ones(count) if keywords.get("p") is None else keywords["p"]
        if rest or keywords.keys() - {"p"} or not 0 < count == len(weights):
            return self._real("choice", (a, *rest), keywords)
        index = self._index(weights)
        return items[index] if items.ndim else index

    def _index(self, weights: Any) -> int:
        sums = np.cumsum(weights, dtype=float)
        return int(np.argmax(sums / sums[-1] > self._luck.uniform()))


def _stand_in_for(kind: type, listing: type) -> Any:
    """A subclass, since native code checks types. All that `listing` lacks needs a seed."""

    def forwarded(name: str) -> Any:
        if not callable(getattr(kind, name)):
            return property(lambda self: getattr(self._luck.generator(kind), name))
        return lambda self, *arguments, **keywords: self._real(name, arguments, keywords)

    names = [name for name in dir(kind) if not name.startswith("_") and not hasattr(listing, name)]
    members = {name: forwarded(name) for name in names}
    return type(kind.__name__, (listing, kind), members | {"_kind": kind})


_GENERATOR = _stand_in_for(np.random.Generator, _GeneratorStandIn)
_RANDOM_STATE = _stand_in_for(np.random.RandomState, _StandIn)
_RANDOM = _stand_in_for(random.Random, _StandIn)
STAND_INS = _GENERATOR, _RANDOM_STATE, _RANDOM
