"""Text that names a game or a network: `name`, `file.py:Name` or `module:Name`, with arguments."""

import ast
import importlib
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

_SPEC = re.compile(r"(?:(?P<source>.+?):)??(?P<name>[^:()\\/]+?)\s*(?P<call>\(.*\))?", re.DOTALL)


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
            raise TypeError(f"expected a name as text, got {text!r}")
        if text.strip().endswith(".py"):
            raise ValueError(f'{text!r} names no class: add it, as in "{text.strip()}:MyClass"')
        match = _SPEC.fullmatch(text.strip())
        try:
            call = ast.parse(f"f{match['call'] or '()'}" if match else "", mode="eval").body
            if not (match and isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
                raise ValueError
            arguments = tuple(map(ast.literal_eval, call.args))
            keywords = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
        except (SyntaxError, ValueError, TypeError):
            raise ValueError(
                f'cannot read {text!r}: write "name", "file.py:Name" or "module:Name", and any '
                "arguments as plain values, as in (size=9, rules='area')"
            ) from None
        return Spec(match["source"] or "", match["name"].strip(), arguments, keywords)

    def load(self) -> Callable[..., Any]:
        """Imports the source, and returns the class or function of this name."""
        if self.source.endswith(".py"):
            module = _import_file(Path(self.source).expanduser())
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
    # Under a name of its own, so that a file called `chess.py` hides no package.
    name = "quickwood_file_" + re.sub(r"\W", "_", path.stem)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
