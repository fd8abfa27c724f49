"""`quickwood train`, ended by signals."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pyarrow.parquet as pq
import pytest

from command_line import heed_ctrl_c, quickwood

QUICK = ["checkpoint_seconds=0.05", "simulations=8", "batch_size=64", "tensorboard=false"]
# Loads torch once, and runs the command in a child for each request, right to Python's own exit.
FORKER = """
import os, sys
import torch._dynamo, quickwood.training
from quickwood.cli import main

for request in sys.stdin.buffer:
    if request == b"wait\\n":
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    elif child := os.fork():
        print(child, flush=True)
    else:
        os.dup2(2, 1)
        main()
"""


def training(run, *budget):
    return ["train", "tic-tac-toe", "--run", run, *budget, *(f"--set={each}" for each in QUICK)]


def newest(run):
    return max((int(path.name) for path in run.glob("checkpoints/*[0-9]")), default=-1)


@pytest.fixture
def errors(tmp_path_factory):
    return tmp_path_factory.mktemp("output") / "errors.txt"


@pytest.fixture
def forker(tmp_path, errors):
    command = [sys.executable, "-c", FORKER, *map(str, training(tmp_path, "--minutes", "1"))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        errors.open("w") as log,
        subprocess.Popen(command, preexec_fn=heed_ctrl_c, stderr=log, **pipes) as process,
    ):
        yield process
        for child in psutil.Process(process.pid).children():
            child.kill()


def ask(forker, request):
    print(request, file=forker.stdin, flush=True)
    return forker.stdout.readline()


def test_a_run_resumes_after_each_way_of_ending_it(tmp_path, forker, errors):
    endings = [
        [signal.SIGKILL],
        [signal.SIGINT],
        [signal.SIGINT] * 2,
        [signal.SIGTERM],
        [signal.SIGKILL],
    ]
    for numbers in endings:
        wanted, held = newest(tmp_path) + 3, set(tmp_path.glob("replay/*.parquet"))
        pid = int(ask(forker, "fork"))
        while newest(tmp_path) < wanted or (
            numbers == [signal.SIGKILL] and not any(tmp_path.glob("checkpoints/*.partial"))
        ):
            assert psutil.Process(pid).status() != psutil.STATUS_ZOMBIE, errors.read_text()
            time.sleep(0.001)
        for number in numbers:
            os.kill(pid, number)
            time.sleep(0.005)
        assert int(ask(forker, "wait")) in (-numbers[0], 128 + numbers[0])
        assert "Traceback" not in errors.read_text()
        assert "damaged" not in errors.read_text()
        assert held <= set(tmp_path.glob("replay/*.parquet"))
    games = pq.read_table(sorted(tmp_path.glob("replay/*.parquet")))["game"].to_pylist()
    assert games == sorted(games)

    result = quickwood(*training(tmp_path, "--games", games[-1] + 50))
    assert "resuming after" in result.out
    assert "games/s" in result.out
    assert "\x1b" not in result.out
    reports = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert reports[-1]["games"] == games[-1] + 50
    assert not list(tmp_path.rglob("*.partial"))
    result = quickwood(
        "match", "tic-tac-toe", f"{tmp_path}:2000", "random", "--games", 20, "--seed", 0
    )
    assert " 0 losses; Elo +" in result.out
