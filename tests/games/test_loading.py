import sys

import pytest

import quickwood as qw
from quickwood.games import is_built_in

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
        ("go(board_size=9)", ValueError, "no parameter 'board_size'; it takes size=19, komi=7.5"),
        ("go(9)", ValueError, "by name"),
        ("go(size=1)", ValueError, "size must be an integer from 2 to 19, got 1"),
        ("go(size=20)", ValueError, "from 2 to 19, got 20"),
        ("go(size=9.5)", ValueError, "integer.*9.5"),
        ("go(size='9')", ValueError, "integer.*'9'"),
        ("go(size=None)", ValueError, "integer.*None"),
        ("go(size=4294967305)", ValueError, "got 4294967305"),
        ("go(komi=1e999)", ValueError, "komi must be a number.*inf"),
        ("go(komi=6.3)", ValueError, "multiple of 0.5, got 6.3"),
        ("kalah(seeds=True)", ValueError, "seeds must be an integer.*True"),
        ("othello(size=7)", ValueError, "size must be one of 8, 6, got 7"),
        ("2048(max_tile=1000)", ValueError, "max_tile must be one of"),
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


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("connect-four", [" connect-four() "]),
        ("othello", ["othello(size=8)"]),
        ("go", ["go(size=19, komi=7.5)"]),
        ("go(size=9)", ["go( size = 9 )", "go(komi=7.50, size=0x9)"]),
        ("go(size=5, komi=0)", ["go(komi=-0.0, size=5)"]),
        ("go(komi=-7)", ["go(komi=-7.0)"]),
        ("kalah(pits=4, seeds=3)", ["kalah(seeds=3,pits=4)"]),
    ],
)
def test_a_game_has_one_name_however_it_is_spelled(name, spellings):
    for spec in (name, *spellings):
        assert qw.load_game(spec).name == name
        assert qw.load_game(spec).initial_state() == qw.load_game(name).initial_state()
        assert is_built_in(spec)


@pytest.mark.parametrize(
    "spec", ["Nim", "go.py:go", "libgo.so:go", "openspiel:go", "gymnasium:go", "go(", "", None]
)
def test_no_other_spec_is_built_in(spec):
    assert not is_built_in(spec)
