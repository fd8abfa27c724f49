"""Turns an error into what the user needs: one line, or the traceback of their own code."""

import sys
import traceback
from types import TracebackType

import typer

import quickwood as qw

_DIAGNOSED = (qw.RunError, qw.GameError, qw.EvaluatorError)
_REFUSALS = (ValueError, TypeError, OSError, ImportError)
_LIBRARIES = {
    *("quickwood", "typer", "click", "rich", "numpy", "torch", "pydantic", "pyarrow"),
    *("safetensors", "matplotlib", "numba", "gymnasium", "ale_py", "open_spiel", "onnx", "ray"),
    *sys.stdlib_module_names,
}


def report(error: Exception) -> int:
    """Prints the error, and returns the exit code."""
    if isinstance(error, typer.Abort) and isinstance(error.__cause__, Exception):
        error = error.__cause__  # an EOFError, which typer takes for the user's wish
    own = _first_own_frame(error.__traceback__)
    if hasattr(error, "format_message") and own is None:  # typer's, which exports no base for them
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "quickwood"
        _say(f"{' '.join(error.format_message().split())} (see {command} --help)")
        return 2
    if isinstance(error, _DIAGNOSED) or (isinstance(error, _REFUSALS) and own is None):
        _say(str(error))
    elif own is not None or isinstance(error, SyntaxError):
        traceback.print_exception(type(error), error, own)
    else:  # a fault in quickwood, whose report needs it all
        traceback.print_exception(error)
    return 1


def _say(message: str) -> None:
    from quickwood.showing.notation import printable

    print(f"error: {printable(message)}", file=sys.stderr)


def _first_own_frame(frame: TracebackType | None) -> TracebackType | None:
    while frame is not None:
        module = frame.tb_frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in _LIBRARIES:
            break
        frame = frame.tb_next
    return frame
