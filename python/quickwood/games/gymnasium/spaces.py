"""Numbers an environment's actions, and gives its observations a form that networks learn."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from quickwood.errors import GameError

_MOST_COMBINATIONS = 1 << 16
_MOST_CHANNELS = 4


def actions_of(space: Any) -> Sequence[Any]:
    """All actions. In a compound space the last part changes fastest."""
    if isinstance(space, spaces.Discrete):
        return range(int(space.start), int(space.start + space.n))
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2), dtype=np.int8)
    if isinstance(space, spaces.MultiDiscrete):
        parts = map(range, space.start.flat, (space.start + space.nvec).flat)
        return [np.array(each, space.dtype).reshape(space.shape) for each in _combine(parts)]
    if isinstance(space, spaces.Tuple):
        return _combine(map(actions_of, space.spaces))
    if isinstance(space, spaces.Dict):
        combined = _combine(map(actions_of, space.values()))
        return [dict(zip(space.keys(), each, strict=True)) for each in combined]
    if isinstance(space, spaces.Box):
        raise GameError(
            f"its actions are continuous, {space}, and a tree needs a list of them: wrap it in "
            "gymnasium.wrappers.DiscretizeAction"
        )
    raise GameError(f"its actions, {space}, cannot be listed: give it a Discrete action space")


def _combine(parts: Iterable[Sequence[Any]]) -> list[tuple[Any, ...]]:
    combined = list(islice(product(*parts), _MOST_COMBINATIONS + 1))
    if len(combined) > _MOST_COMBINATIONS:
        raise GameError(
            f"its actions have over {_MOST_COMBINATIONS:,} combinations: wrap it so that each step "
            "chooses one part"
        )
    return combined


def encoder_of(space: Any) -> Callable[[Any], Any]:
    """A function from an observation to a new array, or to a flat dict of them."""
    if not isinstance(space, spaces.Dict):
        return partial(_encode, space)
    parts = {str(name): (name, encoder_of(part)) for name, part in space.items()}

    def encode(observation: Any) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for label, (name, encode_part) in parts.items():
            part = encode_part(observation[name])
            nested = part if isinstance(part, dict) else {None: part}
            fields |= {label if key is None else f"{label}.{key}": nested[key] for key in nested}
        return fields

    return encode


def _encode(space: Any, observation: Any) -> NDArray[Any]:
    if isinstance(space, spaces.Discrete):
        one_hot = np.zeros(space.n, np.uint8)
        one_hot[int(observation) - space.start] = 1
        return one_hot
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        dtype = np.float32 if space.dtype == np.float64 else space.dtype
        array: NDArray[Any] = np.array(observation, dtype, ndmin=1)
        is_picture = array.dtype == np.uint8 and array.ndim == 3
        if is_picture and array.shape[2] <= _MOST_CHANNELS < array.shape[0]:
            return np.ascontiguousarray(array.transpose(2, 0, 1))
        return array
    try:
        flat = spaces.flatten(space, observation) if space.is_np_flattenable else None
    except NotImplementedError:
        flat = None
    if flat is None:
        raise GameError(
            f"a network cannot read observations of {space}, which have no fixed shape: wrap the "
            "environment in FilterObservation or TransformObservation"
        )
    return np.asarray(flat, np.int32 if isinstance(space, spaces.Text) else np.float32)
