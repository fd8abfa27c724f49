"""Judges whether a faster form of a module gives the outputs of the plain one."""

import numpy as np
from numpy.typing import NDArray

from quickwood.nn.forms import Outputs

# How far one position may be off, as a multiple of the tolerance for the mean.
_OUTLIER = 6


class Agreement:
    """The errors over all positions compared so far.

    A policy's error is the share of its probability that moved. A value's error is relative to
    the largest value seen, since rewards have any scale.
    """

    def __init__(self, tolerance: float) -> None:
        self.positions = 0
        self._tolerance = tolerance
        self._scale = 0.0
        self._totals = np.zeros(2)  # policy, value
        self._worst = np.zeros(2)

    def add(self, outputs: Outputs, expected: Outputs) -> None:
        (logits, values), (expected_logits, expected_values) = outputs, expected
        count = len(expected_values)
        errors = np.zeros((2, count))
        with np.errstate(invalid="ignore", over="ignore"):
            if logits is not None and expected_logits is not None:
                errors[0] = abs(_softmax(logits) - _softmax(expected_logits)).sum(axis=1) / 2
            errors[1] = abs(values - expected_values).reshape(count, -1).max(axis=1)
        self.positions += count
        self._scale = max(self._scale, float(abs(expected_values).max()))
        self._totals += errors.sum(axis=1)
        self._worst = np.maximum(self._worst, errors.max(axis=1))

    def holds(self) -> bool:
        """False after a NaN on either side, too."""
        errors = np.maximum(self._totals / self.positions, self._worst / _OUTLIER)
        return bool(errors[0] <= self._tolerance and errors[1] <= self._tolerance * self._scale)


def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    # The floor makes a row that is all -inf uniform.
    logits = np.maximum(logits.reshape(len(logits), -1), np.finfo(np.float32).min)
    weights: NDArray[np.float32] = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
