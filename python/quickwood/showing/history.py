"""A game's steps so far, which can be taken back."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any

from quickwood._core import MAX_CHANCE_RUN
from quickwood.errors import GameError
from quickwood.game import CHANCE, terms_of
from quickwood.options import seed_from
from quickwood.showing.notation import SEPARATORS, joined, names_in, outcomes_of


@dataclass(frozen=True, slots=True)
class Step:
    """A move or a chance outcome.

    Attributes:
        before: the state that it was taken in.
        player: a seat, or `CHANCE`.
        action: the move or the outcome.
        name: as `read_moves` reads it.
        drawn: whether it is an outcome that was drawn at random.
    """

    before: Any
    player: int
    action: int
    name: str
    drawn: bool = False


class History:
    """A game from its start. `str` gives its steps as `read_moves` reads them.

    Args:
        game: see `Game`.
        seed: fixes the luck. Taking a move back and making it again brings the same luck anyway.
    """

    def __init__(self, game: Any, seed: int | None = None) -> None:
        self.terms = terms_of(game)
        self.game = game
        self.state = game.initial_state()
        self.steps: list[Step] = []
        self._seed = seed_from(seed)

    def play(self, action: int, *, drawn: bool = False) -> None:
        """Takes a legal move, or an outcome."""
        name = names_in(self.game, self.state).get(action, f"#{action}")
        step = Step(self.state, int(self.game.current_player(self.state)), action, name, drawn)
        self.state = self.game.next_state(self.state, action)
        self.steps.append(step)

    def awaits_chance(self) -> bool:
        over = self.game.is_terminal(self.state)
        return not over and self.game.current_player(self.state) == CHANCE

    def draw(self) -> int:
        """An outcome for the chance state that the game is in."""
        recent = self.steps[-MAX_CHANCE_RUN:]
        if len(recent) == MAX_CHANCE_RUN and all(step.drawn for step in recent):
            raise GameError(f"chance has moved {MAX_CHANCE_RUN:,} times in a row, and no player")
        random = Random(f"{self._seed} {len(self.steps)}")
        if (outcomes := outcomes_of(self.game, self.state)) is None:
            return random.getrandbits(32)
        if not outcomes:
            raise GameError("chance_outcomes() gave no outcome with a probability above 0")
        return random.choices(list(outcomes), list(outcomes.values()))[0]

    def roll(self) -> None:
        """Draws outcomes until a player is to move or the game is over."""
        while self.awaits_chance():
            self.play(self.draw(), drawn=True)

    def rewind(self, length: int) -> list[Step]:
        """Keeps the first `length` steps, and returns the others."""
        taken = self.steps[length:]
        if taken:
            self.state = taken[0].before
            del self.steps[length:]
        return taken

    def undo(self, seats: Container[int]) -> list[Step]:
        """Takes back the last move by one of `seats` and all that followed, and returns those."""
        moves = [index for index, step in enumerate(self.steps) if step.player in seats]
        return self.rewind(moves[-1]) if moves else []

    def winner(self) -> int | None:
        """The seat whose return is higher than every other's."""
        returns = list(self.game.returns(self.state))
        best = [seat for seat, total in enumerate(returns) if total == max(returns)]
        return best[0] if len(best) == 1 < len(returns) else None

    def __str__(self) -> str:
        states = (step.before for step in self.steps if step.player != CHANCE)
        names = {name for state in states for name in names_in(self.game, state).values()}
        return written(self.steps, names)


def written(steps: list[Step], rivals: Iterable[str] = ()) -> str:
    """`rivals` are other names, which two of these must not be taken for."""
    return joined(map(_label, steps), rivals)


def _label(step: Step) -> str:
    if step.player == CHANCE:
        return f"[{step.name}]"
    return f"#{step.action}" if step.name[0] in SEPARATORS else step.name
