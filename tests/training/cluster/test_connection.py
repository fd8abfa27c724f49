"""A local Ray, and addresses that lead to none."""

import json
import os
import signal
import socket
import subprocess
import sys

import own_files
import psutil
import pytest
from small_runs import shards, state_of
from two_nodes import PATIENCE, hosts_of, is_alive, kill, wait_until

import quickwood as qw
from quickwood.training.cluster import connection

QUICK = ["simulations=8", "batch_size=64", "check=false", "tensorboard=false", "ladder=false"]


def test_a_local_ray_keeps_to_loopback_and_ctrl_c_saves_and_ends_it(own_ray, tmp_path):
    run = own_files.write(tmp_path) / "run"
    command = [sys.executable, "-m", "quickwood", "train", "lottery.py:Lottery", "--ray"]
    command += ["--run", "run", "--workers", "1", "--minutes", "60"]
    program = psutil.Popen(
        [*command, *(f"--set={each}" for each in [*QUICK, "checkpoint_seconds=1000"])],
        cwd=tmp_path,
        env=os.environ | {"RAY_USAGE_STATS_ENABLED": "1", "RAY_ADDRESS": "127.0.0.1:1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    family = [program]
    try:
        wait_until(lambda: shards(run) or program.poll() is not None)
        assert program.poll() is None, program.communicate()
        family += program.children(recursive=True)
        commands = " ".join(word for each in filter(is_alive, family) for word in each.cmdline())
        assert "gcs_server" in commands
        # That server is the dashboard, sends the usage reports and asks for cloud metadata.
        assert "dashboard.py" not in commands
        assert hosts_of(family) == {"127.0.0.1"}

        os.killpg(program.pid, signal.SIGINT)  # as a terminal does
        output, errors = program.communicate(timeout=PATIENCE)
        wait_until(lambda: not any(map(is_alive, family)))
    finally:
        kill(family)
    assert program.returncode == 130
    assert "self-play on Ray: workers 1" in output
    assert "stopped and saved" in errors
    assert "Traceback" not in errors
    last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    assert state_of(run)["games"] == last["games"] > 0


@pytest.fixture
def port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder


def test_an_address_that_leads_to_no_node_is_refused(own_ray, port, monkeypatch):
    address = f"127.0.0.1:{port.getsockname()[1]}"

    def refused(address, message):
        with pytest.raises(qw.RunError, match=message), connection.connected(address, cards=0):
            pass

    refused(address, f"cannot reach Ray at '{address}' .*refused")
    refused("127.0.0.1", "cannot reach Ray at '127.0.0.1' .*HOST:PORT")
    refused(f"ray://{address}", "Ray Client")
    port.listen()
    monkeypatch.setattr(connection.services, "find_node_ids", set)
    refused(address, f"this machine has none: first run `ray start --address={address}`")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 2}, "add --ray or ray=True"),
        ({"ray": True, "workers": 0}, "workers must be from 1"),
        ({"ray": True, "worker_cores": 0}, "worker_cores must be from 1"),
        ({"ray": 4}, 'ray must be True, "auto" or "HOST:PORT", got 4'),
    ],
)
def test_bad_arguments_are_refused(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        qw.train("tic-tac-toe", tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("quickwood.training.cluster")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ImportError, match=r'pip install "quickwood\[ray\]"'):
        qw.train("tic-tac-toe", tmp_path, ray=True)
