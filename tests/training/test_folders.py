"""What a run's folder keeps, and what it refuses."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from small_runs import (
    Linear,
    checkpoints,
    contents,
    flip_a_byte,
    shards,
    state_of,
    stored_games,
    train,
)

import quickwood as qw
from programs import run_program
from quickwood.training.folder import claim
from sample_games import Altered, Corridor, Nim


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train("tic-tac-toe", folder, games=60)
    train("tic-tac-toe", folder, games=120)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "moved é run"))


def test_a_moved_run_gives_a_move_in_a_fresh_process(run):
    source = f"""
        import quickwood as qw
        player = qw.load_player({str(run)!r}, simulations=10)
        print(player.act(player.game.initial_state()))
    """
    assert int(run_program(source)) in range(9)


def test_a_run_in_format_1_opens_whole(tmp_path):
    run = Path(shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "run"))
    stored = safetensors.torch.load_file(checkpoints(run)[-1] / "weights.safetensors")
    loaded = qw.load_player(run).evaluator.module.state_dict()
    assert all(torch.equal(stored[name], loaded[name]) for name in stored | loaded)
    steps = state_of(run)["steps"]
    qw.train("tic-tac-toe", run, config={"games": 40}, quiet=True)
    assert stored_games(run) == list(range(40))
    assert state_of(run)["steps"] > steps > 0


def test_a_run_holds_only_data(run):
    suffixes = {path.suffix for path in run.rglob("*") if path.is_file()}
    assert suffixes == {".json", ".jsonl", ".parquet", ".safetensors"}


def test_resuming_keeps_the_optimiser_the_counters_and_the_shards(run):
    before, earlier = state_of(run), {path: path.read_bytes() for path in shards(run)}
    qw.train("tic-tac-toe", run, config={"games": 200}, quiet=True)
    after = state_of(run)
    tensors = safetensors.torch.load_file(checkpoints(run)[-1] / "training.safetensors")
    assert {int(step) for name, step in tensors.items() if name.endswith("/step")} == {
        after["steps"]
    }
    assert after["steps"] > before["steps"]
    assert after["seconds"] > before["seconds"]
    assert stored_games(run) == list(range(200))
    assert all(path.read_bytes() == held for path, held in earlier.items())


def test_a_run_whose_budget_is_spent_is_left_alone(run):
    before = contents(run)
    train("tic-tac-toe", run, games=120)
    assert contents(run) == before


@pytest.mark.parametrize("name", ["weights.safetensors", "training.safetensors", "state.json"])
@pytest.mark.parametrize("damage", [flip_a_byte, Path.unlink, lambda path: os.truncate(path, 9)])
def test_a_damaged_checkpoint_falls_back_and_says_so(run, caplog, name, damage):
    *_, earlier, newest = checkpoints(run)
    damage(newest / name)
    qw.load_player(run)
    train("tic-tac-toe", run, games=130)
    assert f"{newest} is damaged" in caplog.text
    assert f"falling back to {earlier.name}" in caplog.text
    assert stored_games(run) == list(range(130))


def test_a_run_with_no_whole_checkpoint_is_not_started_over(run):
    for checkpoint in checkpoints(run):
        flip_a_byte(checkpoint / "weights.safetensors")
    before = contents(run)
    with pytest.raises(qw.RunError, match="no checkpoint is whole"):
        train("tic-tac-toe", run, games=200)
    assert contents(run) == before


def test_a_damaged_shard_is_named_and_kept(run, caplog):
    flip_a_byte(shard := shards(run)[-1])
    train("tic-tac-toe", run, games=160)
    assert f"{shard} is damaged" in caplog.text
    assert shard.with_suffix(".parquet.damaged").exists()
    assert state_of(run)["games"] == 160


def test_a_torn_line_of_metrics_is_dropped(run):
    with (run / "metrics.jsonl").open("a") as file:
        file.write('{"seconds": 1')
    train("tic-tac-toe", run, games=130)
    reports = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert {60, 120, 130} <= {report["games"] for report in reports}


@pytest.mark.parametrize("writes", range(8))
def test_a_full_disk_stops_the_run_and_it_resumes(run, monkeypatch, writes):
    left = iter(range(writes))

    def sync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(qw.RunError, match="No space left"):
            train("tic-tac-toe", run, games=150)
    assert not list(run.rglob("*.partial"))
    train("tic-tac-toe", run, games=160)
    assert stored_games(run) == list(range(160))


def test_a_nan_loss_leaves_the_last_good_checkpoint(tmp_path):
    class Poisoned(Linear):
        def forward(self, observations):
            logits, values = super().forward(observations)
            return logits, values * (torch.nan if self.training else 1)

    train("tic-tac-toe", tmp_path, network=Linear())
    before = state_of(tmp_path)
    with pytest.raises(qw.RunError, match="loss is nan"):
        train("tic-tac-toe", tmp_path, games=200, network=Poisoned())
    assert state_of(tmp_path) == before


def refused(folder, message, *arguments, **settings):
    before = contents(folder)
    with pytest.raises(qw.RunError, match=message):
        train(*arguments, folder, **{"games": 500} | settings)
    assert contents(folder) == before


def test_another_game_or_network_is_refused(run):
    refused(run, "tic-tac-toe, not of connect-four", "connect-four")
    refused(run, r"holds a run of mlp\(width=32", "tic-tac-toe", network="mlp(width=64)")
    refused(run, "not the run's network", "tic-tac-toe", network=Linear())


@pytest.mark.parametrize(
    "edit",
    [
        {"returns": lambda state: Nim().returns(state)[::-1]},
        {"legal_actions": lambda state: Nim().legal_actions(state)[:5]},
        {"observation": lambda state: Nim().observation(state)[::-1]},
        {"observation": lambda state: Nim().observation(state)[None]},
        {"discount": 0.5},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_edited_rules_are_refused(tmp_path, edit):
    train(Altered(Nim()), tmp_path, games=10)
    refused(tmp_path, "rules were edited", Altered(Nim(), **edit))


def test_an_edit_that_leaves_the_rules_alone_is_accepted(tmp_path):
    train(Nim(), tmp_path, games=10)
    train(Altered(Nim(), render=str), tmp_path, games=20)
    assert state_of(tmp_path)["games"] == 20


@pytest.mark.parametrize("name", ["thesis.tex", "run.json", ".git"])
def test_other_files_are_refused(tmp_path, name):
    (tmp_path / name).write_text("{}")
    refused(tmp_path, "other files|not quickwood's", "tic-tac-toe")


def test_a_run_in_progress_is_refused_and_can_be_played(run):
    with claim(run):
        refused(run, "in progress", "tic-tac-toe")
        assert qw.load_player(run).game.num_actions == 9


def test_a_newer_format_is_refused(run):
    manifest = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(manifest | {"format": 99}))
    refused(run, "format 99", "tic-tac-toe")


@pytest.mark.parametrize("setting", ["batch_size", "parallel_games"])
def test_a_run_that_cannot_fit_in_memory_is_refused_with_the_sum(tmp_path, setting):
    with pytest.raises(qw.RunError, match=r"not enough memory.* \+ .* = .* MiB are free"):
        train("tic-tac-toe", tmp_path / "run", **{setting: 4 * 10**9})
    assert not any(tmp_path.iterdir())


def test_a_run_that_cannot_fit_on_disk_is_refused_with_the_sum(tmp_path):
    refused(
        tmp_path, "not enough disk.*positions x", "tic-tac-toe", games=10**15, max_positions=10**15
    )


def test_a_huge_stock_network_is_refused_before_it_is_built(tmp_path):
    refused(tmp_path, "not enough memory", "tic-tac-toe", network="mlp(width=100000, blocks=100)")


def test_opening_a_run_asks_for_the_users_own_code(tmp_path):
    game = Altered(qw.load_game("tic-tac-toe"))
    train(game, tmp_path, games=10, network=Linear)
    with pytest.raises(qw.RunError, match="your own game, tic-tac-toe: pass it as game="):
        qw.load_player(tmp_path)
    with pytest.raises(qw.RunError, match="Linear: pass it as network="):
        qw.load_player(tmp_path, game=game)
    with pytest.raises(qw.RunError, match="not the run's network"):
        qw.load_player(tmp_path, game=game, network=Linear(hidden=3))


def test_a_broken_game_or_network_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(qw.GameError, match="no observation"):
        train(Corridor(3), tmp_path / "run")
    with pytest.raises(qw.EvaluatorError, match="logits of shape"):
        train("connect-four", tmp_path / "run", network=Linear())
    assert not any(tmp_path.iterdir())
