import sys

import pytest

import quickwood as qw

SOURCE = """
from __future__ import annotations
import dataclasses
from sample_games import Nim
from heap_sizes import HEAPS

@dataclasses.dataclass
class MyGame(Nim):
    heaps: tuple = HEAPS
    label: str = ""
    num_actions = 8
"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "heap_sizes.py").write_text("HEAPS = (1, 2)")
    (tmp_path / "my_game.py").write_text(SOURCE)
    return tmp_path / "my_game.py"


def test_a_game_loads_from_a_file_that_imports_its_neighbours(path):
    game = qw.load_game(f"{path}:MyGame")
    assert qw.Player(game).think(game.initial_state()).proven == 1


def test_a_spec_passes_plain_arguments(path):
    game = qw.load_game(f"{path}:MyGame((2, 2), label='a:b (c)')")
    assert (game.heaps, game.label) == ((2, 2), "a:b (c)")


def test_a_game_loads_from_a_module():
    assert qw.load_game("sample_games:Nim(heaps=[1, 3])").heaps == (1, 3)


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("connect4", ValueError, "did you mean 'connect-four'"),
        ("connect-four(size=9)", ValueError, "no parameters"),
        ("", ValueError, "cannot read"),
        ("my_game.py", ValueError, "names no class"),
        ("missing.py:Game", FileNotFoundError, "missing.py"),
        ("missing_module:Game", ModuleNotFoundError, "missing_module"),
        ("sample_games:Chess", ValueError, "no class 'Chess'.*Nim"),
        ("sample_games:Nim(heaps=print(1))", ValueError, "plain values"),
        ("sample_games:Nim(heaps=", ValueError, "cannot read"),
        ("collections:Counter", qw.GameError, "not a game"),
        (None, TypeError, "text"),
    ],
)
def test_a_bad_spec_is_explained(spec, error, message):
    with pytest.raises(error, match=message):
        qw.load_game(spec)
