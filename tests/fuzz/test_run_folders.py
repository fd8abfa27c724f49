"""A damaged run folder opens, or is refused clearly and left as it was."""

import copy
import json
import os
import shutil
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from random import Random

import pytest
import torch
from oddities import EFFORT, attempt, mangled
from small_runs import checkpoints, contents, shards, state_of, stored_games, train

import quickwood as qw
from command_line import quickwood
from quickwood.reporting.history import History
from quickwood.training import survey

ORIGINAL = Path(__file__).parents[1] / "training" / "format_1"
MANIFEST = json.loads((ORIGINAL / "run.json").read_text())
ABSENT = object()
VALUES = [
    *(ABSENT, None, True, 0, -1, 3, 10**5, 10**9, 10**400, 0.5, 1e308, float("nan")),
    *("", "own", "os:system", "\udc80", [], [10**9], [[]], {}, {"a": 1}),
]
PIECES = [b"\0", b"\xff", b"\n", b'"', b"-", b"1e999", b"9" * 5000, b"[" * 100_000, b"\xef\xbb\xbf"]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(survey, "_SECONDS", 0.002)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def fresh(tmp_path):
    def fresh():
        shutil.rmtree(run := tmp_path / "run", ignore_errors=True)
        shutil.copytree(ORIGINAL, run)
        game = MANIFEST["game"] | {"play": MANIFEST["game"]["play"][:2]}
        (run / "run.json").write_text(json.dumps(MANIFEST | {"game": game}))
        return run

    return fresh


def plays(run):
    player = qw.load_player(run, simulations=2)
    return player.act(player.game.initial_state()) in range(9)


def resumes(run, games=24):
    qw.train("tic-tac-toe", run, config={"games": games, "check": False}, quiet=True)
    assert state_of(run)["games"] >= games
    return True


def use(run, *, training=True):
    """Whether it could be trained on."""
    before = contents(run)
    attempt(plays, run)
    resumed = training and attempt(resumes, run)
    assert resumed or contents(run) == before
    return resumed


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(1, len(value))):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def test_any_value_in_the_manifest(fresh):
    cases = [(place, value) for place in places(MANIFEST) for value in VALUES]
    for (*parents, key), value in Random(0).sample(cases, min(len(cases), 60 * EFFORT)):
        path = fresh() / "run.json"
        manifest = json.loads(path.read_text())
        holder = reduce(getitem, parents, manifest)
        holder.pop(key) if value is ABSENT else holder.__setitem__(key, value)
        path.write_text(json.dumps(manifest))
        print(parents, key, repr(value)[:40])
        # Such a setting is allowed, and takes hours or makes the loss NaN.
        extreme = parents == ["settings"] and value in (10**5, 10**9)
        use(path.parent, training=not extreme)


def test_any_damage_to_a_file(fresh):
    random = Random(0)
    names = sorted(path.relative_to(ORIGINAL) for path in ORIGINAL.rglob("*") if path.is_file())
    for name in names * 3 * EFFORT:
        path = (run := fresh()) / name
        path.write_bytes(mangled(path.read_bytes(), random, PIECES))
        assert use(run) or name.suffix in (".json", ".safetensors")


@pytest.mark.parametrize(
    "replacement",
    [None, Path.touch, Path.mkdir, lambda path: path.symlink_to("absent")],
    ids=["nothing", "file", "folder", "link"],
)
def test_any_part_may_be_missing_or_of_another_kind(fresh, replacement):
    for name in sorted(path.relative_to(ORIGINAL) for path in ORIGINAL.rglob("*")):
        path = (run := fresh()) / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        if replacement:
            replacement(path)
        print(name)
        use(run)


def test_stray_files_are_passed_over(fresh):
    run = fresh()
    for name in ("checkpoints/000000", "checkpoints/²", "replay/._0-9-9-00000000.parquet"):
        (run / name).touch()
    shutil.copy(shards(run)[0], shards(run)[0].with_suffix(".parquet (copy)"))
    for games in (24, 28, 32):
        resumes(run, games)
    (run / "replay/._0-9-9-00000000.parquet").unlink()
    assert stored_games(run) == list(range(32))


