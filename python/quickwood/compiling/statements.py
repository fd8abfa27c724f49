"""Rewrites one of a game's functions as one that Numba can type."""

import ast
import collections
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any

from quickwood.compiling import guards, protocols, sequences, slicing
from quickwood.compiling.calls import Calls, Closure
from quickwood.compiling.expressions import OPERATORS
from quickwood.compiling.kinds import Guess
from quickwood.compiling.shapes import field_names
from quickwood.compiling.sharing import Sharing, name_called, names_in
from quickwood.compiling.syntax import (
    COMPREHENSIONS,
    UnsupportedError,
    as_definition,
    assigned_in,
    define,
    definition_of,
    known,
    load,
    locals_of,
    own_nodes,
    placed,
    pointing,
    store,
)
from quickwood.compiling.vocabulary import REWRITES
from quickwood.errors import CompileError

if TYPE_CHECKING:
    from quickwood.compiling.program import Program

Block = list[ast.stmt]
_YIELDED = "_qw_yielded"
_ITERATORS = ("enumerate", "filter", "iter", "map", "reversed", "zip")
_ADVICE = {
    ast.Global: sequences.CHANGES_GAME,
    ast.Import: "move this import to the top of the file",
    ast.ImportFrom: "move this import to the top of the file",
    ast.Match: "`match` cannot be compiled: use `if` and `elif`",
    ast.Nonlocal: "`nonlocal` cannot be compiled: return the new value",
    ast.Try: "`try` cannot be compiled: test for the case with `if`",
}


