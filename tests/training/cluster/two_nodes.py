"""A real Ray cluster on loopback, in a process of its own, and ways to watch Ray's processes."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

PATIENCE = 240  # seconds; only a failing test waits so long
_QUICK_TO_MISS_A_NODE = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: not any(map(is_alive, processes)))


def hosts_of(processes):
    """Both ends of all their TCP and UDP sockets."""
    hosts = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            ends = [end for each in process.net_connections() for end in (each.laddr, each.raddr)]
            hosts |= {end.ip.removeprefix("::ffff:") for end in ends if end}
    return hosts


class Nodes:
    """Starts with a head that has one CPU."""

    def __init__(self, folder):
        self._server = subprocess.Popen(
            [sys.executable, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
        )
        self.add()

    def add(self):
        """Adds a node with one CPU, and returns its raylet."""
        print(file=self._server.stdin, flush=True)
        line = next(line for line in self._server.stdout if line.startswith("node "))
        _, self.address, raylet = line.split()
        return psutil.Process(int(raylet))

    def processes(self):
        server = psutil.Process(self._server.pid)
        return [server, *server.children(recursive=True)]

    def close(self):
        kill(self.processes())
        self._server.communicate()


def _serve():
    from ray.cluster_utils import Cluster

    from quickwood.training.cluster.connection import confined

    with confined():
        cluster = Cluster()
        for _ in sys.stdin:
            node = cluster.add_node(
                memory=1 << 30,
                resources={"TPU": 0},
                include_dashboard=False,
                no_monitor=True,
                include_log_monitor=False,
                _system_config={} if cluster.head_node else _QUICK_TO_MISS_A_NODE,
            )
            print("node", cluster.address, node.all_processes["raylet"][0].process.pid, flush=True)


if __name__ == "__main__":
    _serve()
