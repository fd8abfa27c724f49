"""`quickwood analyze`."""

import json
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import quickwood as qw
from quickwood.cli.parameters import (
    Compile,
    Device,
    Moves,
    OwnGame,
    OwnNetwork,
    Seed,
    Simulations,
    Subject,
)
from quickwood.cli.subjects import budget, open_player
from quickwood.game import name_of

if TYPE_CHECKING:
    from quickwood.showing import Explanation, History
    from quickwood.showing.terminal import Terminal


def analyze(
    subject: Subject,
    moves: Moves = "",
    seconds: Annotated[float | None, typer.Option(help="For the search; 3 by default.")] = None,
    simulations: Simulations = None,
    top: Annotated[int, typer.Option(min=1, help="The moves in the table.")] = 12,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every move.")] = False,
    tree: Annotated[
        Path | None, typer.Option(metavar="OUT.svg", help="Draw the tree's most visited part.")
    ] = None,
    tree_nodes: Annotated[int, typer.Option(min=1, help="The positions in that drawing.")] = 40,
    seed: Seed = None,
    game: OwnGame = None,
    network: OwnNetwork = None,
    device: Device = "auto",
    compiled: Compile = False,
) -> None:
    """Show what the search makes of a position, and why."""
    from quickwood.showing import draw_tree, read_moves
    from quickwood.showing.terminal import Terminal

    if tree is not None:
        tree = _drawing_path(tree)
    options = budget(simulations, seconds, seed, usual=3.0)
    player = open_player(subject, game, network, device, compiled, **options)
    history = read_moves(player.game, moves, seed=seed)
    if player.game.is_terminal(history.state):
        winner = history.winner()
        result = "" if winner is None else f", and seat {winner} has won"
        raise ValueError(f"the game is over after these moves{result}: leave out the last one")

    terminal = Terminal()
    if not as_json:
        _show_position(terminal, history)
    with _stopping_on_ctrl_c() as stop:
        found = _search(player, history, stop, terminal, 0 if as_json else top)
    if tree is not None and found.tree is not None:
        tree.write_text(draw_tree(player.game, found.tree, tree_nodes), encoding="utf-8")
    if as_json:
        print(json.dumps(_position(history) | found.as_dict(), indent=2, allow_nan=False))
    else:
        terminal.say(terminal.table(found, top))
        if tree is not None:
            terminal.say(f"\nThe tree is drawn in {tree}")
    raise typer.Exit(128 + signal.SIGINT if stop.is_set() else 0)


def _drawing_path(path: Path) -> Path:
    """Checked before the search, which may be long."""
    path = path.expanduser()
    if path.suffix.lower() != ".svg" or path.is_dir():
        raise ValueError(f"--tree writes SVG: name a file that ends in .svg, not {path}")
    if not path.parent.is_dir():
        raise ValueError(f"--tree cannot write {path}: there is no folder {path.parent}")
    return path


def _show_position(terminal: "Terminal", history: "History") -> None:
    from quickwood.showing.boards import board, seat_name
    from quickwood.showing.notation import one_line

    game, state = history.game, history.state
    terminal.say((one_line(name_of(game)), "bold"), f" after {history}" if history.steps else "")
    if any(step.drawn for step in history.steps):
        terminal.say(("Chance that --moves left open was drawn at random.", "dim"))
    terminal.say("\n", board(game, state, colours=terminal.has_colours), "\n")
    if game.num_players > 1:
        seat = seat_name(game, game.current_player(state))
        terminal.say("Seat ", seat, " is to move, and the values are its own.")


def _position(history: "History") -> dict[str, Any]:
    return {
        "game": name_of(history.game),
        "played": [
            {"player": step.player, "action": step.action, "name": step.name}
            for step in history.steps
        ],
        "player": int(history.game.current_player(history.state)),
    }


def _search(
    player: qw.Player, history: "History", stop: threading.Event, terminal: "Terminal", rows: int
) -> "Explanation":
    """Shows `rows` moves as it goes, on a terminal. The search is the same if it shows none."""
    from rich.live import Live

    from quickwood.showing import explain

    console = terminal.console
    live = Live(console=console, auto_refresh=False, transient=True, vertical_overflow="crop")

    def watch(so_far: "Explanation") -> None:
        if rows and console.is_interactive:
            live.start()
            fitting = max(1, console.height - 9)  # what scrolls off the screen cannot be erased
            live.update(terminal.table(so_far, min(rows, fitting)), refresh=True)

    try:
        return explain(
            player.game, history.state, player.evaluator, watch=watch, stop=stop, **player.options
        )
    finally:
        live.stop()


@contextmanager
def _stopping_on_ctrl_c() -> Iterator[threading.Event]:
    """A first Ctrl-C sets the event. A second one acts at once."""
    stop, earlier = threading.Event(), signal.getsignal(signal.SIGINT)

    def note(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, earlier)

    if earlier != signal.SIG_IGN:
        signal.signal(signal.SIGINT, note)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, earlier)
