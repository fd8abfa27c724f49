"""Runs on a real cluster, whose nodes are all on loopback."""

import json
import shutil
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import own_files
import psutil
import pyarrow.parquet as pq
import pytest
import ray
import torch
from small_runs import SMALL, shards, state_of
from two_nodes import Nodes, hosts_of, is_alive, kill, wait_until

import quickwood as qw
from quickwood.training.architecture import build_own
from quickwood.training.cluster import fleet
from quickwood.training.cluster.connection import connected
from quickwood.training.cluster.request import Request
from quickwood.training.survey import survey_game

CONFIG = SMALL | {"network": "auto", "opening_moves": 0, "parallel_games": 4, "reuse": 1}


@pytest.fixture(scope="module")
def nodes(own_ray):
    nodes = Nodes(own_ray)
    yield nodes
    nodes.close()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield own_files.write(tmp_path / "project")
    for name in [name for name in sys.modules if "lottery" in name]:
        del sys.modules[name]


@pytest.fixture
def train(nodes, project, tmp_path):
    def train(games, **options):
        return qw.train(
            f"{project}/lottery.py:Lottery({str(tmp_path)!r})",
            tmp_path / "run",
            network=f"{project}/lottery_net.py:Net",
            config=CONFIG | {"games": games},
            quiet=True,
            **{"ray": nodes.address} | options,
        )

    return train


def draws(run):
    """Of each stored game, the first observation, which holds its 60 random bits."""
    return pq.read_table(shards(run))["observation"].to_pylist()[::2] if shards(run) else []


def workers_of(nodes):
    alive = filter(is_alive, nodes.processes())
    return [process for process in alive if process.name().startswith("ray::Worker")]


def test_a_cluster_without_room_is_refused_before_anything_is_written(
    train, nodes, tmp_path, monkeypatch
):
    with pytest.raises(qw.RunError, match=r"needs 2 of its CPUs.*they have 1 CPUs"):
        train(10, worker_cores=2)
    assert not ray.is_initialized()

    monkeypatch.setattr(fleet, "_FREEING_SECONDS", 0)
    with connected(nodes.address, cards=0):
        ray.util.placement_group([{"CPU": 1}] * int(ray.cluster_resources()["CPU"]))
        wait_until(lambda: not ray.available_resources().get("CPU"))
        with pytest.raises(qw.RunError, match="other jobs hold"):
            train(10, ray=True)
        with pytest.raises(qw.RunError, match="this program is connected to Ray at"):
            train(10, ray="127.0.0.1:1")
        assert ray.is_initialized()
    assert not (tmp_path / "run").exists()


def test_another_version_of_ray_is_named(train, monkeypatch):
    monkeypatch.setattr(ray, "__version__", "2.0.0")
    with pytest.raises(qw.RunError, match=r"(?s)cannot join Ray.*Version mismatch.*2\.0\.0"):
        train(10)
    assert not ray.is_initialized()


def test_an_error_in_the_game_stops_the_run_with_that_error(train, nodes, tmp_path):
    (tmp_path / "raise").touch()
    with pytest.raises(Exception, match="the drum is stuck") as caught:
        train(10_000)
    assert caught.type is sys.modules["quickwood_file_lottery"].Broken
    frame = traceback.extract_tb(caught.tb)[-1]
    assert (frame.name, frame.line) == ("obey", 'raise Broken("the drum is stuck")')
    wait_until(lambda: not workers_of(nodes))


def test_a_worker_that_dies_is_replaced_but_not_for_ever(train, tmp_path, monkeypatch):
    monkeypatch.setattr(fleet, "_MOST_DEATHS", 2)
    (tmp_path / "crash").touch()
    with pytest.raises(qw.RunError, match="2 workers in a row died"):
        train(100, workers=1)
    assert len(list(tmp_path.glob("crashed-*"))) == 2


def test_a_worker_waits_for_the_learner_and_takes_up_its_weights(nodes, project):
    game = qw.load_game(f"{project}/lottery.py:Lottery")
    network = build_own(f"{project}/lottery_net.py:Net")
    settings = qw.Settings(**CONFIG | {"simulations": 1, "algorithm": "gumbel"})

    def preferring(action):
        bias = 100 * torch.eye(3)[action]
        return {"layer.weight": torch.zeros(3, 61), "layer.bias": bias}

    def actions(harvests):
        """The first of each game, which the prior alone decides."""
        return {int(action) for each in harvests for action in each.episodes.actions[::2]}

    network.load_state_dict(preferring(0))
    with (
        Request(nodes.address, workers=1).open(game, network, survey_game(game), settings) as ours,
        ours.hire(network, None, np.random.default_rng(0)) as crew,
    ):
        assert wait_until(lambda: actions(crew.play())) == {0}
        (worker,) = wait_until(lambda: workers_of(nodes))

        def is_idle():
            return worker.name() == "ray::Worker" and worker.cpu_percent(0.3) < 10

        wait_until(is_idle)
        crew.publish(preferring(1))
        waiting = list(crew.collect())
        assert actions(waiting) == {0}
        assert len(waiting) <= 3 * fleet.STINTS_AHEAD  # a stint is three moments of play
        wait_until(lambda: actions(crew.play()) == {1})


def test_a_node_dies_in_mid_run_and_every_game_is_stored_once(
    train, nodes, project, tmp_path, caplog
):
    run, hold = tmp_path / "run", tmp_path / "hold"

    def held():
        return len(list(tmp_path.glob("held-*")))

    def replace_the_node(raylet):
        try:
            # A worker is held before its 200th game, so both have delivered some.
            wait_until(lambda: held() == 2 and len(draws(run)) > 200)
            hosts = hosts_of([psutil.Process(), *nodes.processes()])
            shutil.rmtree(project)  # the next node has none of the user's files
            kill([raylet, *raylet.children(recursive=True)])
            nodes.add()
            wait_until(lambda: held() == 3)
            return hosts
        finally:
            hold.unlink()

    hold.touch()
    with ThreadPoolExecutor() as pool:
        hosts = pool.submit(replace_the_node, nodes.add())
        train(2000)
    assert hosts.result() == {"127.0.0.1"}
    assert "a worker or its node died" in caplog.text
    assert len(draws(run)) == len(set(draws(run))) == state_of(run)["games"] == 2000
    assert state_of(run)["steps"] > 50
    assert json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["workers"] == 2

    own_files.write(project)
    train(2100, ray=False)
    train(2200, workers=1)
    assert len(draws(run)) == len(set(draws(run))) == 2200
    assert "worker" not in (run / "run.json").read_text()
