"""Runs a game's own Python class at native speed."""

import copy
from typing import Any

from quickwood.errors import CompileError
from quickwood.game import Game, name_of, native_form, terms_of

__all__ = ["CompiledGame", "compile"]


class CompiledGame:
    """A copy of a game that the search runs as machine code. From Python it is the plain game."""

    _plain: Any

    def __init__(self, game: Game) -> None:
        try:
            from quickwood.compiling.bridge import native_form_of
        except ModuleNotFoundError as error:
            raise ImportError(
                'compile() needs the extra: pip install "quickwood[compile]"'
            ) from error
        try:
            plain = copy.deepcopy(game)
        except TypeError as error:
            raise CompileError(
                f"{name_of(game)} cannot be copied ({error}): its rules must be plain Python"
            ) from None
        vars(self).update(name=name_of(game), _plain=plain, _native_form=native_form_of(plain))

    def __getattr__(self, member: str) -> Any:
        if member.startswith("__") or member == "_plain":
            raise AttributeError(member)
        return getattr(self._plain, member)

    def __setattr__(self, member: str, value: object) -> None:
        raise AttributeError(f"a compiled game is fixed: set {member} first, and then compile it")

    def __dir__(self) -> list[str]:
        return sorted({*dir(self._plain), "name"})

    def __repr__(self) -> str:
        return f"compile({self._plain!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return compile, (self._plain,)

    def __copy__(self) -> "CompiledGame":
        return self

    def __deepcopy__(self, memo: object) -> "CompiledGame":
        return self


def compile(game: Game) -> Game:
    """The same game, which the search runs at native speed, on many threads.

    It has the same members and states, and the attributes that `game` has now. Raises CompileError,
    with the line at fault, if the game cannot be compiled or then plays differently. A game that is
    native already is returned as it is.
    """
    terms_of(game)
    return game if native_form(game) else CompiledGame(game)