@pytest.mark.parametrize("counts", ["0-9000000000-20", f"0-{10**30}-20", "70-63-20"])
def test_a_shard_is_not_taken_at_its_name(fresh, caplog, counts):
    (shard,) = shards(run := fresh())
    shard.rename(shard.with_name(f"{counts}-{shard.name.rpartition('-')[2]}"))
    for games in (24, 28):
        resumes(run, games)
    assert "is damaged" in caplog.text
    assert stored_games(run) == list(range(20, 28))


def test_a_shard_of_another_game_is_set_aside(fresh, tmp_path, caplog):
    train("kalah(pits=2, seeds=1)", tmp_path / "other", games=4)
    shutil.copy(shards(tmp_path / "other")[0], (run := fresh()) / "replay")
    resumes(run, 40)
    assert "observations are not this run's" in caplog.text


def test_a_run_without_its_replay_goes_on_learning_from_its_checkpoint(fresh):
    shutil.rmtree((run := fresh()) / "replay")
    steps = state_of(run)["steps"]
    resumes(run, 30)
    assert stored_games(run) == list(range(20, 30))
    assert state_of(run)["steps"] > steps


def test_a_checkpoint_that_is_replaced_while_it_is_read_is_not_damaged(fresh, monkeypatch, caplog):
    (old,) = checkpoints(run := fresh())
    expected, read = qw.load_player(run).evaluator.module.state_dict(), Path.read_bytes

    def overtaken(path):
        if path.parent == old:
            old.rename(old.with_name("000007"))
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", overtaken)
    torch.testing.assert_close(qw.load_player(run).evaluator.module.state_dict(), expected)
    assert not caplog.text


@pytest.mark.parametrize(
    "edit", [{"observation_shape": [3, 3, 3]}, {"width": 0}, {"width": 10**7}, {"blocks": 10**9}]
)
def test_a_network_that_cannot_be_the_runs_is_never_built(fresh, edit):
    manifest = json.loads((path := fresh() / "run.json").read_text())
    manifest["network"]["arguments"] |= edit
    path.write_text(json.dumps(manifest))
    for call in (plays, resumes):
        with pytest.raises(qw.RunError, match=r"is damaged|not enough memory"):
            call(path.parent)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("seed", range(2 * EFFORT))
def test_a_report_is_made_of_any_figures(fresh, seed):
    random, path = Random(seed), fresh() / "metrics.jsonl"
    reports = [json.loads(path.read_text()) for _ in range(40)]
    for number, report in enumerate(reports, 1):
        report |= {total: report[total] * number for total in ("seconds", "games", "steps")}
        report["ladder"] = {"network": {"random": 0.5}, "search": {"random": 1.0}}
        for *parents, key in random.sample(list(places(report)), 4):
            with suppress(LookupError, TypeError):  # an earlier change has removed the place
                reduce(getitem, parents, report)[key] = copy.deepcopy(random.choice(VALUES[1:]))
    path.write_text("".join(json.dumps(report) + "\n" for report in reports))
    result = quickwood("report", path.parent)
    assert result.code == 0, result.err


def test_a_command_says_in_one_line_what_is_damaged(fresh):
    (path := fresh() / "run.json").write_text(json.dumps(MANIFEST | {"game": {"name": 5}}))
    before, run = contents(path.parent), path.parent
    for command in (
        *([name, run] for name in ("report", "export", "analyze", "play")),
        ["match", run, "random"],
        ["train", "tic-tac-toe", "--run", run, "--set", "check=false"],
    ):
        code, _, error = quickwood(*command)
        assert (code, error.count("\n")) == (1, 1)
        assert f"{path} is damaged: game.name = 5" in error
    assert contents(run) == before


def test_a_line_of_metrics_that_is_nested_without_end_is_passed_over(fresh):
    with ((run := fresh()) / "metrics.jsonl").open("a") as file:
        file.write("[" * 100_000 + "\n")
    history = History(run)
    assert (history.unreadable, history.last("games")) == (1, 20)


@pytest.mark.parametrize(
    "network", ["mlp(blocks=1000000000)", "mlp(width=0)", "resnet(channels=0)"]
)
def test_a_stock_network_of_no_sound_size_is_refused(tmp_path, network):
    with pytest.raises(qw.RunError, match="must be from"):
        train("tic-tac-toe", tmp_path / "run", network=network)
