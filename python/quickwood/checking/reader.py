"""Moves through a game, and holds each answer to the contract."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from quickwood.checking import answers
from quickwood.checking.answers import Image, Observation, shown
from quickwood.checking.watch import Fault, Moves, Watch, WrongAnswer
from quickwood.game import CHANCE, terms_of

OPTIONAL = ("observation", "symmetries", "state_key", "render", "action_name")


@dataclass(eq=False)
class Position:
    """`moves` lead here from the initial state. `answers` are by method, in the order asked."""

    state: Any
    moves: Moves
    answers: dict[str, Any] = field(default_factory=dict)
    key: Any = None  # from `state_key`

    @property
    def over(self) -> bool:
        return bool(self.answers["is_terminal"])

    @property
    def player(self) -> int | None:
        return self.answers.get("current_player")

    @property
    def legal(self) -> tuple[int, ...]:
        """Empty unless a player is to move."""
        legal: tuple[int, ...] = self.answers.get("legal_actions", ())
        return legal

    @property
    def seeded(self) -> bool:
        return self.player == CHANCE and self.answers["chance_outcomes"] is None

    @property
    def options(self) -> tuple[int, ...]:
        """The legal actions or the listed outcomes."""
        return self.legal or tuple(pair[0] for pair in self.answers.get("chance_outcomes") or ())

    @property
    def observation(self) -> Observation | None:
        return self.answers.get("observation")

    def other_than(self, move: int) -> int:
        """Another move that could be made here, if there is one."""
        if self.seeded:
            return move ^ 1
        return self.options[self.options.index(move) - 1]


class Reader:
    """Asks each method only where the search would. `optional` are the further ones to ask."""

    def __init__(self, watch: Watch, optional: set[str]) -> None:
        self.watch, self.optional = watch, optional
        self.terms = terms = terms_of(watch.game)
        self._first: tuple[Observation, Moves] | None = None
        self._readers: dict[str, Callable[[Any], Any]] = {
            "is_terminal": _read_truth,
            "current_player": partial(
                answers.read_player, terms=terms, has_chance=hasattr(watch.game, "chance_outcomes")
            ),
            "legal_actions": partial(answers.read_actions, terms=terms),
            "chance_outcomes": answers.read_outcomes,
            "observation": answers.read_observation,
            "state_key": answers.read_key,
        }

    def start(self) -> Position:
        return self.resume(())

    def step(self, position: Position, move: int) -> Position:
        return self.read(self.advance(position, move), (*position.moves, move))

    def finish(self, position: Position) -> None:
        """Ends a line of play."""

    def resume(self, moves: Moves) -> Position:
        return self.read(self.replay(moves), moves)

    def replay(self, moves: Moves) -> Any:
        state = self.watch.call("initial_state", ())
        for made, move in enumerate(moves, start=1):
            state = self.watch.call("next_state", moves, state, move, made=made)
        return state

    def follow(self, moves: Moves) -> Iterator[Position]:
        """The positions along `moves`. A move that cannot be made is left out."""
        yield (position := self.start())
        for move in moves:
            if position.seeded or move in position.options:
                yield (position := self.step(position, move))
        self.finish(position)

    def advance(self, position: Position, move: int) -> Any:
        return self.call("next_state", position, move)

    def call(self, method: str, position: Position, *more: int) -> Any:
        read = self._readers.get(method)
        if method == "returns":
            read = partial(answers.read_returns, terms=self.terms, over=position.over)
        moves = position.moves + more if method == "next_state" else position.moves
        return self.watch.call(method, moves, position.state, *more, read=read)

    def read(self, state: Any, moves: Moves) -> Position:
        position = Position(state, moves)
        try:
            self._ask_all(position)
        except Fault as fault:
            if state is None and fault.kind == "raises":
                maker = "next_state" if moves else "initial_state"
                raise Fault(maker, "answers", f"gave None, on which {fault}", moves) from fault
            raise
        return position

    def images(self, position: Position) -> list[Image]:
        """The symmetries of a position that has an observation."""
        observation = position.answers["observation"]
        arrays = observation.arrays()
        given = arrays.get("", arrays)
        read = partial(answers.read_images, original=observation, terms=self.terms)
        images: list[Image] = self.watch.call("symmetries", position.moves, given, read=read)
        if answers.read_observation(given) != observation:
            text = "changes the observation that it is given: copy it first"
            raise Fault("symmetries", "changes", text, position.moves)
        return images

    def _ask_all(self, position: Position) -> None:
        def ask(method: str) -> Any:
            answer = position.answers[method] = self.call(method, position)
            return answer

        if not ask("is_terminal"):
            ask("chance_outcomes" if ask("current_player") == CHANCE else "legal_actions")
        ask("returns")
        if position.legal and "observation" in self.optional:
            self._require_form(ask("observation"), position.moves)
        if "state_key" in self.optional:
            position.key = self.call("state_key", position)
        if position.player != CHANCE and "render" in self.optional:
            self.call("render", position)
        if position.legal and "action_name" in self.optional:
            action = position.legal[hash(position.moves) % len(position.legal)]
            self.call("action_name", position, action)

    def _require_form(self, observation: Observation, moves: Moves) -> None:
        first, earlier = self._first = self._first or (observation, moves)
        if observation.form != first.form:
            raise Fault(
                "observation",
                "answers",
                f"gave {observation.describe_form()}, but {first.describe_form()} "
                f"{after(earlier)}: shapes, dtypes and keys must never change",
                moves,
            )


def optional_methods(game: Any, wanted: Iterable[str] = OPTIONAL) -> set[str]:
    return {name for name in wanted if getattr(game, name, None) is not None}


def after(moves: Moves) -> str:
    return f"after the moves {list(moves)}" if moves else "in the initial state"


def _read_truth(given: Any) -> bool:
    try:
        return bool(given)
    except ValueError:
        raise WrongAnswer(f"gave {shown(given)} where True or False belongs") from None
