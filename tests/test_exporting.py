"""The ONNX file gives the module's outputs, or it is not written."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from small_runs import contents, train
from torch import nn
from typer.testing import CliRunner

import quickwood as qw
from programs import run_program
from quickwood.cli.app import app
from sample_games import Altered, random_positions

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

TESTS = Path(__file__).parent
EXAMPLES = TESTS.parent / "examples"
TIC_TAC_TOE = qw.load_game("tic-tac-toe")


class Head(nn.Module):
    """One layer, which `outputs(layer, observations)` may use in any way."""

    def __init__(self, outputs=lambda layer, x: layer(x.flatten(1)).split([9, 1], 1)):
        super().__init__()
        self.layer, self.outputs = nn.Linear(18, 10), outputs

    def forward(self, observations):
        return self.outputs(self.layer, observations)


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    train("tic-tac-toe", run := tmp_path_factory.mktemp("own"), games=4, network=Head())
    return run


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    run = shutil.copytree(TESTS / "training/format_1", tmp_path_factory.mktemp("old") / "run")
    return run, CliRunner().invoke(app, ["export", str(run)])


def assert_same_search(path, player, states):
    """With a batch's observations passed straight in."""
    session = onnxruntime.InferenceSession(path)

    def evaluate(batch):
        seen = batch.observations
        return tuple(session.run(None, seen if isinstance(seen, dict) else {"observation": seen}))

    module = qw.TorchEvaluator(player.evaluator.module, "cpu", "float32")
    ours, theirs = (qw.search(player.game, states, it, simulations=0) for it in (evaluate, module))
    for one, other in zip(ours, theirs, strict=True):
        assert one.prior == pytest.approx(other.prior, abs=2e-3)
        assert one.value == pytest.approx(other.value, abs=1e-4)


def test_the_command_writes_one_file_that_searches_as_the_run_does(released):
    run, result = released
    assert result.output.splitlines()[:4] == [
        f"wrote {run / 'network.onnx'}",
        "  input   observation: uint8[batch, 2, 3, 3]",
        "  output  logits: float32[batch, 9]",
        "  output  values: float32[batch, 1]",
    ]
    assert [path.name for path in run.glob("network*")] == ["network.onnx"]
    states = random_positions(TIC_TAC_TOE, 20, 3)
    assert_same_search(run / "network.onnx", qw.load_player(run), states)


def test_the_file_describes_its_run_and_holds_no_path(released):
    path = released[0] / "network.onnx"
    session = onnxruntime.InferenceSession(path)
    expected = {"game": "tic-tac-toe", "num_players": "2", "trained_games": "20"}
    assert expected.items() <= session.get_modelmeta().custom_metadata_map.items()
    assert [each.shape[0] for each in session.get_inputs() + session.get_outputs()] == ["batch"] * 3
    assert b".py" not in path.read_bytes()


def test_the_example_plays_and_never_imports_torch(released):
    arguments = ["", "tic-tac-toe", str(released[0] / "network.onnx"), "--games=4"]
    lines = run_program(f"""
        import runpy, sys
        sys.argv = {arguments}
        runpy.run_path({str(EXAMPLES / "onnx_player.py")!r}, run_name="__main__")
        print([name for name in sys.modules if name.partition(".")[0] == "torch"])
    """).splitlines()
    assert lines[0].startswith("4 games")
    assert lines[1] == "[]"


def test_an_lstm_takes_its_tokens_by_name(tmp_path, capfd):
    own = {"game": f"{EXAMPLES}/text_game.py:House", "network": f"{EXAMPLES}/text_game.py:Reader"}
    player = train(own["game"], tmp_path, games=4, network=own["network"])
    written = qw.export(tmp_path, **own)
    assert capfd.readouterr() == ("", "")
    assert written.inputs == {"quest": "int32[batch, 16]", "scene": "int32[batch, 16]"}
    states = [player.game.next_state(player.game.initial_state(), seed) for seed in range(9)]
    assert_same_search(written.path, player, states)


def test_parts_of_any_type_keep_names_that_the_graph_uses_too(tmp_path):
    def observation(state):
        board = TIC_TAC_TOE.observation(state)
        return {"view": board > 0, "values": board / 3, "linear": np.int64(board.sum())}

    game = Altered(TIC_TAC_TOE, observation=observation)
    player = train(game, tmp_path, games=4, symmetries=False)
    written = qw.export(tmp_path, game=game)
    assert list(written.outputs) == ["logits", "values_"]
    assert_same_search(written.path, player, random_positions(game, 9, 3))


def test_a_module_may_use_len_and_squeeze_and_give_no_logits(own_run, tmp_path):
    network = Head(lambda layer, x: (None, layer(x.view(len(x), -1))[:, 9:].squeeze().tanh()))
    written = qw.export(own_run, tmp_path / "value.onnx", network=network)
    player = qw.load_player(own_run, network=network)
    assert_same_search(written.path, player, random_positions(TIC_TAC_TOE, 9, 3))


def branching(layer, x):
    return layer((x if x.sum() > 0 else -x).flatten(1)).split([9, 1], 1)


def wrong_for_one_position(layer, x):
    logits, values = layer(x.flatten(1)).split([9, 1], 1)
    return logits, values + (not torch.compiler.is_exporting() and len(x) == 1) / 50


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (branching, "^Head cannot be exported to ONNX: .*data-dependent.*no Python branch.*$"),
        (wrong_for_one_position, "other values than the module, in a batch of 1"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_old_file(own_run, tmp_path, capfd, outputs, message):
    (out := tmp_path / "old.onnx").write_bytes(b"old")
    with pytest.raises(qw.RunError, match=message):
        qw.export(own_run, out, network=Head(outputs))
    assert contents(tmp_path) == {out: b"old"}
    assert capfd.readouterr() == ("", "")


def test_what_is_missing_is_named(own_run, monkeypatch):
    with pytest.raises(qw.RunError, match="your own network, Head"):
        qw.export(own_run)
    with pytest.raises(qw.RunError, match="belongs to the run"):
        qw.export(own_run, own_run / "checkpoints/000000/weights.safetensors", network=Head())
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(ImportError, match=r'needs onnxscript: pip install "quickwood\[export\]"'):
        qw.export(own_run, network=Head())
