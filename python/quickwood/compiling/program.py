"""One game's functions and tables, and the entry points that the search calls."""

import ast
import ctypes
import inspect
import reprlib
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba.core import errors

from quickwood.compiling import protocols
from quickwood.compiling.calls import Closure, inherited, known_line
from quickwood.compiling.kinds import (
    INT,
    NONE,
    POINTER,
    WORD,
    Guess,
    Type,
    is_tuple,
    origin_of,
    record,
)
from quickwood.compiling.layouts import Layout, MisfitError, Stream
from quickwood.compiling.operations import Code, Emitted, Operation, Value, literal
from quickwood.compiling.pipeline import Specialised, contexts
from quickwood.compiling.sequences import common_item
from quickwood.compiling.shapes import ShapeError, Shapes
from quickwood.compiling.statements import Rewriter
from quickwood.compiling.syntax import UnsupportedError, define, known, load, placed

_MOST_ROUNDS = 20


class _Function(Operation):
    """One of the game's functions, which is rewritten when its first call is typed."""

    def __init__(self, rewrite: Callable[[], Callable[..., Any]]) -> None:
        super().__init__(self._specialise, literal=True)
        self._rewrite = rewrite
        self._rewritten: Callable[..., Any] | None = None
        self._active: set[tuple[Type, ...]] = set()
        self._results: dict[tuple[Type, ...], Guess] = {}  # of those that call themselves

    def _specialise(self, *arguments: Type) -> Emitted:
        if arguments in self._active:
            return Emitted(self._results.setdefault(arguments, Guess()).type, NotImplemented)
        self._rewritten = self._rewritten or self._rewrite()
        self._active.add(arguments)
        try:
            made = Specialised(self._rewritten, arguments, own=True)
        finally:
            self._active.remove(arguments)
        if arguments in self._results:
            self._results[arguments].admit(made.result)
        return Emitted(made.result, made.emit)


