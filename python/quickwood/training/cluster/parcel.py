"""Carries a game and a network to a process that has none of the user's files."""

import functools
import io
import linecache
import pickle
import site
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ray import cloudpickle
from torch import nn

from quickwood import _core
from quickwood.errors import RunError
from quickwood.games.libraries import SUFFIXES
from quickwood.games.loading import as_game, load_game
from quickwood.specs import Spec
from quickwood.training.architecture import build_own

_CACHED = type(functools.cache(len))


@dataclass(frozen=True)
class Parcel:
    """Pickles, and the source that they refer to.

    Attributes:
        imported: the path of each of the user's modules that the learner has imported.
        beside: the path of each module beside those, which a method may yet import.
        lines: the source in each path. `qw.compile` and tracebacks read it too.
    """

    game: bytes
    network: bytes
    imported: dict[str, str]
    beside: dict[str, str]
    lines: dict[str, list[str]]

    @staticmethod
    def pack(game: Any, network: nn.Module, origins: Sequence[Any] = (None, None)) -> "Parcel":
        """`origins` are the two as the user gave them, for one that cannot be pickled."""
        files: set[str] = set()
        pickles = [
            _pickled(what, value, origin, files)
            for what, value, origin in zip(
                ("game", "network"), (game, network), origins, strict=True
            )
        ]
        imported, beside = _own_modules()
        for path in (paths := {*imported.values(), *beside.values()}):
            linecache.checkcache(path)
        lines = {path: linecache.getlines(path) for path in paths | files}
        if "<string>" in files and sys.argv[:1] == ["-c"]:
            lines["<string>"] = sys.orig_argv[-len(sys.argv)].splitlines(keepends=True)
        imported.pop("__main__", None)  # its classes are pickled whole
        return Parcel(pickles[0], pickles[1], imported, beside, lines)

    def unpack(self) -> tuple[Any, nn.Module]:
        """The game and the network. From now on, this process imports the user's modules."""
        for path, lines in self.lines.items():
            linecache.cache[path] = (sum(map(len, lines)), None, lines, path)
        # What the learner runs wins over this machine's files. The rest hides no package.
        sys.meta_path.insert(0, _Importer(self.imported))
        sys.meta_path.append(_Importer(self.beside))
        game = pickle.loads(self.game)
        game = as_game(game() if isinstance(game, functools.partial) else game)
        return game, build_own(pickle.loads(self.network))


def _pickled(what: str, value: Any, origin: Any, files: set[str]) -> bytes:
    try:
        return _Pickler.dumps(value, files)
    except Exception as error:
        if origin is None or origin is value:
            raise RunError(
                f"the {what} cannot be sent to Ray's workers, since it cannot be pickled "
                f'({error}): name it as in "my_file.py:Name", and each worker makes its own'
            ) from None
    if isinstance(origin, str):
        spec = Spec.parse(origin)
        origin = functools.partial(spec.load(), *spec.arguments, **spec.keywords)
    return _pickled(what, origin, None, files)


class _Pickler(cloudpickle.CloudPickler):
    _files: set[str]

    @staticmethod
    def dumps(value: Any, files: set[str]) -> bytes:
        """Adds to `files` those that hold its functions, such as a notebook's cells."""
        pickler = _Pickler(stream := io.BytesIO())  # type: ignore[no-untyped-call]
        pickler._files = files
        pickler.dump(value)  # type: ignore[no-untyped-call]
        return stream.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__module__ == "__main__":
            self._files.add(value.__code__.co_filename)
        if isinstance(value, _CACHED) and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, _core.NativeGame) and not value.built_in:
            library = Spec.parse(value.name).source
            rest = value.name.removeprefix(library)
            return _library_game, (Path(library).read_bytes(), rest)
        return super().reducer_override(value)  # type: ignore[no-untyped-call]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _library_game(library: bytes, name: str) -> Any:
    with tempfile.NamedTemporaryFile(suffix=SUFFIXES[0]) as file:
        Path(file.name).write_bytes(library)
        return load_game(file.name + name)


def _own_modules() -> tuple[dict[str, str], dict[str, str]]:
    """The paths of the imported modules that were not installed, and of their neighbours."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    installed.append(str(Path(__file__).parents[2]))
    imported, folders = {}, {}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if not (isinstance(file, str) and file.endswith(".py")):
            continue
        if not any(map((path := Path(file)).is_relative_to, installed)) and path.is_file():
            imported[name] = file
            folders[path.parent] = vars(module).get("__package__") or ""
    beside = {
        f"{package}.{path.stem}".lstrip("."): str(path)
        for folder, package in folders.items()
        for path in folder.glob("*.py")
    }
    for name in list(imported):
        while name := name.rpartition(".")[0]:
            beside.setdefault(name, "")  # a package may have no file
    return imported, beside


class _Importer:
    """Runs modules from `linecache`, under the paths that they have at the learner."""

    def __init__(self, paths: dict[str, str]) -> None:
        self._paths = paths

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if (path := self._paths.get(name)) is None:
            return None
        if not path:
            return ModuleSpec(name, None, is_package=True)
        spec = ModuleSpec(name, self, origin=path)  # type: ignore[arg-type]
        spec.has_location = True
        if Path(path).stem == "__init__":
            spec.submodule_search_locations = [str(Path(path).parent)]
        return spec

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = self._paths[module.__name__]
        source = "".join(linecache.getlines(path))
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
