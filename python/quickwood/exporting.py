"""Writes a run's network as one ONNX file, once that is seen to give the module's outputs."""

import io
import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from quickwood import __version__
from quickwood.destinations import deliver, destination
from quickwood.errors import RunError
from quickwood.game import Game, fields_of
from quickwood.nn import TorchEvaluator
from quickwood.nn.copying import private_copy
from quickwood.nn.forms import Form, plain_form, widened
from quickwood.playouts import is_live, random_game
from quickwood.training.architecture import Network
from quickwood.training.checkpoints import Checkpoint, Checkpoints
from quickwood.training.folder import describe_network, read_manifest
from quickwood.training.loading import load_player

_PACKAGES = ("onnx", "onnx_ir", "onnxscript", "onnxruntime")
_OPSET = 18  # the oldest that the exporter writes without a conversion
_TRACED_SIZE = 3
_CHECKED_SIZES = (1, 2, 7, 64, 130)
_LONGEST_GAME = 80  # moves, so that the positions come from several games
_TOLERANCE = 1e-3
_CPU = torch.device("cpu")

Fields = dict[str, NDArray[Any]]  # a batch of observations; a lone array has the empty name


@dataclass(frozen=True)
class Export:
    """A file that was written and checked.

    Attributes:
        inputs: by name, the type and shape, as in `"uint8[batch, 2, 6, 7]"`.
        outputs: the same, for the logits and then the values.
        positions: how many were given to both the file and the module.
        difference: the largest between any two of their outputs.
    """

    path: Path
    inputs: dict[str, str]
    outputs: dict[str, str]
    positions: int
    difference: float

    def __str__(self) -> str:
        return "\n".join(
            [
                f"wrote {self.path}",
                *(f"  input   {name}: {form}" for name, form in self.inputs.items()),
                *(f"  output  {name}: {form}" for name, form in self.outputs.items()),
                f"On {self.positions} positions it is within {self.difference:.1e} of the module.",
            ]
        )


def export(
    run_dir: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    game: Game | str | None = None,
    network: Network | None = None,
) -> Export:
    """Writes the newest weights of a run, which may still be in progress, as an ONNX file.

    Args:
        run_dir: the run's folder.
        out: the file, or a folder for `network.onnx`. By default, the run's folder.
        game: the run's game, unless that is a built-in one.
        network: the run's own module, as for `load_player`.

    Raises:
        RunError: if the module cannot be exported or the outputs differ. Nothing is then written.
    """
    if missing := [name for name in _PACKAGES if find_spec(name) is None]:
        raise ImportError(f'export needs {", ".join(missing)}: pip install "quickwood[export]"')
    # onnxruntime otherwise reports its use to its makers, from the moment that it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    folder = Path(run_dir).expanduser()
    manifest = read_manifest(folder)
    path = destination(folder, out, "network.onnx")
    player = load_player(folder, game=game, network=network, device=_CPU)
    module = cast(TorchEvaluator, player.evaluator).module
    # A run in progress may have saved since, and the metadata must describe the weights.
    checkpoint = cast(Checkpoint, Checkpoints(folder).load(["weights"]))
    module.load_state_dict(checkpoint.tensors["weights"])

    traced, *batches = _random_batches(player.game, (_TRACED_SIZE, *_CHECKED_SIZES))
    form = plain_form(private_copy(module, _CPU), _CPU, None)
    expected = [_module_outputs(form, batch, player.game.num_actions) for batch in batches]
    inputs = [name or "observation" for name in traced]
    outputs = [_unlike(inputs, name) for name in ("logits", "values")]
    name = describe_network(manifest["network"])
    graph = _Graph(private_copy(module, _CPU), form.input_dtype, list(traced), expected[0])
    with _failing_as(f"{name} cannot be exported to ONNX"):
        contents = _convert(graph, traced, inputs, outputs, _metadata(manifest, checkpoint))
    with _failing_as(f"onnxruntime cannot run {name} as it was exported"):
        actual = _file_outputs(contents, inputs, batches)
    difference = max(_difference(name, *pair) for pair in zip(actual, expected, strict=True))
    deliver(path, contents)
    return Export(
        path,
        dict(zip(inputs, map(_signature, traced.values()), strict=True)),
        dict(zip(outputs, map(_signature, actual[0]), strict=True)),
        sum(_CHECKED_SIZES),
        difference,
    )


class _Graph(nn.Module):
    """The module behind the casts that its evaluator makes, with outputs of fixed rank and type."""

    def __init__(
        self, module: nn.Module, dtype: torch.dtype, names: list[str], like: list[NDArray[Any]]
    ) -> None:
        super().__init__()
        self.network = module
        self.training = False
        self._dtype, self._names = dtype, names
        self._widths = [output.shape[1] for output in like]

    def forward(self, fields: list[Tensor]) -> tuple[Tensor, ...]:
        size = fields[0].shape[0]
        inputs = {
            name: widened(field, self._dtype)
            for name, field in zip(self._names, fields, strict=True)
        }
        logits, values = self.network(inputs.get("", inputs))
        if logits is None:
            logits = torch.zeros(size, self._widths[0])
        return tuple(
            output.float().reshape(size, width)
            for output, width in zip((logits, values), self._widths, strict=True)
        )


