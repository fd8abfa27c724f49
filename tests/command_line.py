"""Runs a command in this process, which has torch loaded already, or in one of its own."""

import io
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from quickwood.cli.app import run

COMMAND = [sys.executable, "-m", "quickwood"]


class Result(NamedTuple):
    code: int
    out: str
    err: str


def quickwood(*arguments, typed=b""):
    keys = io.TextIOWrapper(
        io.BytesIO(typed.encode() if isinstance(typed, str) else typed), "utf-8"
    )
    out, err = io.StringIO(), io.StringIO()
    with patch("sys.stdin", keys), redirect_stdout(out), redirect_stderr(err):
        code = run(list(map(str, arguments)))
    return Result(code, out.getvalue(), err.getvalue())


def heed_ctrl_c():
    """A shell makes its background jobs ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.Popen(command, preexec_fn=heed_ctrl_c, **pipes | options)
