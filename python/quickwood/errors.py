"""The errors that quickwood raises about the code that it is given."""


class GameError(ValueError):
    """A game broke its contract, for example with a live state that has no legal action."""


class EvaluatorError(ValueError):
    """An evaluator's output cannot be used, for example for its shape or a NaN in it."""
