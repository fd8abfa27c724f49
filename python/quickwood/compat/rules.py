"""The selection rule that the originals share."""

from functools import lru_cache

from quickwood.algorithms import PUCT

LEAST_PRIOR = 1e-37  # added to their probabilities, to keep a logarithm finite


@lru_cache
def textbook_puct(c: float, noise: float = 0.0, alpha: float | None = None) -> PUCT:
    """`Q + c * P * sqrt(N) / (1 + n)` on raw Q, which is 0 for an unvisited move."""
    return PUCT(
        pb_c_init=c,
        pb_c_base=1e30,  # the weight never grows
        fpu_value=0.0,
        fpu_reduction=0.0,
        dirichlet_fraction=noise,
        dirichlet_alpha=alpha,
        normalise=False,
    )
