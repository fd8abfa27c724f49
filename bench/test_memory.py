"""Resident memory of one large tree."""

import subprocess
import sys
from pathlib import Path

import pytest

from bench.scoreboard import Figure, Row
from bench.tree_memory import STATM

POSITIONS = 1_000_000
ROW = Row("one tree of a million", "bytes/position", 48, relative=False, lower_is_better=True)


@pytest.mark.skipif(not STATM.exists(), reason="reads resident memory from /proc")
def test_memory_ours(scoreboard):
    command = [sys.executable, "-m", "bench.tree_memory", str(POSITIONS)]
    nodes, grown = map(int, subprocess.check_output(command, cwd=Path(__file__).parents[1]).split())
    note = f"{grown / 2**20:.1f} MiB for {nodes:,} positions"
    scoreboard.record(ROW, Figure(grown / nodes, note=note))
