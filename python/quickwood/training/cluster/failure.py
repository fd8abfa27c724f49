"""Carries an exception from a worker, so that the learner raises it as if it were its own."""

import pickle
import sys
import traceback
from dataclasses import dataclass
from types import TracebackType

from ray import cloudpickle


@dataclass(frozen=True)
class Failure:
    """`frames` are the module, the file, the function and the line of each, outermost first."""

    pickled: bytes
    frames: list[tuple[str, str, str, int]]
    cause: "Failure | None"

    @staticmethod
    def of(error: BaseException, with_cause: bool = True) -> "Failure":
        try:
            pickle.loads(pickled := cloudpickle.dumps(error))
        except Exception:
            pickled = pickle.dumps(RuntimeError(f"{type(error).__qualname__}: {error}"))
        frames = [
            (
                frame.f_globals.get("__name__", ""),
                frame.f_code.co_filename,
                frame.f_code.co_name,
                at,
            )
            for frame, at in traceback.walk_tb(error.__traceback__)
        ]
        cause = error.__cause__ if with_cause else None
        return Failure(pickled, frames, Failure.of(cause, with_cause=False) if cause else None)

    def error(self) -> BaseException:
        trace = None
        for module, file, function, line in reversed(self.frames):
            code = compile("frame()", file, "eval").replace(co_name=function)
            frame = eval(code, {"__name__": module, "frame": sys._getframe})
            trace = TracebackType(trace, frame, -1, line)
        error: BaseException = pickle.loads(self.pickled)
        error.__cause__ = self.cause.error() if self.cause else None
        return error.with_traceback(trace)
