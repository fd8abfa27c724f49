"""Any text is read or refused clearly: the names of games, sizes, settings and lines of moves."""

from random import Random

import pytest
from oddities import EFFORT, attempt, mangled, odd_values

import quickwood as qw
from command_line import quickwood
from quickwood.arguments import size
from quickwood.games import is_built_in
from quickwood.showing.reading import read_moves
from quickwood.training.settings import changes_from, parse_overrides

PIECES = [
    *"()[]{},;:=#'\"\\/~.-+*_ \t\r\n\0é٣²\udc80\ufeff\x1b",
    *("0", "9", "1e999", "9" * 5000, "0x" + "f" * 5000, "True", "None", "**{}", "size=3,"),
    *("(" * 500, "[" * 3000, "-" * 10_000, " " * 30_000, "1" * 30_000, "1+" * 5000),
]
SPECS = [
    "go(size=9, komi=6.5)",
    "kalah(pits=3,seeds=2)",
    "2048(max_tile=64)",
    "nine-mens-morris(max_moves=9)",
    "othello(size=6)",
    "absent/my_game.py:MyGame(3)",
    "~absent/libgame.so:hex(size=3)",
]


def texts(samples, count):
    random = Random(0)
    return [mangled(random.choice(samples), random, PIECES) for _ in range(count * EFFORT)]


def load(spec):
    try:
        return qw.load_game(spec)
    except (ModuleNotFoundError, OSError):  # these name what is missing
        return None


def test_a_game_that_loads_is_loaded_again_from_its_name():
    loaded = 0
    for spec in [*texts(SPECS, 1000), *odd_values()]:
        known = is_built_in(spec)
        if game := attempt(load, spec):
            assert known
            assert qw.load_game(game.name).initial_state() == game.initial_state()
            loaded += 1
    assert loaded > 10


@pytest.mark.parametrize("spec", ["go(size=9, size=7)", "go(**{'size': 9})", ".games:Nim"])
def test_a_name_with_no_one_meaning_is_refused(spec):
    with pytest.raises(ValueError, match="cannot read"):
        qw.load_game(spec)


def test_a_size_is_a_count_of_bytes():
    for value in [*texts(["64MiB", "1.5 GB", "100"], 500), *odd_values()]:
        assert 0 <= (attempt(size, "memory", value) or 0) <= 2**60


def test_settings_are_read_or_refused(tmp_path):
    path = tmp_path / "settings.toml"
    lines = ["games = 20", "window = 0.5", 'network = "mlp(width=8)"', "ladder = false"]
    for text in texts(lines, 300):
        path.write_bytes(text.encode(errors="surrogateescape"))
        attempt(changes_from, path)
        attempt(lambda text: changes_from(parse_overrides([text])), text)
    for value in odd_values():
        attempt(changes_from, value)
        for name in qw.Settings.model_fields:
            attempt(changes_from, {name: value})


@pytest.mark.parametrize(
    ("spec", "line"),
    [
        ("connect-four", "4453"),
        ("go(size=5)", "c3, pass; #4"),
        ("2048", "[#0] [#3] up left"),
        ("nine-mens-morris", "a7 b6 d7 d6 g7 xb6"),
    ],
)
def test_a_line_of_moves_that_is_read_is_legal(spec, line):
    game = qw.load_game(spec)
    for text in texts([line], 60):
        if history := attempt(read_moves, game, text, seed=0):
            state = game.initial_state()
            for step in history.steps:
                state = game.next_state(state, step.action)
            assert state == history.state


def test_settings_that_were_copied_from_a_web_page_are_read(tmp_path):
    text = 'games = 8\r\nnetwork = "mlp(width=8, blocks=1)"'.replace(" ", "\N{NO-BREAK SPACE}")
    (path := tmp_path / "mes réglages.toml").write_text(text, "utf-8-sig")
    assert changes_from(path) == {"games": 8, "network": "mlp(width=8, blocks=1)"}


def test_a_command_refuses_any_text_without_a_traceback():
    for text in texts(SPECS[:5], 20):
        for arguments in ([text], ["connect-four", "--moves", text]):
            assert "Traceback" not in quickwood("analyze", *arguments, "--simulations", 2).err
