"""`quickwood check`, and `--compile` on the commands."""

import json
import sys
from pathlib import Path

import pytest

import command_line

EXAMPLES = Path(__file__).parents[2] / "examples"
NIM = f"{EXAMPLES}/own_game.py:Nim"


def quickwood(*arguments):
    result = command_line.quickwood(*arguments)
    return result.code, " ".join(result.out.split())


def edited_nim(folder, old, new):
    source = (EXAMPLES / "own_game.py").read_text()
    assert old in source
    (folder / "nim.py").write_text(source.replace(old, new))
    return f"{folder}/nim.py:Nim"


def test_a_sound_game_passes_with_its_gain_from_compiling():
    code, output = quickwood("check", NIM, "--seconds", 0.3, "--compile")
    assert code == 0
    assert "compiled yes: " in output
    assert "learning not tried: it needs observation" in output


def test_a_problem_exits_with_1(tmp_path):
    game = edited_nim(tmp_path, "min(3, state.stones)", "min(3, state.stones - 1)")
    code, output = quickwood("check", game, "--seconds", 1)
    assert code == 1
    assert "PROBLEM: legal_actions() is empty" in output


@pytest.mark.parametrize("flags", [[], ["--compile"]])
def test_a_game_that_does_not_compile_fails_only_if_it_must(tmp_path, flags):
    game = edited_nim(tmp_path, "return state.player", "return eval('state.player')")
    code, output = quickwood("check", game, "--seconds", 0.3, *flags)
    assert code == len(flags)
    assert "compiled no" in output
    assert "nim.py" in output


def test_without_numba_the_check_says_how_to_get_it(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("quickwood.compiling")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "numba", None)
    code, output = quickwood("check", NIM, "--seconds", 0.3)
    assert code == 0
    assert 'pip install "quickwood[compile]"' in output


def test_a_run_of_the_compiled_game_plays_with_and_without_it(tmp_path):
    pig = f"{EXAMPLES}/pig.py:Pig(target=10)"
    settings = ["--games=20", "--set=ladder=false", "--set=tensorboard=false"]
    assert quickwood("train", pig, "--compile", "--run", tmp_path, *settings)[0] == 0
    assert json.loads((tmp_path / "run.json").read_text())["game"]["name"] == "Pig"
    for flags in [], ["--compile"]:
        code, output = quickwood("match", pig, f"{tmp_path}:8", "random", "--games", 4, *flags)
        assert code == 0
        assert "4 games" in output
