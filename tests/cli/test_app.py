"""The commands, each in a process of its own."""

import json
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest

COMMAND = [sys.executable, "-m", "quickwood"]
QUICK = ["checkpoint_seconds=0.05", "simulations=8", "batch_size=64", "tensorboard=false"]


def quickwood(*arguments):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120
    )


def training(run, *budget):
    return [
        "train",
        "tic-tac-toe",
        "--run",
        str(run),
        *budget,
        *(f"--set={each}" for each in QUICK),
    ]


def heed_ctrl_c():
    """A shell makes its background jobs ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def newest(run):
    return max((int(path.name) for path in run.glob("checkpoints/*[0-9]")), default=-1)


def test_a_run_resumes_after_each_way_of_ending_it(tmp_path):
    endings = [
        [signal.SIGKILL],
        [signal.SIGINT],
        [signal.SIGINT] * 2,
        [signal.SIGTERM],
        [signal.SIGKILL],
    ]
    for numbers in endings:
        wanted, held = newest(tmp_path) + 3, set(tmp_path.glob("replay/*.parquet"))
        command = [*COMMAND, *training(tmp_path, "--minutes", "5")]
        with subprocess.Popen(
            command,
            preexec_fn=heed_ctrl_c,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            while newest(tmp_path) < wanted or (
                numbers == [signal.SIGKILL] and not any(tmp_path.glob("checkpoints/*.partial"))
            ):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.001)
            for number in numbers:
                process.send_signal(number)
                time.sleep(0.005)
            errors = process.communicate(timeout=30)[1]
        assert process.returncode in (-numbers[0], 128 + numbers[0])
        assert "Traceback" not in errors
        assert "damaged" not in errors
        assert held <= set(tmp_path.glob("replay/*.parquet"))
    games = pq.read_table(sorted(tmp_path.glob("replay/*.parquet")))["game"].to_pylist()
    assert games == sorted(games)

    result = quickwood(*training(tmp_path, "--games", games[-1] + 50))
    assert "resuming after" in result.stdout
    assert "games/s" in result.stdout
    assert "\x1b" not in result.stdout
    reports = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert reports[-1]["games"] == games[-1] + 50
    assert not list(tmp_path.rglob("*.partial"))
    result = quickwood(
        "match", "tic-tac-toe", f"{tmp_path}:2000", "random", "--games", 20, "--seed", 0
    )
    assert " 0 losses; Elo +" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "conect-four", "--run", "run"], "did you mean 'connect-four'"),
        (["train", "missing.py:Game", "--run", "run"], "no file missing.py"),
        (["train", "tic-tac-toe", "--run", "run", "--set", "reus=2"], "did you mean 'reuse'"),
        (["train", "tic-tac-toe", "--run", "run", "--device", "gpu"], "device='gpu'"),
        (["match", "tic-tac-toe", "random", "nowhere"], "'nowhere' is neither"),
        (["match", "tic-tac-toe", "random"], "one for each seat"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = quickwood(*arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not any(tmp_path.iterdir())
