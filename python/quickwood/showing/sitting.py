"""A game in the terminal, between people and a player."""

import shlex
from collections.abc import Callable, Iterable

from rich.text import Text

from quickwood.arguments import integer
from quickwood.game import CHANCE
from quickwood.player import Player
from quickwood.playouts import is_live
from quickwood.showing.boards import board, picture, seat_name
from quickwood.showing.explanation import explain
from quickwood.showing.history import History, written
from quickwood.showing.notation import Choices
from quickwood.showing.tables import counted, number
from quickwood.showing.terminal import Terminal

_HINTED = 5  # moves
_HELP = """\
Type a move as the game names it, in any letter case, or #N for action number N.
  hint   shows what the computer would play
  undo   takes back your last move, and all that came after it
  moves  lists every legal move
  quit   ends the game
Where a move has one of these names, put a slash before the command, as in /undo."""


def play(player: Player, seats: Iterable[int] = (0,), history: History | None = None) -> History:
    """Plays a game on standard input and output, and returns it as it was left.

    Args:
        player: moves for every other seat, and gives the hints.
        seats: those of the people. There may be any number of them.
        history: the game to go on with; see `read_moves`.
    """
    history = History(player.game) if history is None else history
    last = history.terms.num_players - 1
    _Sitting(player, {integer("seat", seat, 0, last) for seat in seats}, history).run()
    return history


class _Sitting:
    def __init__(self, player: Player, seats: set[int], history: History) -> None:
        self.player, self.seats, self.history = player, seats, history
        self.game = history.game
        self.terminal = Terminal()
        self.say = self.terminal.say
        self._seen: Text | None = None  # the position after a person's last look or move

    def run(self) -> None:
        if self.seats:
            noun = "seat" if len(self.seats) == 1 else "seats"
            seats = Text(", ").join(map(self._seat, sorted(self.seats)))
            where = Text.assemble(f"You have {noun} ", seats, ". ") if self._has_company else ""
            self.say(where, "Type a move, or hint, undo, moves, help or quit.")
        try:
            while self._play_on() and self._wants_more():
                pass
        except KeyboardInterrupt:
            self.say()
            self._say_moves()
            raise
        self._say_moves()

    @property
    def _has_company(self) -> bool:
        return self.history.terms.num_players > 1

    def _play_on(self) -> bool:
        """Whether the game came to an end before the people left."""
        history, unattended = self.history, 0
        while True:
            start = len(history.steps)
            history.roll()
            if luck := [s.name for s in history.steps[start:] if s.name != f"#{s.action}"]:
                self.say(("Chance: ", "dim"), ", ".join(luck))
            if not is_live(self.game, history.state) or unattended >= history.terms.max_moves:
                self._show_board()
                self.say((self._result(), "bold"))
                return True
            seat = int(self.game.current_player(history.state))
            unattended = 0 if seat in self.seats else unattended + 1
            if seat in self.seats or not self.seats:
                self._show_board()
            if seat not in self.seats:
                self._computer_moves(seat)
            elif not self._person_moves(seat):
                return False

    def _computer_moves(self, seat: int) -> None:
        state, opinion = self.history.state, ""
        if len(legal := self.game.legal_actions(state)) == 1:
            action = int(legal[0])
        else:
            console = self.terminal.console
            with console.status(Text("thinking", "dim"), spinner="line"):
                analysis = self.player.think(state)
            action = analysis.action
            kind = "value" if analysis.proven is None else "proven value"
            effort = counted(analysis.simulations, "simulation")
            opinion = f"  (its {kind} {number(analysis.value)}, {effort})"
        self.history.play(action)
        who = Text.assemble("Seat ", self._seat(seat)) if self._has_company else "The computer"
        self.say(who, " plays ", (self.history.steps[-1].name, "bold"), (opinion, "dim"))

    def _person_moves(self, seat: int) -> bool:
        """Whether to go on, after a move or after taking one back."""
        choices = Choices(self.game, self.history.state)
        if len(listing := choices.listing()) <= 2 * self.terminal.console.width:
            self.say((f"Moves: {listing}", "dim"))
        prompt = f"Seat {self._seat(seat).plain}> " if len(self.seats) > 1 else "Your move> "
        answers: dict[str, Callable[[], None]] = {
            "hint": self._hint,
            "moves": lambda: self.say(choices.listing(None)),
            "help": lambda: self.say(_HELP),
            "?": lambda: self.say(_HELP),
            "": lambda: None,
        }
        while (text := self.terminal.ask(prompt)) is not None:
            command = None if choices.matches(text) else text.casefold().removeprefix("/")
            if command in ("quit", "exit"):
                break
            if command == "undo":
                if self._undo():
                    return True
            elif command in answers:
                answers[command]()
            elif len(found := choices.matches(text)) == 1:
                self.history.play(found[0])
                if len(self.seats) == 1 < self.history.terms.num_players:
                    self._note_position()
                return True
            else:
                self.say((choices.complaint(text), "yellow"))
        return False

    def _note_position(self) -> None:
        """So that the next board underlines only what the others have done."""
        if is_live(self.game, self.history.state):
            self._seen = picture(self.game, self.history.state)

    def _hint(self) -> None:
        player = self.player
        with self.terminal.console.status(Text("thinking", "dim"), spinner="line"):
            found = explain(self.game, self.history.state, player.evaluator, **player.options)
        self.say(self.terminal.table(found, _HINTED))

    def _undo(self) -> bool:
        taken = self.history.undo(self.seats)
        self.say(f"Took back {written(taken)}" if taken else "There is no move of yours to undo.")
        self._seen = None if taken else self._seen
        return bool(taken)

    def _wants_more(self) -> bool:
        """A pipe is not asked, since whoever holds it may be waiting for the end."""
        moved = any(step.player in self.seats for step in self.history.steps)
        if not (moved and self.terminal.has_keyboard):
            return False
        answer = self.terminal.ask("Type undo, or press Enter to leave> ") or ""
        return answer.casefold().removeprefix("/") == "undo" and self._undo()

    def _show_board(self) -> None:
        self._seen = board(self.game, self.history.state, self._seen, self.terminal.has_colours)
        self.say("\n", self._seen, "\n")

    def _seat(self, seat: int) -> Text:
        return seat_name(self.game, seat)

    def _result(self) -> str:
        history = self.history
        returns = [float(total) + 0.0 for total in self.game.returns(history.state)]
        totals = ", ".join(f"{total:.10g}" for total in returns)
        score = f"Returns by seat: {totals}" if self._has_company else f"Return: {totals}"
        if not self.game.is_terminal(history.state):
            return f"Stopped at the game's max_moves, {history.terms.max_moves:,}. {score}"
        winner = history.winner()
        if winner is None:
            return f"{'A draw' if history.terms.rivals else 'Game over'}. {score}"
        verdict = "You win" if self.seats == {winner} else f"Seat {self._seat(winner).plain} wins"
        return f"{verdict}. {score}"

    def _say_moves(self) -> None:
        if any(step.player != CHANCE for step in self.history.steps):
            self.say(("This game: ", "dim"), f"--moves {shlex.quote(str(self.history))}")
