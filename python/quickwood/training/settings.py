"""The settings of a training run, and the files and overrides that give them."""

import codecs
import os
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from quickwood.arguments import shown
from quickwood.errors import RunError

_MOST = 10**18  # of anything: a count of it fits 64 bits, and a product of two fits a float


class Settings(BaseModel):
    """A setting that is None by default is then chosen for the game and the machine."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)

    minutes: float | None = Field(None, gt=0, description="The run's total; 10 with no other limit")
    games: int | None = Field(
        None, gt=0, le=_MOST, description="The run's total of self-play games"
    )
    network: str = Field(
        "auto",
        description='`"auto"`, `"mlp(width=256, blocks=2)"` or `"resnet(channels=64, blocks=5)"`',
    )

    algorithm: Literal["puct", "gumbel"] = Field("puct", description="The search in self-play")
    simulations: int = Field(64, gt=0, le=10**6, description="For each move of self-play")
    temperature: float | None = Field(
        None, ge=0, description="Of self-play: 0.4 with PUCT, 0 with Gumbel"
    )
    prior_temperature: float = Field(
        1.2, ge=0.01, le=1000, description="With PUCT: divides the logits; more explores more"
    )
    value_scale: float = Field(
        0.3,
        gt=0,
        le=10**6,
        description="With Gumbel: more lets smaller gains in value move the policy",
    )
    opening_moves: int | None = Field(
        None, ge=0, le=10**6, description="The most random moves that start a game"
    )
    search_value_weight: float = Field(
        0.1, ge=0, le=1, description="The search's share in value targets"
    )
    parallel_games: int | None = Field(
        None, gt=0, le=_MOST, description="Games at once, for each actor"
    )
    actors: int | None = Field(
        None, gt=0, le=256, description="Threads that play; one of them also learns"
    )

    batch_size: int = Field(512, gt=1, le=_MOST, description="Positions in a learning step")
    learning_rate: float | None = Field(None, gt=0, le=_MOST, description="At its peak")
    weight_decay: float = Field(0.05, ge=0, le=_MOST, description="As AdamW has it")
    value_weight: float = Field(
        1.0, ge=0, le=_MOST, description="Of the value loss, beside the policy loss"
    )
    reuse: float = Field(
        4.0, gt=0, le=_MOST, description="How often a position is learnt from, on average"
    )
    window: float = Field(
        0.2, gt=0, le=1, description="The newest share of positions that is learnt from"
    )
    max_positions: int = Field(
        20_000_000, gt=0, le=_MOST, description="Positions kept on disk; older ones are deleted"
    )
    symmetries: bool = Field(True, description="Use the game's `symmetries`")
    mixed_precision: bool = Field(
        True, description="Learn in bfloat16 where the hardware gains from it"
    )

    check: bool = Field(True, description="Run the quick part of `check` first")
    checkpoint_seconds: float = Field(20.0, gt=0, description="Between checkpoints")
    ladder: bool = Field(True, description="Measure strength during the run")
    tensorboard: bool | None = Field(
        None, description="Write events; by default, if it is installed"
    )


Config = Settings | Mapping[str, Any] | str | os.PathLike[str] | None


def changes_from(config: Config) -> dict[str, Any]:
    """The settings that `config` names, checked."""
    if isinstance(config, Settings):
        return config.model_dump(exclude_unset=True)
    if config is None or isinstance(config, Mapping):
        return validated(config or {}).model_dump(exclude_unset=True)
    if not isinstance(config, str | os.PathLike):
        raise TypeError(f"config must be Settings, a dict or a TOML file, got {shown(config)}")
    try:
        return changes_from(_read_toml(Path(os.path.expanduser(config))))
    except RunError as error:
        raise RunError(f"{config}: {error}") from None


def validated(values: Mapping[str, Any]) -> Settings:
    for key in values:
        if key not in Settings.model_fields:
            (nearest,) = get_close_matches(str(key).lower(), Settings.model_fields, n=1, cutoff=0)
            table = (
                " Settings go at the top, in no [table]." if isinstance(values[key], dict) else ""
            )
            raise RunError(f"unknown setting {key!r}: did you mean {nearest!r}?{table}")
    try:
        return Settings.model_validate({key: _plain(value) for key, value in values.items()})
    except ValidationError as error:
        first = error.errors()[0]
        name, value = first["loc"][0], shown(first["input"])
        raise RunError(f"{name} = {value}: {first['msg'].lower()}") from None


def parse_overrides(overrides: Iterable[str]) -> dict[str, Any]:
    """Reads `key=value` texts. A value is TOML, or else a bare word."""
    changes = {}
    for override in overrides:
        key, equals, text = map(str.strip, override.partition("="))
        if not equals:
            raise RunError(f"cannot read the setting {override!r}: write it as key=value")
        try:
            word = text.lower() if text in ("True", "False") else text
            (changes[key.replace("-", "_")],) = tomllib.loads(f"value = {word}").values()
        except (ValueError, RecursionError):
            changes[key.replace("-", "_")] = text
    return changes


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's."""
    return value.item() if getattr(value, "shape", None) == () else value


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves
        text = raw.decode("utf-16" if wide else "utf-8-sig")
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # as in text copied from a web page
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except OSError as error:
        raise RunError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RunError("is not UTF-8 text: save it with that encoding") from None
    except (ValueError, RecursionError) as error:
        raise RunError(f"is not valid TOML: {error}") from None
