"""Writes to a terminal or a pipe, and reads a person's lines from either."""

import codecs
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain

from rich.console import Console
from rich.text import Text

from quickwood.showing.explanation import Explanation
from quickwood.showing.notation import one_line
from quickwood.showing.tables import as_text

_PIPE_WIDTH = 100
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Terminal:
    """Text is never taken for markup, and long lines are left for the terminal to wrap."""

    def __init__(self) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.has_keyboard = sys.stdin is not None and sys.stdin.isatty()
        self.has_colours = self.console.color_system is not None and not self.console.no_color
        self._piped = _piped_lines()

    def say(self, *parts: str | Text | tuple[str, str]) -> None:
        """A part may be a pair of text and its style."""
        self.console.print(Text.assemble(*parts))

    def table(self, explanation: Explanation, rows: int) -> Text:
        width = self.console.width if self.console.is_terminal else _PIPE_WIDTH
        return as_text(explanation, width, rows, "#" if self.console.options.ascii_only else "■")

    def ask(self, prompt: str) -> str | None:
        """A line without its stray spaces, or None at the end of the input."""
        line = None
        if self.has_keyboard:
            with suppress(ImportError):
                import_module("readline")  # gives input() its arrow keys
            with suppress(EOFError):
                return one_line(input(prompt))
        else:
            self.console.print(prompt, end="")
            line = next(self._piped, None)
        self.say(line or "")
        return line


def _piped_lines() -> Iterator[str]:
    """In the encoding that a byte-order mark names, or else in the locale's."""
    first = sys.stdin.buffer.readline() if sys.stdin is not None else b""
    if first:
        marked = (name for mark, name in _MARKS.items() if first.startswith(mark))
        lines = chain([first], sys.stdin.buffer)
        yield from map(
            one_line, codecs.iterdecode(lines, next(marked, sys.stdin.encoding), "replace")
        )