class Program:
    def __init__(self, *, wide: bool, has_arrays: bool) -> None:
        """Where `wide`, products, powers and left shifts have 128 bits. States may have arrays."""
        self.wide, self.has_arrays = wide, has_arrays
        self.memory: list[Any] = []  # that the compiled code refers to by its address
        self._tables: dict[int, Operation] = {}
        self._loads: list[Callable[[Code], None]] = []
        self._functions: dict[Any, Operation] = {}
        self._tentative: list[Operation] = []

    def tentative(self, operation: Operation) -> Operation:
        """Marks an operation whose types may rest on a guess."""
        self._tentative.append(operation)
        return operation

    def function(
        self,
        callee: FunctionType | Closure,
        definition: ast.FunctionDef,
        parameters: tuple[str, ...],
        fixed: dict[str, Any],
    ) -> Operation:
        """`fixed` has the arguments that are known and are not data, such as `self`."""

        def rewrite() -> Callable[..., Any]:
            if not isinstance(callee, Closure):
                return Rewriter(self, callee, definition, parameters, fixed).rewritten()
            around, bound = callee.owner.function, inherited(callee) | fixed
            return Rewriter(self, around, definition, parameters, bound).rewritten()

        identities = tuple((name, _identity(value)) for name, value in fixed.items())
        if (key := (callee, parameters, identities)) not in self._functions:
            self._functions[key] = self.tentative(_Function(rewrite))
        return self._functions[key]

    def caller(self, callee: Any, count: int, keywords: tuple[str, ...] = ()) -> Operation:
        """Calls anything that the game's code may call. The last arguments go by `keywords`."""
        if (key := (_identity(callee), count, keywords)) in self._functions:
            return self._functions[key]
        names = [f"a{position}" for position in range(count)]
        given: list[ast.expr] = list(map(load, names))
        split = count - len(keywords)
        named = list(map(ast.keyword, keywords, given[split:]))
        body = ast.Return(ast.Call(known(callee), given[:split], named))
        around = source_of(callee)
        definition = placed(define(names, [body]), known_line(around.__code__.co_firstlineno))
        rewriter = Rewriter(self, around, definition, tuple(names), {})
        return self._functions.setdefault(key, self.tentative(_Function(rewriter.rewritten)))

    def unpacking(self, callee: Any) -> Operation:
        """`callee(*arguments)`. A list must have as many items as the callee has parameters."""

        def choose(_: Type, of: Type) -> Any:
            if not is_tuple(of):
                if not isinstance(getattr(callee, "__func__", callee), FunctionType | type):
                    return None
                of = record([common_item(of)] * len(inspect.signature(callee).parameters))
            function = self.caller(callee, len(of))

            def emit(code: Code, depth: Value, given: Value) -> Any:
                return code.call(function, depth, *code.items(code.cast(given, of))).ir

            return Emitted(function.result(INT, *of), emit)

        return self.tentative(Operation(choose))

    def member(self, name: str, keywords: tuple[str, ...] | None) -> Operation:
        """Calls a method with these keywords, or else reads an attribute. It takes the depth."""
        built_in = (
            protocols.attribute(name) if keywords is None else protocols.method(name, keywords)
        )

        def choose(_: Type, of: Type, *given: Type) -> Any:
            own = inspect.getattr_static(origin_of(of), name, None) if origin_of(of) else None
            if (
                isinstance(own, property if keywords is None else FunctionType)
                and name != "_replace"
            ):
                return self.caller(getattr(own, "fget", own), 1 + len(given), keywords or ())
            result = built_in.result(of, *given)
            return Emitted(result, lambda code, _, *values: code.call(built_in, *values).ir)

        return self.tentative(Operation(choose))

    def table(self, value: object) -> Operation:
        """Reads a constant that needs memory of its own."""
        if id(value) in self._tables:
            return self._tables[id(value)]
        try:
            layout = Shapes(table=True).of([value], reprlib.repr(value))
            packed = ctypes.create_string_buffer(layout.pack(value))
        except (ShapeError, MisfitError) as error:
            raise UnsupportedError(str(error)) from None
        form = contexts()[1].get_value_type(layout.type)
        slot = ctypes.create_string_buffer(contexts()[1].get_abi_sizeof(form))
        self.memory += [value, packed, slot]

        def address(code: Code) -> Any:
            return code.builder.inttoptr(WORD(ctypes.addressof(slot)), form.as_pointer())

        def fill(code: Code) -> None:
            start = code.builder.inttoptr(WORD(ctypes.addressof(packed)), POINTER)
            code.builder.store(layout.load(Stream(code, start)).ir, address(code), align=1)

        self._loads.append(fill)
        read = Emitted(layout.type, lambda code: code.builder.load(address(code), align=1))
        return self._tables.setdefault(id(value), Operation(lambda: read))

    def entry(self, method: Any, count: int, state: Layout, result: Layout) -> Specialised:
        """A function of a state's address and an action, which gives a result's address and size.

        `count` says whether the method takes the action too.
        """
        function, read, write = self.caller(method, count), _reader(state), _writer(result)

        def of_state(address: int, _: int) -> Any:
            return write(function(0, read(address)))

        def of_action(address: int, action: int) -> Any:
            return write(function(0, read(address), action))

        return self._settled(of_state if count == 1 else of_action)

    def tables(self) -> Specialised:
        """The entry that fills the tables of the entries so far."""

        def emit(code: Code) -> None:
            for fill in self._loads:
                fill(code)

        fill_all = Operation(lambda: Emitted(NONE, emit))
        return self._settled(_filling(fill_all))

    def _settled(self, function: Callable[..., Any]) -> Specialised:
        """Infers types until no guess changes."""
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            revisions = Guess.revisions
            try:
                made = Specialised(function, (INT, INT))
                if revisions == Guess.revisions:
                    return made
            except errors.NumbaError:
                if revisions == Guess.revisions or not rounds_left:
                    raise
            for operation in self._tentative:
                operation.forget()
        raise errors.TypingError("the types of a list's items keep changing")


def source_of(callee: Any) -> Any:
    """The function behind a method. This one stands in where there is none."""
    function = inspect.unwrap(getattr(callee, "__func__", callee))
    return function if isinstance(function, FunctionType) else source_of


def _identity(value: Any) -> Any:
    """Each look at a method makes a new object."""
    return (id(value.__self__), value.__func__) if inspect.ismethod(value) else id(value)


def _filling(fill: Operation) -> Callable[..., Any]:
    def entry(_: int, __: int) -> Any:
        fill()
        return 1, 0

    return entry


def _reader(layout: Layout) -> Operation:
    def emit(code: Code, address: Value) -> Any:
        return layout.load(Stream(code, code.builder.inttoptr(address.ir, POINTER))).ir

    return Operation(lambda _: Emitted(layout.type, emit))


def _writer(layout: Layout) -> Operation:
    span = record([INT, INT])

    def emit(code: Code, value: Value) -> Any:
        counter = Stream(code)
        layout.store(counter, value)
        size = counter.size
        start = code.allocate(size)
        layout.store(Stream(code, start), value)
        return code.tuple(span, [Value(INT, code.builder.ptrtoint(start, WORD)), Value(INT, size)])

    return literal(lambda _: Emitted(span, emit))