def _random_batches(game: Any, sizes: tuple[int, ...]) -> list[Fields]:
    seen = (
        {name: array.copy() for name, array in fields_of(game.observation(state)).items()}
        for seed in count()
        for state in random_game(game, Random(seed), _LONGEST_GAME)
        if is_live(game, state)
    )
    positions = list(islice(seen, sum(sizes)))
    Random(0).shuffle(positions)
    rest = iter(positions)
    groups = [list(islice(rest, size)) for size in sizes]
    return [
        {name: np.stack([fields[name] for fields in group]) for name in positions[0]}
        for group in groups
    ]


def _module_outputs(form: Form, batch: Fields, num_actions: int) -> list[NDArray[Any]]:
    size = len(next(iter(batch.values())))
    with torch.no_grad():
        logits, values = form(batch.get("", batch), size)
    if logits is None:
        logits = np.zeros((size, num_actions), np.float32)
    return [logits.reshape(size, -1), values.reshape(size, -1)]


def _unlike(taken: list[str], name: str) -> str:
    while name in taken:
        name += "_"
    return name


def _metadata(manifest: dict[str, Any], checkpoint: Checkpoint) -> dict[str, str]:
    entries = {
        "game": manifest["game"]["name"],
        **manifest["game"]["terms"],
        "network": describe_network(manifest["network"]),
        **{f"trained_{key}": round(checkpoint.state[key]) for key in ("seconds", "games", "steps")},
        "quickwood": __version__,
    }
    return {key: it if isinstance(it, str) else json.dumps(it) for key, it in entries.items()}


def _convert(
    graph: _Graph, traced: Fields, inputs: list[str], outputs: list[str], metadata: dict[str, str]
) -> bytes:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass, NameFixPass

    arguments = ([torch.from_numpy(array) for array in traced.values()],)
    shapes = ([{0: torch.export.Dim("batch")}] * len(inputs),)

    def translate(source: Any) -> Any:
        return torch.onnx.export(
            source,
            arguments,
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=shapes,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )

    program = translate(graph)
    if program.model.graph.inputs[0].shape.is_static():
        # The exporter settles for a fixed size where it meets len(x), which strict mode follows.
        program = translate(
            torch.export.export(graph, arguments, dynamic_shapes=shapes, strict=True)
        )
    NameFixPass()(program.model)  # an input may bear the name of an operation, such as "view"
    ClearMetadataAndDocStringPass()(program.model)  # its stack traces hold the user's paths
    program.model.metadata_props.update(metadata)
    contents: bytes = program.model_proto.SerializeToString()
    return contents


def _file_outputs(
    contents: bytes, inputs: list[str], batches: list[Fields]
) -> list[list[NDArray[Any]]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it logs from C++, and raises the same text
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(contents, options, ["CPUExecutionProvider"])
    return [session.run(None, dict(zip(inputs, batch.values(), strict=True))) for batch in batches]


def _difference(network: str, actual: list[NDArray[Any]], expected: list[NDArray[Any]]) -> float:
    """Each number is compared, since a softmax would let an illegal move's logit hide the rest."""
    largest = 0.0
    # Logits have a natural unit, and values have the game's.
    units = 1.0, float(abs(expected[1]).max())
    for name, got, wanted, unit in zip(("logits", "values"), actual, expected, units, strict=True):
        close = np.isclose(got, wanted, _TOLERANCE, _TOLERANCE * unit)
        if not close.all():
            raise RunError(
                f"the ONNX form of {network} gives other {name} than the module, in a batch of "
                f"{len(got)}: {got[~close][0]:.6g} for {wanted[~close][0]:.6g}. Nothing was "
                "written. Look in forward() for randomness, state kept between calls, or NaN"
            )
        finite = np.isfinite(wanted)  # a mask may be infinite
        largest = max(largest, float(abs(got[finite] - wanted[finite]).max(initial=0)))
    return largest


def _signature(array: NDArray[Any]) -> str:
    return f"{array.dtype.name}[{', '.join(['batch', *map(str, array.shape[1:])])}]"


@contextmanager
def _failing_as(problem: str) -> Iterator[None]:
    """Silences the exporter's prints, logs and warnings, and cuts its errors to their cause."""
    silent, level = io.StringIO(), logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(silent),
            redirect_stderr(silent),
        ):
            yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0][:300].rstrip(". ") or type(cause).__name__
        raise RunError(
            f"{problem}: {reason}. Let forward() use only operations that ONNX has, with no Python "
            "branch or loop that depends on a tensor's contents or on the batch's size"
        ) from error
    finally:
        logging.disable(level)
