"""Tests symmetries by playing a position and its image side by side."""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from quickwood.checking.answers import Image, shown
from quickwood.checking.census import Census
from quickwood.checking.reader import Position, Reader, after
from quickwood.checking.watch import Fault, Moves
from quickwood.game import CHANCE

_STEPS = 4  # of a pair that was found by its observation
_MOST_OUTCOMES = 64
_LEAST_FAILURES = 3
_FAILING_SHARE = 0.25


@dataclass
class _Twin:
    """The image of a position. `alike` symmetries have this permutation, and may differ."""

    position: Position
    permutation: NDArray[np.int64]
    alike: int


class Mirrors:
    """A game can make no state from an image, so an image is tested only where play reaches it.

    Attributes:
        declared, tested: the permutations that were given, and those that were played out.
    """

    def __init__(self, reader: Reader, census: Census, seed: int) -> None:
        self._reader, self._census, self._random = reader, census, Random(seed)
        self.declared: set[bytes] = set()
        self.tested: set[bytes] = set()
        self._trials: defaultdict[bytes, list[Fault | None]] = defaultdict(list)

    def follow(self, moves: Moves) -> None:
        """Mirrors a game in each symmetry that maps the start to itself, until chance steps in."""
        twins: list[_Twin] = []
        before = None
        for position in self._reader.follow(moves):
            images = self._images(position)
            if before is None:
                twins = [
                    _Twin(position, permutation, _count(images, permutation))
                    for image, permutation in images
                    if image == position.observation
                ]
                for twin in twins:
                    self._require_alike(position, twin)
            else:
                twins = [twin for twin in twins if self._move(before, position, images, twin)]
            before = position

    def try_pair(self, moves: Moves) -> None:
        """Mirrors a few moves from each position that the walk saw as an image of this one.

        An observation may hide part of a state, so one failure proves nothing: see `verdict`.
        """
        position = self._reader.resume(moves)
        images = self._images(position)
        for image, permutation in images:
            if there := self._census.by_observation.get(hash(image)):
                twin = _Twin(
                    self._reader.resume(there.moves), permutation, _count(images, permutation)
                )
                self._trials[permutation.tobytes()].append(self._trial(position, twin))

    def verdict(self) -> None:
        """A symmetry that often fails is wrong, unless equal observations play differently too."""
        same = np.arange(self._reader.terms.num_actions)
        for trials in self._trials.values():
            faults = [fault for fault in trials if fault]
            if len(faults) >= max(_LEAST_FAILURES, _FAILING_SHARE * len(trials)):
                pairs = self._census.lookalikes
                for one, other in self._random.sample(pairs, min(len(pairs), 64)):
                    twin = _Twin(self._reader.resume(other), same, 0)
                    if self._trial(self._reader.resume(one), twin):
                        return
                raise min(faults, key=lambda fault: len(fault.moves))

    def _trial(self, position: Position, twin: _Twin) -> Fault | None:
        try:
            self._require_alike(position, twin)
            for _ in range(_STEPS):
                child = self._reader.step(position, self._random.choice(position.legal))
                if not self._move(position, child, self._images(child), twin):
                    position = self._roll(child, twin)
                    if not position.legal or child.player != CHANCE:
                        break
                else:
                    position = child
        except Fault as fault:
            if fault.kind != "breaks":
                raise
            return fault
        return None

    def _move(self, before: Position, now: Position, images: list[Image], twin: _Twin) -> bool:
        """Makes the twin's side of the last move. False if a further one cannot follow."""
        earlier = twin.position
        move = int(np.flatnonzero(twin.permutation == now.moves[-1])[0])
        mirrored = twin.position = self._reader.step(earlier, move)
        self.tested.add(twin.permutation.tobytes())
        if now.over != mirrored.over:
            raise _fault(now, twin, "only one of the two games is over")
        if not np.allclose(_rewards(before, now), _rewards(earlier, mirrored), 1e-5, 1e-6):
            raise _fault(now, twin, "the rewards for the last move differ")
        if not (now.legal and mirrored.legal):
            return False
        seats = self._reader.terms.num_players
        turns = [
            (one.player or 0) - (two.player or 0)
            for one, two in [(now, before), (mirrored, earlier)]
        ]
        if (turns[0] - turns[1]) % seats:
            raise _fault(now, twin, "the turn passes to different players")
        return self._match(now, images, twin, [mirrored])

    def _roll(self, position: Position, twin: _Twin) -> Position:
        """Takes one listed outcome, and the twin's that mirrors it. Else it stays as it is."""
        mirrored = twin.position
        if not all(0 < len(each.options) <= _MOST_OUTCOMES for each in (position, mirrored)):
            return position
        if position.legal or mirrored.legal:
            return position
        child = self._reader.step(position, self._random.choice(position.options))
        candidates = [self._reader.step(mirrored, outcome) for outcome in mirrored.options]
        if not all(each.legal for each in (child, *candidates)):
            return position
        return child if self._match(child, self._images(child), twin, candidates) else position

    def _match(
        self, position: Position, images: list[Image], twin: _Twin, candidates: list[Position]
    ) -> bool:
        """Moves the twin to the candidate that is the image. False if no image is declared."""
        expected = [image for image, order in images if np.array_equal(order, twin.permutation)]
        if twin.alike == 0:  # a lookalike, whose image is the observation itself
            expected = [position.answers["observation"]]
        for candidate in candidates:
            if any(image.is_close(candidate.answers["observation"]) for image in expected):
                twin.position = candidate
                self._require_alike(position, twin)
                return True
        if len(expected) < twin.alike:
            return False
        raise _fault(position, twin, "the observation there is not the image")

    def _require_alike(self, position: Position, twin: _Twin) -> None:
        if tuple(sorted(twin.permutation[list(twin.position.legal)].tolist())) != position.legal:
            raise _fault(position, twin, "the legal actions do not correspond")

    def _images(self, position: Position) -> list[Image]:
        images = self._reader.images(position) if position.legal else []
        self.declared.update(permutation.tobytes() for _, permutation in images)
        return images


def _count(images: list[Image], permutation: NDArray[np.int64]) -> int:
    return sum(np.array_equal(order, permutation) for _, order in images)


def _rewards(before: Position, now: Position) -> NDArray[np.float64]:
    """Starting with the mover's."""
    gains: NDArray[np.float64] = np.subtract(now.answers["returns"], before.answers["returns"])
    return np.roll(gains, -(before.player or 0))


def _fault(position: Position, twin: _Twin, how: str) -> Fault:
    text = (
        f"does not commute with play. By the permutation {shown(twin.permutation.tolist())}, the "
        f"image of this position is the one {after(twin.position.moves)}, but {how}. Action a of "
        "an image must be action permutation[a] of the original"
    )
    return Fault("symmetries", "breaks", text, position.moves)
