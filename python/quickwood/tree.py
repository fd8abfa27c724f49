"""A read-only view of a player's tree."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn

from quickwood.game import Game

# Given child indices from the root: the rows of a position and of its moves, and the best move.
Reader = Callable[[tuple[int, ...]], tuple[tuple[Any, ...], list[tuple[Any, ...]], int]]


class Node:
    """A position in a tree, or a move that the search has yet to try.

    Attributes:
        parent: None at the root.
        action: the move or chance outcome that leads here; None at the root.
        prior: that move's prior, noise included, or that outcome's probability.
        visits: simulations through this position, its own evaluation included.
        q: the mean value of the move for the player who makes it, and of an outcome for seat 0.
            At the root, the mean for the player to move.
        proven: whether the values are exact.
        returns: each seat's reward so far plus its mean reward still to come. Empty if unvisited.
    """

    action: int | None
    prior: float
    visits: int
    q: float
    proven: bool
    returns: list[float]

    def __init__(
        self,
        game: Game,
        read: Reader,
        row: tuple[Any, ...],
        parent: "Node | None",
        path: tuple[int, ...],
    ) -> None:
        self.action, self.prior, self.visits, self.q, self.proven, self.returns, self._held = row
        self.parent = parent
        self._game, self._read, self._path = game, read, path

    @staticmethod
    def root(game: Game, read: Reader, state: Any, action: int) -> "Node":
        """`action` is the move that the search chose."""
        row, children, _ = read(())
        held = row[-1] or (state,)  # the tree's own copy, since the caller may play on in place
        root = Node(game, read, (None, 1.0, *row[2:-1], held), None, ())
        root._family = children, next(i for i, child in enumerate(children) if child[0] == action)
        return root

    @cached_property
    def children(self) -> "list[Node]":
        """One for each legal move, the visited ones first."""
        return [
            Node(self._game, self._read, row, self, (*self._path, index))
            for index, row in enumerate(self._family[0])
        ]

    @property
    def best(self) -> "Node | None":
        """The child on the main line, if there are children."""
        return self.children[self._family[1]] if self.children else None

    @property
    def state(self) -> Any:
        """The game's state. It must not be changed."""
        missing = [self]
        while not missing[-1]._held and missing[-1].parent is not None:
            missing.append(missing[-1].parent)
        (state,) = missing.pop()._held
        for node in reversed(missing):
            assert node.action is not None
            state = self._game.next_state(state, node.action)
            node._held = (state,)
        return state

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "cannot pickle a Node, which is a view of its Player's tree: keep the Analysis, or "
            "the numbers that you need"
        )

    def __copy__(self) -> "Node":
        return self

    def __deepcopy__(self, memo: object) -> "Node":
        return self

    def __repr__(self) -> str:
        exact = ", proven" if self.proven else ""
        return f"<Node: action {self.action}, {self.visits} visits, q {self.q:+.3g}{exact}>"

    def _repr_svg_(self) -> str | None:
        from quickwood.showing import draw_tree

        return draw_tree(self._game, self) if self.visits else None

    @cached_property
    def _family(self) -> tuple[list[tuple[Any, ...]], int]:
        return self._read(self._path)[1:] if self.visits else ([], 0)
