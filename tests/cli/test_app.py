"""What all commands share."""

import os

import pytest

import quickwood as qw
from command_line import quickwood, start
from programs import run_program
from quickwood import _core


def test_version_games_and_the_list_of_commands():
    assert quickwood("--version") == (0, f"quickwood {qw.__version__}\n", "")
    assert set(_core.built_in_games()) <= set(quickwood("games").out.split())
    assert quickwood() == quickwood("--help")


def test_help_loads_nothing_heavy_and_rollouts_need_no_torch():
    loaded = run_program("""
        import sys
        from command_line import quickwood
        from quickwood.cli.app import app

        heavy = {"torch", "numba", "pydantic", "pyarrow", "matplotlib", "rich", "ray", "onnx"}
        for command in app.registered_commands:
            assert "Usage" in quickwood(command.callback.__name__, "--help").out
        print(heavy & sys.modules.keys())
        assert quickwood("play", "tic-tac-toe", typed="4\\nhint").code == 0
        assert quickwood("analyze", "tic-tac-toe").code == 0
        assert quickwood("match", "tic-tac-toe", "rollouts:9", "random").code == 0
        print("torch" in sys.modules)
    """)
    assert loaded.splitlines() == ["set()", "False"]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("train conect-four --run run", 1, "did you mean 'connect-four'"),
        ("train missing.py:Game --run run", 1, "no file missing.py"),
        ("train tic-tac-toe --run run --set reus=2", 1, "did you mean 'reuse'"),
        ("train tic-tac-toe --run run --device gpu", 1, "device='gpu'"),
        ("train tic-tac-toe", 2, "'--run'"),
        ("match tic-tac-toe random nowhere", 1, "'nowhere' is neither"),
        ("match tic-tac-toe random", 1, "one for each seat"),
        ("match rollouts random", 1, "name the game"),
        ("ply go", 2, "quickwood --help"),
        ("play go --simulations many", 2, "quickwood play --help"),
        ("play go --seconds -1", 1, "seconds must be"),
        ("play go --seat 2", 1, "seats from 0 to 1"),
        ("play go --network net.py:Net", 1, "goes with a run's folder"),
        ("play runs/missing", 1, "no such folder"),
        ("play .", 1, "has no run.json"),
        ("play nowhere:Game", 1, "No module named 'nowhere'"),
        ("play sample_games:Endless(3)", 1, "takes no arguments"),
        ("analyze tic-tac-toe --moves 44", 1, "the legal moves are 0 1 2 3 5 6 7 8"),
        ("analyze tic-tac-toe --moves 03142", 1, "seat 0 has won"),
        ("analyze go --tree tree.png", 1, "ends in .svg"),
        ("analyze go --tree missing/tree.svg", 1, "no folder missing"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, monkeypatch, line, code, message):
    monkeypatch.chdir(tmp_path)
    result = quickwood(*line.split())
    assert (result.code, result.out, result.err.count("\n")) == (code, "", 1)
    assert message in result.err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("def Game(): return int('x')", "ValueError"),
        ("import nowhere", "ModuleNotFoundError"),
        ("raise EOFError", "EOFError"),
        ("class Game(:", "SyntaxError"),
    ],
)
def test_a_traceback_starts_in_the_users_own_code(tmp_path, source, error):
    (tmp_path / "mine.py").write_text(source)
    code, _, err = quickwood("play", f"{tmp_path}/mine.py:Game")
    assert (code, err.count('File "')) == (1, 1)
    assert 'mine.py", line 1' in err
    assert error in err.splitlines()[-1]


@pytest.mark.parametrize("line", ["games", "play 2048 --seat none --simulations 1"])
def test_a_closed_pipe_ends_a_command_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    with start(*line.split(), stdout=writer) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait(30)) == ("", 1)
