"""The selection rules and their constants. By default Q is normalised to [0, 1]."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, get_args

from quickwood import _core
from quickwood.arguments import integer, real, switch

_TINY = 1e-6
_HUGE = 1e12

QTransform = Literal["parent_and_siblings", "min_max", "first_play"]


@dataclass(frozen=True, kw_only=True)
class UCT:
    """Every move once, then the highest `Q + c * sqrt(ln N / n)`.

    Attributes:
        c: the weight of exploration.
        normalise: False leaves Q in the game's own units.
        shuffle: False tries new moves by their priors, and equal ones by their numbers.
    """

    c: float = 0.5
    normalise: bool = True
    shuffle: bool = True

    def __post_init__(self) -> None:
        switch("shuffle", self.shuffle)
        switch("normalise", self.normalise)
        real("c", self.c, most=_HUGE)


@dataclass(frozen=True, kw_only=True)
class PUCT:
    """AlphaZero's rule, with MuZero's constants.

    Attributes:
        pb_c_init: the weight of exploration.
        pb_c_base: the visits over which that weight grows by ln 2.
        fpu_reduction: how far below its parent's value an unvisited move is taken to be.
        fpu_value: replaces the parent's value in that, in the game's units. AlphaZero's is 0.
        prior_temperature: divides the logits.
        dirichlet_fraction: the share of noise in the root's prior. By default 0.25 in self-play
            and `search_model`, and 0 elsewhere.
        dirichlet_alpha: the noise's concentration. By default 10 over the number of legal moves,
            or 0.3 in `search_model`.
        normalise: False leaves Q in the game's own units.
        qtransform: how `search_model` normalises Q. "parent_and_siblings" (the default) and
            "min_max" are mctx's, and put an unvisited move at the bottom of the scale.
            "first_play" is the games' way, and the only one with `fpu_*` and `normalise`.
        min_value: with `max_value`, the scale of "min_max". By default, the values in the tree.
    """

    pb_c_init: float = 1.25
    pb_c_base: float = 19652.0
    fpu_reduction: float = 0.1
    fpu_value: float | None = None
    prior_temperature: float = 1.0
    dirichlet_fraction: float | None = None
    dirichlet_alpha: float | None = None
    normalise: bool = True
    qtransform: QTransform | None = None
    min_value: float | None = None
    max_value: float | None = None

    def __post_init__(self) -> None:
        switch("normalise", self.normalise)
        if self.fpu_value is not None:
            real("fpu_value", self.fpu_value, -_HUGE, _HUGE)
        real("pb_c_init", self.pb_c_init, most=_HUGE)
        real("pb_c_base", self.pb_c_base, _TINY)
        real("fpu_reduction", self.fpu_reduction, -_HUGE, _HUGE)
        real("prior_temperature", self.prior_temperature, _TINY, _HUGE)
        if self.dirichlet_fraction is not None:
            real("dirichlet_fraction", self.dirichlet_fraction, most=1)
        if self.dirichlet_alpha is not None:
            real("dirichlet_alpha", self.dirichlet_alpha, _TINY, _HUGE)
        if self.qtransform not in (None, *get_args(QTransform)):
            raise ValueError(
                f"qtransform must be one of {get_args(QTransform)}, got {self.qtransform!r}"
            )
        if self.min_value is not None or self.max_value is not None:
            if self.qtransform != "min_max":
                raise ValueError('min_value and max_value need qtransform="min_max"')
            low = real("min_value", self.min_value, -_HUGE, _HUGE)
            if real("max_value", self.max_value, -_HUGE, _HUGE) <= low:
                raise ValueError(f"max_value must be above min_value, {low}; got {self.max_value}")


@dataclass(frozen=True, kw_only=True)
class Gumbel:
    """Sequential halving at the root, and completed Q below it. The names are mctx's.

    Attributes:
        max_num_considered_actions: the root moves that enter the halving.
        gumbel_scale: the size of the noise. By default 1 in self-play and `search_model`, and 0
            elsewhere.
        value_scale: the paper's `c_scale`.
        maxvisit_init: the paper's `c_visit`.
        rescale_values: stretch each node's completed Q to [0, 1]. With a weak evaluator that makes
            the search greedy. By default on in `search_model`, as in mctx, and off elsewhere.
        use_mixed_value: complete Q with the visited moves' values as well as the evaluator's.
    """

    max_num_considered_actions: int = 16
    gumbel_scale: float | None = None
    value_scale: float = 0.1
    maxvisit_init: float = 50.0
    rescale_values: bool | None = None
    use_mixed_value: bool = True

    def __post_init__(self) -> None:
        integer("max_num_considered_actions", self.max_num_considered_actions, 1)
        real("value_scale", self.value_scale, most=_HUGE)
        real("maxvisit_init", self.maxvisit_init, most=_HUGE)
        if self.rescale_values is not None:
            switch("rescale_values", self.rescale_values)
        switch("use_mixed_value", self.use_mixed_value)
        if self.gumbel_scale is not None:
            real("gumbel_scale", self.gumbel_scale, most=_HUGE)


Algorithm = UCT | PUCT | Gumbel


@lru_cache(maxsize=16)
def native_rule(algorithm: Algorithm, *, explores: bool, model: bool = False) -> _core.Rule:
    """The core's form of `algorithm`, with the defaults that depend on the use filled in.

    `explores` turns noise on. `model` is for a learned model, where the defaults are mctx's.
    """
    if isinstance(algorithm, UCT):
        return _core.Rule.uct(**vars(algorithm))
    given = {name: value for name, value in vars(algorithm).items() if value is not None}
    defaults: dict[str, Any]
    if isinstance(algorithm, Gumbel):
        defaults = {"gumbel_scale": 1.0 * explores, "rescale_values": model}
        return _core.Rule.gumbel(**(defaults | given))
    defaults = {
        "dirichlet_fraction": 0.25 * explores,
        "dirichlet_alpha": 0.3 if model else None,
        "qtransform": "parent_and_siblings" if model else "first_play",
    }
    constants = vars(algorithm) | defaults | given
    transform = constants["qtransform"]
    if transform != "first_play":
        if not model:
            raise ValueError(
                f"qtransform={transform!r} is for search_model: leave it out in a game"
            )
        reduces = algorithm.fpu_reduction not in (0, PUCT.fpu_reduction)
        if reduces or algorithm.fpu_value is not None or not algorithm.normalise:
            raise ValueError(
                f"fpu_reduction, fpu_value and normalise have no effect with {transform!r}: "
                'leave them out, or pass qtransform="first_play"'
            )
        constants["fpu_reduction"] = 0.0
    return _core.Rule.puct(**constants)
