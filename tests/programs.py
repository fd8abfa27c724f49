"""Runs a program in an interpreter of its own, which can import the tests' games."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path


def run_program(source, timeout=60):
    """What it prints. It must succeed, and write no error."""
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