def _set(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([store(name)], value)


def _flag(name: str) -> str:
    return f"_qw_has_{name}"


class Rewriter(Calls):
    def __init__(
        self,
        program: "Program",
        function: FunctionType,
        definition: ast.FunctionDef,
        parameters: tuple[str, ...],
        bound: dict[str, Any],
    ) -> None:
        super().__init__(program, function, dict(bound))
        self._definition, self._parameters = definition, parameters
        self._sharing = Sharing(definition, self._callees)
        names = {node.id for node in own_nodes(definition) if isinstance(node, ast.Name)}
        for node in own_nodes(definition):
            match node:
                case ast.FunctionDef(name):
                    self._bind(name, node)
                case ast.Assign([ast.Name(name)], ast.Lambda() as made):
                    self._bind(name, as_definition(made))
            for inner in ast.walk(node) if isinstance(node, COMPREHENSIONS) else ():
                if isinstance(inner, ast.NamedExpr) and inner.target.id in names:
                    self._refuse(inner, "`:=` cannot set a variable outside this: write a loop")
        self.own = locals_of(definition) - self.known.keys()
        self.variables = self.own | set(parameters)
        self._yields = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in own_nodes(definition))
        self._guesses: dict[str, Guess] = collections.defaultdict(Guess)
        # The variables that have a value here, whatever the path; None where no path leads.
        self._assigned: set[str] | None = set(parameters)
        self._doubted: set[str] = set()  # those that are read where they may have none

    def _refuse(self, node: ast.expr | ast.stmt, advice: str) -> None:
        raise CompileError(pointing(self.function.__code__.co_filename, node.lineno, advice))

    def _bind(self, name: str, definition: ast.FunctionDef) -> None:
        if name in self.known or self._sharing.is_rebound(name) or definition.decorator_list:
            self._refuse(definition, f"define {name}() once, and without decorators")
        self.known[name] = Closure(definition, self)

    def _callees(self, node: ast.Call) -> list[ast.FunctionDef]:
        """By its name alone, since the type of a method's owner is not known yet."""
        name, scope = name_called(node), self.function.__globals__
        records = [each for each in scope.values() if isinstance(each, type) and field_names(each)]
        found = [self.known.get(name, scope.get(name))]
        found += [inspect.getattr_static(of, name, None) for of in [*self.known.values(), *records]]
        found = [getattr(each, "__func__", each) for each in found if name != "_replace"]
        return [
            each.definition if isinstance(each, Closure) else definition_of(each)
            for each in found
            if isinstance(each, Closure | FunctionType) and each not in REWRITES
        ]

    def rewritten(self) -> Callable[..., Any]:
        """Its first argument is the depth of the call."""
        filename = self.function.__code__.co_filename
        try:
            body = self._block([*self._definition.body, ast.Return()])
        except UnsupportedError as error:
            raise CompileError(pointing(filename, self.line, str(error))) from None
        start = [_set("_qw_depth", self.do(guards.deeper, load("_qw_depth")))]
        start += [_set(_flag(name), known(False)) for name in self._doubted]
        if self._yields:
            start.append(_set(_YIELDED, self.do(sequences.nothing)))
        made = define(["_qw_depth", *self._parameters], start + body)
        module = ast.Module([placed(made, self._definition)], [])
        flags = {_flag(name) for name in self.variables - self._doubted}
        exec(compile(_Pruner(flags).visit(module), filename, "exec"), self.namespace)
        return self.namespace["function"]  # type: ignore[no-any-return]

    def variable(self, name: str) -> ast.expr:
        if self._assigned is None or name in self._assigned:
            merged = self._sharing.is_rebound(name) and self._sharing.is_private(name, self.line)
            return self.do(guards.private, load(name)) if merged else load(name)
        self._doubted.add(name)
        return self.do(guards.assigned, load(name), load(_flag(name)))

    def assigning(self, name: str, value: ast.expr) -> ast.expr:
        made = ast.NamedExpr(store(name), value)
        return self.do(guards.assigned, made, ast.NamedExpr(store(_flag(name)), known(True)))

    def _block(self, statements: Block) -> Block:
        made: Block = []
        for node in statements:
            if self._assigned is None:
                break
            self.line = getattr(node, "lineno", self.line)
            rewrite = getattr(self, f"_do_{type(node).__name__.lower()}", None)
            if rewrite is None:
                advice = _ADVICE.get(type(node), "this kind of statement cannot be compiled")
                raise UnsupportedError(advice)
            made += [placed(each, node) for each in rewrite(node)]
        return made or [ast.Pass()]

    def _leave(self, node: ast.stmt) -> Block:
        self._assigned = None
        return [node]

    def _do_pass(self, _: ast.stmt) -> Block:
        return []

    _do_functiondef = _do_pass

    def _do_break(self, node: ast.stmt) -> Block:
        return self._leave(node)

    _do_continue = _do_break

    def _do_return(self, node: ast.Return) -> Block:
        value = load(_YIELDED) if self._yields else self.value(node.value or known(None))
        return self._leave(ast.Return(value))

    def _do_raise(self, _: ast.stmt) -> Block:
        """The exception itself is made by the plain class, which then takes the same step."""
        return self._leave(ast.Return(self.do(guards.raising)))

    def _do_assert(self, node: ast.Assert) -> Block:
        failure = ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Raise()], [])
        return self._do_if(failure) if __debug__ else []

    def _do_expr(self, node: ast.Expr) -> Block:
        match node.value:
            case ast.Yield(value):
                item = self.visit(value or known(None))
                return [_set(_YIELDED, self.do(sequences.grown, load(_YIELDED), item))]
            case ast.YieldFrom(value):
                more = self.do(sequences.collect, self.visit(value))
                return [_set(_YIELDED, self.do(slicing.concatenated, load(_YIELDED), more))]
            case ast.Call(ast.Attribute(ast.Name(name) as owner, "append"), [item], []):
                noted = self._noted(owner, self.visit(item))
                if name in self.variables:
                    return [ast.Expr(self.do(sequences.append, self.visit(owner), noted))]
        made = self.visit(node.value)
        return [] if isinstance(made, ast.Constant) else [ast.Expr(made)]

    def _do_if(self, node: ast.If) -> Block:
        test = self.test(node.test)
        if isinstance(test, ast.Constant):
            return self._block(node.body if test.value else node.orelse)
        before, branches, reached = self._assigned, [], []
        for branch in (node.body, node.orelse):
            self._assigned = set(before or ())
            branches.append(self._block(branch))
            reached += [] if self._assigned is None else [self._assigned]
        self._assigned = set.intersection(*reached) if reached else None
        return [ast.If(test, *branches)]

    def _loop(self, node: ast.For | ast.While, start: Callable[[], Block]) -> tuple[Block, Block]:
        before, blocks = self._assigned or set(), []
        for first, rest in ((start, node.body), (list, node.orelse)):
            self._assigned = set(before)
            blocks.append(first() + self._block(rest))
        self._assigned = before
        return blocks[0], blocks[1]

    def _do_for(self, node: ast.For) -> Block:
        items, name = self.items(node.iter), self.temporary()
        if isinstance(items, ast.Constant) and not any(True for _ in items.value):  # type: ignore[union-attr]
            return self._block(node.orelse)
        check = self._watching(node, items)
        over = self.do(sequences.iterable, items)
        body, orelse = self._loop(node, lambda: self._assign(node.target, load(name)))
        return [ast.For(store(name), over, check + body, check + orelse)]

    def _watching(self, node: ast.For, items: ast.expr) -> Block:
        """Checks that a loop has left alone what its generators read, of which they keep copies."""
        checks: Block = []
        sources = [items, *getattr(items, "args", ())]  # of enumerate and zip
        generators: list[Any] = list(filter(self.is_generator, sources))
        for made in generators:
            captures = self.generators[made.func.id]
            inside = (each for statement in node.body for each in ast.walk(statement))
            changed = self._sharing.changed_by(inside) | (assigned_in(node) & set(captures))
            for at, argument in enumerate(made.args):
                if not names_in(argument) & changed:
                    continue
                held, then = self.temporary(), self.temporary()
                copied = self.do(protocols.deep_copy, ast.NamedExpr(store(held), argument))
                made.args[at] = self.do(guards.last, ast.NamedExpr(store(then), copied), load(held))
                # An argument is bound at the call, but a captured variable may get a new value.
                now = argument if at >= len(made.args) - len(captures) else load(held)
                differs = self.do(guards.differs, now, load(then))
                checks.append(ast.Expr(self.do(guards.overtaken, differs)))
        return checks

    def _do_while(self, node: ast.While) -> Block:
        test, turns = self.test(node.test), self.temporary()
        blocks = self._loop(node, lambda: [_set(turns, self.do(guards.turning, load(turns)))])
        return [_set(turns, known(0)), ast.While(test, *blocks)]

    def _do_assign(self, node: ast.Assign) -> Block:
        if isinstance(node.value, ast.Lambda) and isinstance(node.targets[0], ast.Name):
            return []
        name, value = self.temporary(), self.value(node.value)
        made = [_set(name, value)]
        called = isinstance(node.value, ast.Call) and name_called(node.value)
        lazy = called in _ITERATORS or self.is_generator(value)
        for target in node.targets:
            kept = lazy and isinstance(target, ast.Name)
            if kept and not self._sharing.is_used_at_once(ast.unparse(target), node.value):
                made.append(ast.Expr(self.do(guards.kept_iterator, known(True))))
            made += self._assign(target, load(name))
        return made

    def _do_annassign(self, node: ast.AnnAssign) -> Block:
        return self._do_assign(ast.Assign([node.target], node.value)) if node.value else []

    def _do_augassign(self, node: ast.AugAssign) -> Block:
        if type(node.op) not in OPERATORS:
            raise UnsupportedError("this operator cannot be compiled")
        operation = protocols.in_place(OPERATORS[type(node.op)], wide=self.program.wide)
        made = self.do(operation, self.visit(node.target), self.visit(node.value))
        if any(isinstance(each, ast.Call) for each in ast.walk(node.target)):
            return self._once(node, operation)
        return self._assign(node.target, made)

    def _once(self, node: ast.AugAssign, operation: Any) -> Block:
        """`owner[at] += value`, where the calls in `owner` and `at` must not be made twice."""
        if not isinstance(node.target, ast.Subscript):
            raise UnsupportedError("assign the result of the call to a variable first")
        owner, at = self.temporary(), self.temporary()
        made = self.do(operation, self.subscript(load(owner), load(at)), self.visit(node.value))
        return [
            _set(owner, self.value(node.target.value)),
            _set(at, self.value(node.target.slice)),
            ast.Expr(self.do(protocols.put, load(owner), load(at), made)),
        ]

    def _do_delete(self, node: ast.Delete) -> Block:
        return [
            ast.Expr(self.do(protocols.delete, self.visit(target.value), self.visit(target.slice)))
            for target in node.targets
            if isinstance(target, ast.Subscript)
        ]

    def _assign(self, target: ast.expr, value: ast.expr) -> Block:
        match target:
            case ast.Name(name):
                if name in self._sharing.made:
                    widen = guards.widened(self._guesses[name], self._sharing.is_fresh(name))
                    value = self.do(self.program.tentative(widen), value)
                if self._assigned is not None:
                    self._assigned.add(name)
                return [_set(name, value), _set(_flag(name), known(True))]
            case ast.Tuple(parts) | ast.List(parts):
                return self._unpack(parts, value)
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) | ast.Attribute(
                ast.Name(name), key
            ) if name in self._sharing.made:
                owner = self.variable(name)
                if not self._sharing.is_private(name, self.line):
                    owner = self.do(guards.by_value, owner)
                special = "__setattr__" if isinstance(target, ast.Attribute) else "__setitem__"
                return [_set(name, self.do(protocols.replaced(key, special=special), owner, value))]
            case ast.Subscript(owner, at):
                value = value if isinstance(at, ast.Slice) else self._noted(owner, value)
                return [ast.Expr(self.do(protocols.put, self.visit(owner), self.visit(at), value))]
            case ast.Attribute(owner) if isinstance(self.visit(owner), ast.Constant):
                raise UnsupportedError(sequences.CHANGES_GAME)
        raise UnsupportedError("this value may be shared: make a new one with the changed field")

    def _unpack(self, parts: list[ast.expr], value: ast.expr) -> Block:
        names = [self.temporary() for _ in parts]
        stars = [at for at, part in enumerate(parts) if isinstance(part, ast.Starred)]
        if not stars:
            made: Block = [ast.Assign([ast.Tuple(list(map(store, names)), ast.Store())], value)]
            for part, name in zip(parts, names, strict=True):
                made += self._assign(part, load(name))
            return made
        star, whole = stars[0], load(names[0])
        made = [_set(names[0], self.do(guards.at_least, value, known(len(parts) - 1)))]
        for at, part in enumerate(parts):
            if isinstance(part, ast.Starred):
                rest = self.subscript(whole, known(slice(at, at + 1 - len(parts) or None)))
                made += self._assign(part.value, self.do(sequences.collect, rest))
            else:
                position = at if at < star else at - len(parts)
                made += self._assign(part, self.subscript(whole, known(position)))
        return made

    def _noted(self, owner: ast.expr, item: ast.expr) -> ast.expr:
        """Lets a new list be made with room for an item that is put in it later."""
        depth = 1
        while isinstance(owner, ast.Subscript):
            owner, depth = owner.value, depth + 1
        if not (isinstance(owner, ast.Name) and owner.id in self._sharing.made):
            return item
        return self.do(guards.noting(self._guesses[owner.id], depth), item)


class _Pruner(ast.NodeTransformer):
    """Takes out the assignments to flags that nothing reads."""

    def __init__(self, flags: set[str]) -> None:
        self._flags = flags

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if getattr(node.targets[0], "id", None) in self._flags else node
