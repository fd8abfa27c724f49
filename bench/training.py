"""Runs `quickwood train` in a process of its own, and reads what it did."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path


def start_training(game, run, *options):
    command = [sys.executable, "-m", "quickwood", "train", game, "--run", run, *options]
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)


def peak_memory(process):
    """In KiB. The system's own count at exit would start from this process's size."""
    status, peak = Path(f"/proc/{process.pid}/status"), 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", status.read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.05)
    assert process.returncode == 0
    return peak


def reports_of(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
