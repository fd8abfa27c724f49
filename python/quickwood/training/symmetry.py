"""Shows stored positions in the other orientations that their game declares."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quickwood.episodes import offsets_of
from quickwood.errors import GameError
from quickwood.game import fields_of
from quickwood.training.shards import Rows
from quickwood.training.survey import Survey

_Image = tuple[dict[str, NDArray[Any]], NDArray[np.int64]]


class Symmetries:
    """Most symmetries only move cells about. Those are found once, by passing the game an
    observation of cell numbers, and applied to many rows at a time. Any other is asked of the
    game for each row.
    """

    def __init__(self, game: Any, survey: Survey) -> None:
        self._game = game
        self._num_actions = survey.terms.num_actions
        samples = [fields_of(sample) for sample in survey.samples]
        self._moves = self._find_moves(
            samples[0], [(sample, self._images(sample)) for sample in samples]
        )

    def apply(self, rows: Rows, random: np.random.Generator) -> Rows:
        if self._moves is None:
            return self._apply_to_each(rows, random)
        cells, actions = self._moves[random.integers(len(self._moves))]
        fields = {
            name: array.reshape(len(rows), -1).take(cells[name], axis=1)
            for name, array in rows.fields.items()
        }
        return replace(rows, fields=fields, legal=actions.take(rows.legal))

    def _apply_to_each(self, rows: Rows, random: np.random.Generator) -> Rows:
        fields = {name: array.copy() for name, array in rows.fields.items()}
        legal, offsets = rows.legal.copy(), offsets_of(rows.num_legal)
        for row in range(len(rows)):
            images = self._images({name: array[row] for name, array in rows.fields.items()})
            image, actions = images[random.integers(len(images))]
            for name, array in fields.items():
                array[row] = image[name]
            span = slice(offsets[row], offsets[row + 1])
            legal[span] = actions[legal[span]]
        return replace(rows, fields=fields, legal=legal)

    def _images(self, fields: dict[str, NDArray[Any]]) -> list[_Image]:
        """The observation itself and its images, each with where it takes the actions."""
        own = {name: np.array(array) for name, array in fields.items()}
        actions = np.arange(self._num_actions)
        images = [(fields, actions)]
        for observation, permutation in self._game.symmetries(own.get("", own)):
            image = fields_of(observation)
            if _shapes(image) != _shapes(fields):
                raise GameError(f"symmetries() gave shapes {_shapes(image)} for {_shapes(fields)}")
            if not np.array_equal(np.sort(permutation), actions):
                raise GameError(
                    f"symmetries() gave {permutation!r}, not a permutation of the actions"
                )
            images.append((image, np.argsort(permutation)))
        return images

    def _find_moves(
        self,
        fields: dict[str, NDArray[Any]],
        examples: list[tuple[dict[str, NDArray[Any]], list[_Image]]],
    ) -> list[_Image] | None:
        numbered = {
            name: np.arange(array.size).reshape(array.shape) for name, array in fields.items()
        }
        try:
            moves = self._images(numbered)
            for sample, images in examples:
                for (cells, actions), (image, expected) in zip(moves, images, strict=True):
                    moved = [
                        np.array_equal(sample[name].take(cells[name]), image[name])
                        for name in cells
                    ]
                    if not (all(moved) and np.array_equal(actions, expected)):
                        return None
        except Exception:  # the game may refuse such an observation in any way it likes
            return None
        # A cast to the game's own dtype would have folded large cell numbers together.
        for cells, _ in moves:
            if not all(
                np.array_equal(np.sort(cells[name], axis=None), numbered[name].ravel())
                for name in cells
            ):
                return None
        distinct = {
            (actions.tobytes(), *(part.astype(int).tobytes() for part in cells.values())): (
                cells,
                actions,
            )
            for cells, actions in moves
        }
        return list(distinct.values())


def _shapes(fields: dict[str, NDArray[Any]]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in fields.items()}
