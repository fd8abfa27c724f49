"""Functions that compiled code calls, each of which picks its code by its arguments' types."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.core.typing import signature
from numba.extending import models, register_model

from quickwood.compiling.kinds import (
    NEVER,
    NONE,
    POINTER,
    Never,
    Type,
    is_written,
    origin_of,
    unwrapped,
)

_ADVICE = re.compile("⟦(.*?)⟧", re.DOTALL)
DOUBT = "?"  # starts the reason for a stop at which the plain class takes the step


def refusal(advice: str) -> Exception:
    """A typing error whose advice can be found again in the text that Numba wraps around it."""
    return errors.TypingError(f"⟦{advice}⟧")  # type: ignore[no-any-return]


def advice_in(error: Exception) -> str | None:
    found = _ADVICE.search(str(error))
    return found[1] if found else None


class Value(NamedTuple):
    type: Type
    ir: Any


class Emitted(NamedTuple):
    """A result's type, and `emit(code, *values)`, which writes the instructions that give it."""

    result: Type
    emit: Callable[..., Any]


class Code:
    """The place in a function at which instructions are being written."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def call(self, function: "Operation", *values: Value) -> Value:
        result, emit = function.resolve(tuple(value.type for value in values))
        made = emit(self, *values)
        return Value(result, self.blank(result) if made is None else made)

    def cast(self, value: Value, to: Type) -> Value:
        """The same value in another type. It fails where the value would change."""
        return Value(to, self.context.cast(self.builder, value.ir, value.type, to))

    def blank(self, of: Type) -> Any:
        return self.context.get_constant_null(of)

    def items(self, value: Value) -> list[Value]:
        return list(map(Value, value.type, cgutils.unpack_tuple(self.builder, value.ir)))

    def tuple(self, of: Type, items: Sequence[Value]) -> Any:
        cast = [self.cast(item, to).ir for item, to in zip(items, of, strict=True)]
        return self.context.make_tuple(self.builder, of, cast)

    def runtime(self, name: str, result: Any, *arguments: Any) -> Any:
        form = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, form, name)
        return self.builder.call(function, arguments)

    def note(self, what: str, text: str) -> None:
        """Leaves the `reason` or the `place` of a failure for the search to find."""
        string = self.context.insert_const_string(self.builder.module, text)
        self.runtime(f"quickwood_{what}", ir.VoidType(), string)

    def fail_if(self, condition: Any, reason: str | None = None) -> None:
        with self.builder.if_then(condition, likely=False):
            if reason:
                self.note("reason", reason)
            self.context.call_conv.return_exc(self.builder)

    def doubt_if(self, condition: Any, reason: str) -> None:
        self.fail_if(condition, DOUBT + reason)

    def fail(self, reason: str) -> None:
        self.fail_if(cgutils.true_bit, reason)

    def allocate(self, size: Any) -> Any:
        memory = self.runtime("quickwood_allocate", POINTER, size)
        self.fail_if(cgutils.is_null(self.builder, memory))
        return memory

    def select(self, condition: Any, of: Type, then: Callable[[], Any], otherwise: Any) -> Any:
        """`otherwise`, unless `condition` holds: only then does the code of `then` run."""
        result = cgutils.alloca_once(self.builder, self.context.get_value_type(of))
        self.builder.store(otherwise, result)
        with self.builder.if_then(condition):
            self.builder.store(then(), result)
        return self.builder.load(result)

    @contextmanager
    def count(self, stop: Any) -> Iterator[Any]:
        with cgutils.for_range(self.builder, stop) as loop:
            yield loop.index


class Operation:
    """`choose(*types)` gives an `Emitted`, another operation, or a Python function to compile.

    Unless it is `literal`, it sees neither `Optional` nor `Never`, which fail when they are used.
    """

    def __init__(self, choose: Callable[..., Any], *, literal: bool = False) -> None:
        self._choose, self._literal = choose, literal
        self._special: tuple[str, ...] = ()
        self._operands = 0
        self._resolved: dict[tuple[Type, ...], Emitted | Exception] = {}
        self._numba_type_ = OperationType(self)

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("an operation runs only in compiled code")

    def stands_for(self, *special: str, operands: int = 1) -> "Operation":
        """Refuses a record among the first arguments, if its class has one of these methods."""
        self._special, self._operands = special, operands
        return self

    def resolve(self, arguments: tuple[Type, ...]) -> Emitted:
        if arguments not in self._resolved:
            try:
                self._resolved[arguments] = self._resolve(arguments)
            except errors.NumbaError as error:
                self._resolved[arguments] = errors.TypingError(str(error))
        found = self._resolved[arguments]
        if isinstance(found, Exception):
            raise errors.TypingError(str(found))
        return found

    def result(self, *arguments: Type) -> Type:
        return self.resolve(arguments).result

    def forget(self) -> None:
        self._resolved.clear()

    def _resolve(self, arguments: tuple[Type, ...]) -> Emitted:
        from quickwood.compiling.pipeline import specialise

        if not self._literal:
            if any(isinstance(each, Never) for each in arguments):
                return Emitted(NEVER, lambda code, *_: code.fail("this value was never made"))
            if (inner := tuple(map(unwrapped, arguments))) != arguments:
                return converting(self, *inner)
        classes = map(origin_of, arguments[: self._operands])
        for kind, name in itertools.product(classes, self._special):
            if is_written(kind, name):
                raise refusal(f"{kind.__name__}.{name} cannot be compiled: call a plain method")
        chosen = self._choose(*arguments)
        if chosen is None:
            raise refusal(f"this cannot be compiled for {described(*arguments)}")
        if isinstance(chosen, Operation):
            return chosen.resolve(arguments)
        return chosen if isinstance(chosen, Emitted) else specialise(chosen, arguments)


def literal(choose: Callable[..., Any]) -> Operation:
    return Operation(choose, literal=True)


def routine(function: Callable[..., Any]) -> Operation:
    """An operation that is the same Python function for all types."""
    return Operation(lambda *_: function)


def doubt(reason: str) -> Operation:
    """Has the plain class take the step if its argument is true."""
    return Operation(lambda _: Emitted(NONE, lambda code, flag: code.doubt_if(flag.ir, reason)))


def converting(operation: Operation, *to: Type) -> Emitted:
    """Casts the arguments, and then does `operation`."""
    return Emitted(
        operation.result(*to),
        lambda code, *values: code.call(operation, *map(code.cast, values, to)).ir,
    )


def cast_to(to: Type) -> Emitted:
    return Emitted(to, lambda code, value, *_: code.cast(value, to).ir)


def described(*given: Type) -> str:
    """Types in the words of Python, for a message."""
    text = " and ".join(str(types.unliteral(each)) for each in given)
    text = re.sub(r"(readonly )?array\((\w+), (\d)d, \w\)", r"a \3-d array", text)
    text = re.sub(r"nothing \d+", "nothing", text).replace("UniTuple", "tuple")
    return text.replace("Tuple", "tuple").replace("int64", "int").replace("float64", "float")


class OperationType(types.Callable, types.Dummy):  # type: ignore[misc]
    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        super().__init__(f"operation {id(operation)}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        arguments = tuple(map(types.unliteral, args))
        return signature(self.operation.result(*arguments), *arguments)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, sig: Any) -> Any:
        return self


register_model(OperationType)(models.OpaqueModel)
