"""The result of a search."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from quickwood.showing import Explanation


class _Origin:
    """The game and the state that name the moves. Not a field, so `asdict` never copies a game."""

    __slots__ = ("_origin",)
    _origin: tuple[Any, Any]


@dataclass(slots=True, eq=False, repr=False)
class Analysis(_Origin):
    """What a search found. All values are reward still to come, for the player at the root.

    `print` and notebooks show it as a table, with the game's names for the moves. A copy has only
    their numbers.

    Attributes:
        action: the move to play.
        actions: the legal actions, in the game's order. The next four arrays align with it.
        visits: simulations through each move, those of a reused tree included.
        q: each move's mean value, or its exact one. An unvisited move has the root's mean.
        prior: the evaluator's policy, without noise.
        policy: the search's policy. It leaves out the moves that a proof rules out.
        value: the `q` of the best move.
        proven: the exact value, or None.
        line: the main line, from `action` on, chance outcomes included.
        simulations: those that this call ran.
        nodes: positions in the tree, the root included.
        stopped_by: what ended the search. `"capacity"` is two billion visits at the root.
    """

    action: int
    actions: NDArray[np.int64]
    visits: NDArray[np.int64]
    q: NDArray[np.float64]
    prior: NDArray[np.float64]
    policy: NDArray[np.float64]
    value: float
    proven: float | None
    line: list[int]
    simulations: int
    nodes: int
    stopped_by: Literal["simulations", "seconds", "proof", "stop", "capacity"]

    def __repr__(self) -> str:
        kind = "value" if self.proven is None else "proven value"
        return (
            f"<Analysis: action {self.action}, {kind} {self.value:+.3g}, "
            f"{self.simulations} simulations>"
        )

    def __str__(self) -> str:
        return str(self._explained())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For IPython, which would also put a table in place of each item of a list."""
        printer.text(str(self) if len(printer.stack) == 1 else repr(self))

    def _repr_html_(self) -> str:
        return self._explained()._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the origin, since a game may be large or impossible to pickle."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def _explained(self) -> "Explanation":
        from quickwood.showing.explanation import Explanation, candidates

        return Explanation(self, candidates(self, *getattr(self, "_origin", ())))


def analyses_of(game: Any, states: list[Any], rows: list[tuple[Any, ...]]) -> list[Analysis]:
    """`rows` are the core's results."""
    copy_state = getattr(game, "copy_state", None)  # the caller may play on in place
    analyses = [Analysis(*row) for row in rows]
    for analysis, state in zip(analyses, states, strict=True):
        kept = state if copy_state is None else copy_state(state)
        analysis._origin = game, kept  # type: ignore[misc]  # mypy overlooks the base's slot
    return analyses
