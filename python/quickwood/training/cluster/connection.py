"""Starts a Ray that keeps to this machine, or joins a cluster.

Ray has no public switch for some of this, so all use of its private names is here.
"""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants, services
from ray._private.node import Node

from quickwood.errors import RunError
from quickwood.options import cores

LOCAL = "local"
_REACH_SECONDS = 5.0


@contextmanager
def confined() -> Iterator[None]:
    """A node that starts in here listens on loopback only, and addresses nothing else."""
    environment = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, environment),
        _literal_loopback(),
        # With dashboard and usage reports both off, this server still asks for cloud metadata.
        patch.object(Node, "start_api_server"),
        # Under `uv run`, each worker would install the project anew.
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
    ):
        yield


def _literal_loopback() -> Any:
    """Otherwise Ray replaces 127.0.0.1 with the address that routes to a public DNS server."""
    return patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False)


@contextmanager
def connected(address: str, cards: int) -> Iterator[None]:
    """A local Ray gets `cards` GPUs. A connection that the program already has is left open."""
    if ray.is_initialized():
        if address not in (LOCAL, "auto", present := ray.get_runtime_context().gcs_address):
            raise RunError(
                f"this program is connected to Ray at {present}, not {address}: pass ray=True to "
                "use that cluster, or call ray.shutdown() first"
            )
        yield
        return
    earlier = set(psutil.Process().children())
    started: set[psutil.Process] = set()
    try:
        try:
            _start(cards) if address == LOCAL else _join(address)
        finally:
            started = set(psutil.Process().children()) - earlier
        yield
    finally:
        _shut_down(started)


def _start(cards: int) -> None:
    # On a machine with a TPU, Ray would ask the cloud's metadata server about it.
    with confined():
        _init(LOCAL, num_cpus=cores(), num_gpus=cards, resources={"TPU": 0})


def _join(address: str) -> None:
    """Ray retries each of these mistakes for a minute or more."""
    if "://" in address:
        raise RunError(
            f"{address} is an address for Ray Client: run this on a node of the cluster, with "
            'the address "auto" or the head\'s HOST:PORT'
        )
    with _literal_loopback(), patch.object(ray_constants, "NUM_REDIS_GET_RETRIES", 2):
        try:
            found = services.canonicalize_bootstrap_address(address) or address
            host, _, port = found.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _REACH_SECONDS).close()
        except (OSError, ValueError, OverflowError) as error:
            raise RunError(
                f"cannot reach Ray at {address!r} ({error}): give the HOST:PORT that "
                "`ray start --head` printed, or no address for a local Ray"
            ) from None
        if not services.find_node_ids():
            raise RunError(
                "the learner must run on a node of the cluster, and this machine has none: first "
                f"run `ray start --address={found}`"
            )
        try:
            _init(found)
        except (ConnectionError, RuntimeError) as error:
            raise RunError(f"cannot join Ray at {found}: {error.__cause__ or error}") from None


def _init(address: str, **options: Any) -> None:
    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, include_dashboard=False, logging_level=logging.ERROR, **options)
    finally:
        # Ray's own handler would end the run unsaved.
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _shut_down(started: set[psutil.Process]) -> None:
    """Ray ends only its own children, and theirs would outlive the run by some seconds."""
    family = list(started)
    for process in started:
        with suppress(psutil.NoSuchProcess):
            family += process.children(recursive=True)
    ray.shutdown(wait_for_processes=True)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
