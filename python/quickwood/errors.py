"""The errors that quickwood raises about the code and the folders that it is given."""

from collections.abc import Sequence

_MOVES_SHOWN = 200


class _PositionError(ValueError):
    """`moves` lead from the state that was searched to the position at fault, chance included."""

    def __init__(self, message: str, moves: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.moves = list(moves)

    def __str__(self) -> str:
        if not self.moves:
            return super().__str__()
        hidden = len(self.moves) - _MOVES_SHOWN
        rest = f" and {hidden} more (see .moves)" if hidden > 0 else ""
        return f"{super().__str__()} (after the moves {self.moves[:_MOVES_SHOWN]}{rest})"


class GameError(_PositionError):
    """A game broke its contract, for example with a live state that has no legal action."""


class CompileError(GameError):
    """A game cannot be compiled, or its compiled form cannot do what the plain class does."""


class EvaluatorError(_PositionError):
    """An evaluator's output cannot be used, for example for its shape or a NaN in it."""


class RunError(ValueError):
    """A training run cannot start, go on or be opened. What its folder holds is unharmed."""
