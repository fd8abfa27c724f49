import json
from pathlib import Path

import numpy as np
import pytest
import small_runs

import quickwood as qw
from quickwood.training.settings import changes_from, parse_overrides
from sample_games import Altered

TEXT = "# réglages\nsimulations = 32\nlearning_rate = 1e-3\nminutes = 5\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "mes réglages.toml"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert changes_from(path) == {"simulations": 32, "learning_rate": 1e-3, "minutes": 5}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"simulatons = 3", "did you mean 'simulations'"),
        (b"[train]\nminutes = 3", r"in no \[table\]"),
        (b"batch_size = 0", "batch_size = 0: .*greater than 1"),
        (b"simulations = true", "simulations = True: .*integer"),
        (b"minutes = nan", "minutes = nan"),
        (b"algorithm = gumbel", "not valid TOML.*line 1"),
        (TEXT.encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, contents, message):
    (path := tmp_path / "settings.toml").write_bytes(contents + b"\n")
    with pytest.raises(qw.RunError, match=rf"settings\.toml: .*{message}"):
        changes_from(path)


def test_overrides_take_numbers_switches_and_bare_words():
    texts = ["batch-size=64", "ladder=False", "algorithm = gumbel", "network=mlp(width=8)"]
    expected = {"batch_size": 64, "ladder": False, "algorithm": "gumbel", "network": "mlp(width=8)"}
    assert changes_from(parse_overrides(texts)) == expected


def test_settings_objects_and_numpy_numbers_are_taken():
    assert (
        changes_from(qw.Settings(reuse=2)) == changes_from({"reuse": np.float32(2)}) == {"reuse": 2}
    )


def test_a_games_own_settings_replace_the_defaults_and_yield_to_the_users(tmp_path):
    game = Altered(qw.load_game("tic-tac-toe"), training_settings={"reuse": 2, "simulations": 500})
    small_runs.train(game, tmp_path, games=4)
    stored = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert (stored["reuse"], stored["simulations"]) == (2, small_runs.SMALL["simulations"])

    game.training_settings = {"resue": 2}
    with pytest.raises(qw.RunError, match=r"training_settings.*did you mean 'reuse'"):
        small_runs.train(game, tmp_path / "other")


def test_a_faulty_game_is_refused_before_a_run_starts_unless_the_check_is_off(tmp_path):
    sound = qw.load_game("tic-tac-toe")
    game = Altered(sound, symmetries=lambda cells: [(cells[:, ::-1], np.arange(9))])
    with pytest.raises(qw.GameError, match="symmetries"):
        qw.train(game, tmp_path / "run")
    assert not (tmp_path / "run").exists()
    for name, other in (("check", "symmetries"), ("symmetries", "check")):
        small_runs.train(game, tmp_path / name, games=4, **{name: False, other: True})
        assert small_runs.state_of(tmp_path / name)["games"] == 4


@pytest.mark.parametrize(
    ("game", "asked", "expected"),
    [
        ("connect-four", {}, ("puct", 64)),
        ("nine-mens-morris", {}, ("gumbel", 16)),
        (f"{Path(__file__).parents[2]}/examples/grid_world.py:GridWorld", {}, ("gumbel", 16)),
        ("nine-mens-morris", {"simulations": 5}, ("gumbel", 5)),
        ("nine-mens-morris", {"algorithm": "puct"}, ("puct", 64)),
    ],
)
def test_a_long_or_scored_game_gets_gumbel_search_by_default(tmp_path, game, asked, expected):
    qw.train(game, tmp_path, minutes=0.001, config=asked | {"check": False}, quiet=True)
    settings = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert (settings["algorithm"], settings["simulations"]) == expected
