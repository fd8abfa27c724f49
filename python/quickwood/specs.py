"""Text that names a game or a network: `name`, `file.py:Name` or `module:Name`, with arguments."""

import ast
import importlib
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from quickwood.arguments import shown

_PREFIX = "quickwood_file_"
_SPEC = re.compile(r"(?:(?P<source>.+?):)??(?P<name>[^:()\\/]+)(?P<call>\(.*\))?", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    source: str  # empty for a built-in name
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    @staticmethod
    def parse(text: str) -> "Spec":
        """Arguments are Python literals. Nothing is run."""
        if not isinstance(text, str):
            raise TypeError(f"expected a name as text, got {shown(text)}")
        if text.strip().endswith(".py"):
            raise ValueError(f'{text!r} names no class: add it, as in "{text.strip()}:MyClass"')
        match = _SPEC.fullmatch(text.strip())
        try:
            call = ast.parse(f"f{match['call'] or '()'}" if match else "", mode="eval").body
            if not (match and isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
                raise ValueError
            names = {item.arg for item in call.keywords if item.arg}
            if len(names) < len(call.keywords) or "\0" in text:
                raise ValueError
            arguments = tuple(map(ast.literal_eval, call.args))
            keywords = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
            repr((arguments, keywords))  # fails for an integer that is too long to write
        # The last two are the parser's ways to refuse deep nesting.
        except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
            raise ValueError(
                f'cannot read {shown(text)}: write "name", "file.py:Name" or "module:Name", and '
                "any arguments once each, as plain values, as in (size=9, rules='area')"
            ) from None
        return Spec(match["source"] or "", match["name"].strip(), arguments, keywords)

    def load(self) -> Callable[..., Any]:
        """Imports the source, and returns the class or function of this name."""
        if self.source.endswith(".py"):
            module = _import_file(Path(os.path.expanduser(self.source)))
        elif self.source.startswith("."):
            raise ValueError(f"cannot read {self.source!r}: name a .py file, or a module in full")
        else:
            module = importlib.import_module(self.source)
        found: object = getattr(module, self.name, None)
        if not callable(found):
            classes = [
                name
                for name, value in vars(module).items()
                if isinstance(value, type) and value.__module__ == module.__name__
            ]
            raise ValueError(f"{self.source} has no class {self.name!r}; it defines {classes}")
        return found


def _import_file(path: Path) -> ModuleType:
    """Runs the file afresh, as `python file.py` would: it may import the files beside it."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path} (looked for {path.resolve()})")
    path = path.resolve()
    name = _module_name(path)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _module_name(path: Path) -> str:
    """A name of its own, so that a file called `chess.py` hides no package."""
    return _PREFIX + re.sub(r"\W", "_", path.stem)


class _FileFinder:
    """Lets a spawned process, which inherits `sys.path`, unpickle what such a file defines."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        files = (file for folder in sys.path for file in Path(folder).glob("*.py"))
        found = sorted({str(file.resolve()) for file in files if _module_name(file) == name})
        if len(found) > 1:
            raise ImportError(f"a pickled class may be from any of {found}: rename its file")
        return spec_from_file_location(name, found[0]) if found else None


sys.meta_path.append(_FileFinder())
