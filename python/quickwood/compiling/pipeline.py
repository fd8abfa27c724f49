"""Takes functions through Numba's type inference and lowering, with Python's rules for types.

Nothing is optimised or run here: `linking` does that once, for a whole game.
"""

import copy
import functools
import gc
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import (
    bytecode,
    callconv,
    compiler,
    cpu,
    errors,
    funcdesc,
    interpreter,
    lowering,
    targetconfig,
    typed_passes,
    typing,
    untyped_passes,
)
from numba.core import ir as numba_ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from quickwood.compiling.conversions import convert
from quickwood.compiling.kinds import Type, join
from quickwood.compiling.operations import Code, Emitted, OperationType, Value

_PLACE = re.compile("⟪(.*?):(\\d+)⟫")
_BEFORE_LOWERING = (
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
)


class _Interpreter(interpreter.Interpreter):  # type: ignore[misc]
    def _remove_unused_temporaries(self) -> None:
        """Numba's also removes the value of a `:=`, which is in use."""


class _Typing(typing.Context):  # type: ignore[misc]
    def unify_pairs(self, first: Type, second: Type) -> Type:
        if isinstance(second, types.IteratorType | types.Pair):
            return second  # a loop's own variables follow what it goes over, as that widens
        return first if first == second else join(first, second)


class _Target(cpu.CPUContext):  # type: ignore[misc]
    def get_function(self, fn: Any, sig: Any, *more: Any, **options: Any) -> Any:
        if not isinstance(fn, OperationType):
            return super().get_function(fn, sig, *more, **options)

        def emit(builder: Any, values: Any, loc: Any = None) -> Any:
            code = Code(self, builder)
            made = code.call(fn.operation, *map(Value, sig.args, values))
            return code.cast(made, sig.return_type).ir

        return emit

    def cast(self, builder: Any, val: Any, fromty: Type, toty: Type) -> Any:
        if fromty == toty:
            return val
        made = convert(Code(self, builder), Value(fromty, val), toty)
        return super().cast(builder, val, fromty, toty) if made is None else made

    def compile_subroutine(self, *arguments: Any, **options: Any) -> Any:
        """Numba's own code keeps Numba's own rules."""
        return cpu_target.target_context.compile_subroutine(*arguments, **options)


@functools.cache
def _stock() -> Any:
    target = cpu_target.target_context
    model = callconv.create_error_model("python", target)
    return target.subtarget(enable_boundscheck=True, enable_nrt=True, error_model=model)


@functools.cache
def contexts() -> tuple[Any, Any]:
    """Copies of Numba's, which share its functions and leave its other users undisturbed."""
    cpu_target.target_context.refresh()
    cpu_target.typing_context.refresh()
    typer = copy.copy(cpu_target.typing_context)
    typer.__class__ = _Typing
    target = _stock().subtarget()
    target.__class__ = _Target
    return typer, target


def _flags() -> Any:
    flags = compiler.Flags()
    flags.nrt = True
    return flags


@contextmanager
def compiling() -> Iterator[None]:
    """Garbage collection waits, since it would take a tenth of the time and find little."""
    with global_compiler_lock, targetconfig.ConfigStack().enter(_flags()), ExitStack() as stack:
        if gc.isenabled():
            stack.callback(gc.enable)
            gc.disable()
        yield


class Unit:
    """One function's LLVM code. It takes the place of a library of Numba's."""

    def __init__(self) -> None:
        self.text = ""
        self.needs: list[Any] = []  # units, and libraries of Numba's

    def create_ir_module(self, name: str) -> Any:
        return contexts()[1].create_module(name)

    def add_ir_module(self, module: Any) -> None:
        self.text = str(module)

    def add_linking_library(self, library: Any) -> None:
        self.needs.append(library)


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Makes each failure in a game's own function note its line."""

    def lower_inst(self, inst: Any) -> None:
        blocks = self.builder.function.blocks
        known = len(blocks)
        super().lower_inst(inst)
        if isinstance(inst, numba_ir.Return):
            return
        for block in blocks[known:]:
            if isinstance(block.terminator, ir.Ret):
                with self.builder.goto_block(block):
                    place = f"{inst.loc.filename}:{inst.loc.line}"
                    Code(self.context, self.builder).note("place", place)


def place_in(error: Exception) -> tuple[str, int] | None:
    """The innermost line of the game that a typing error came through."""
    found = _PLACE.search(str(error))
    return (found[1], int(found[2])) if found else None


class Specialised:
    """A function whose types are inferred. It is lowered only if the finished game calls it."""

    def __init__(
        self, function: Callable[..., Any], arguments: tuple[Type, ...], *, own: bool = False
    ) -> None:
        """`own` says that the function's lines are those of the game's source."""
        typer, target = contexts()
        flags = _flags()
        state = compiler.CompilerBase(typer, target, None, arguments, None, flags, {}).state
        state.func_id = bytecode.FunctionIdentity.from_function(function)
        self._state, self._own = state, own
        with self._placing(function.__code__):
            state.func_ir = _Interpreter(state.func_id).interpret(bytecode.ByteCode(state.func_id))
            for stage in _BEFORE_LOWERING:
                stage().run_pass(state)
        self.result: Type = state.return_type
        self._lowered: tuple[Any, Unit] | None = None

    @contextmanager
    def _placing(self, code: Any) -> Iterator[None]:
        try:
            yield
        except errors.NumbaError as error:
            if not self._own or place_in(error):
                raise
            where = getattr(error, "loc", None)
            inside = where is not None and where.filename == code.co_filename
            line = where.line if inside else code.co_firstlineno  # type: ignore[union-attr]
            raise errors.TypingError(f"⟪{code.co_filename}:{line}⟫ {error}") from None

    def lower(self) -> tuple[Any, Unit]:
        if self._lowered is None:
            state, target, unit = self._state, contexts()[1], Unit()
            typed_passes.PreLowerStripPhis().run_pass(state)
            descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
                state.func_ir,
                state.typemap,
                state.return_type,
                state.calltypes,
                mangler=target.mangler,
                inline=False,
                noalias=False,
                abi_tags=(),
            )
            self._lowered = descriptor, unit  # already, since it may call itself
            lower = _Lower if self._own else lowering.Lower
            try:
                with target.push_code_library(unit), self._placing(state.func_id.code):
                    lower(target, unit, descriptor, state.func_ir, metadata={}).lower()
            except BaseException:
                self._lowered = None
                raise
        return self._lowered

    def emit(self, code: Code, *values: Value) -> Any:
        descriptor, unit = self.lower()
        code.context.active_code_library.add_linking_library(unit)
        form = typing.signature(self.result, *descriptor.argtypes)
        return code.context.call_internal(code.builder, descriptor, form, [v.ir for v in values])


def specialise(function: Callable[..., Any], arguments: tuple[Type, ...]) -> Emitted:
    made = Specialised(function, arguments)
    return Emitted(made.result, made.emit)


def native(function: Any, *arguments: Type) -> Emitted:
    """Numba's own form of a function."""
    typer = cpu_target.typing_context
    kind = typer.resolve_value_type(function)
    form = typer.resolve_function_type(kind, arguments, {})
    if form is None:
        raise errors.TypingError(f"{function} does not take {arguments}")

    def emit(code: Code, *values: Value) -> Any:
        stock = _stock()
        cast = [
            stock.cast(code.builder, value.ir, value.type, to)
            for value, to in zip(values, form.args, strict=True)
        ]
        return stock.get_function(kind, form)(code.builder, cast)

    return Emitted(form.return_type, emit)
