"""`quickwood play`."""

import codecs
import os
import pty
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from command_line import quickwood, start

TESTS = Path(__file__).parents[1]
AWKWARD = f"{TESTS}/awkward_games.py"


def play(game, *options, typed=""):
    code, out, err = quickwood("play", game, "--seed", 0, *options, typed=typed)
    assert (code, err) == (0, "")
    return out


def moves_of(out):
    return shlex.split(out.splitlines()[-1])[-1]


def test_a_person_wins_loses_and_is_told_the_legal_moves():
    assert "You win. Returns by seat: 1, -1" in play("tic-tac-toe", "--moves=0314", typed="2")
    out = play("tic-tac-toe", "--moves=031", "--seat=1", typed="0\n\n8\n")
    assert '"0" is not legal here: the legal moves are 2 4 5 6 7 8' in out
    assert "Seat 0 (X) wins" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    "typed",
    [
        b" D3 \r\nc5\r\n",
        codecs.BOM_UTF8 + b"d3\nC 5",
        "d3\r\nc5\r\n".encode("utf-16"),
        b"\xff\xff\nd3\nc5\nQUIT\nb6\n",
    ],
)
def test_moves_come_from_any_pipe(typed):
    assert moves_of(play("othello", "--seat=all", typed=typed)) == "d3 c5"


def test_undo_takes_back_the_computers_reply_too():
    out = play("connect-four", typed="undo\n3\n3\nundo\nundo\n0\n")
    assert "no move of yours to undo" in out
    assert re.fullmatch(r"0 \d", moves_of(out))


def test_a_hint_finds_the_win_and_changes_nothing():
    assert "plays 0, value +1.000, a proven win" in play(
        "connect-four", "--moves=010101", typed="hint"
    )
    assert moves_of(play("othello", typed="hint\nd3")) == moves_of(play("othello", typed="d3"))


def test_a_game_with_luck_can_be_taken_up_again():
    first = play("2048", typed="left\nup\nright\nundo\n")
    again = quickwood("play", "2048", "--moves", moves_of(first)).out
    assert first.split("\n\n")[-2] == again.split("\n\n")[-2]


def test_people_hold_two_of_three_seats_and_a_move_may_be_called_quit():
    game = f"{AWKWARD}:Named(['quit', '[red]x', 'best'])"
    out = play(game, "--seat", "0,2", typed="quit\n[RED]x\nSeat\nquit\n/undo\n/quit\nbest")
    assert "Seat 2> " in out
    assert moves_of(out) == "quit [red]x best best"


def test_a_game_without_pictures_or_names_shows_its_state():
    assert "{'moves': (2,)}" in play(f"{AWKWARD}:Opaque", "--seat=all", typed="2")


@pytest.mark.parametrize(
    ("game", "ending"),
    [
        ("tic-tac-toe", "A draw."),
        (f"{AWKWARD}:Named", "Game over. Returns by seat: 6, 6, 6"),
        (f"{AWKWARD}:Lottery", "Game over. Return: "),
        (f"{TESTS.parent}/examples/pig.py:Pig(target=6)", " wins."),
        (f"{TESTS}/sample_games.py:Endless", "Stopped at the game's max_moves, 4"),
    ],
)
def test_the_computer_plays_by_itself(game, ending):
    assert ending in play(game, "--seat=none")


@pytest.mark.parametrize(
    ("game", "typed", "shown"),
    [("openspiel:tic_tac_toe", "X(1, 1)", "\n.x.\n"), ("gymnasium:FrozenLake-v1", "", "[S]FFF")],
)
def test_other_libraries_games_can_be_played(game, typed, shown):
    assert shown in play(game, "--seat=all", typed=typed)


@pytest.mark.parametrize("colours", [True, False])
def test_a_terminal_gets_colours_and_ctrl_c_ends_the_thinking(colours):
    ours, theirs = pty.openpty()
    ends = {"stdin": theirs, "stdout": theirs}
    variables = os.environ | {"TERM": "xterm", "NO_COLOR": "" if colours else "1"}
    with start("play", "go", "--moves=d4 q16", "--seconds=100", env=variables, **ends) as process:
        os.close(theirs)
        os.write(ours, b"k10\n")
        seen = b""
        while b"thinking" not in seen:
            seen += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        while b"k10'" not in seen:
            seen += os.read(ours, 4096)
        assert (process.wait(30), process.stderr.read()) == (130, "")
    os.close(ours)
    assert (b"\x1b[1;31mX" in seen) == colours
    assert b"--moves 'd4 q16 k10'" in seen


def test_an_ascii_locale_shows_names_that_can_be_typed():
    variables = os.environ | {"PYTHONIOENCODING": "ascii"}
    with start("play", f"{AWKWARD}:Named", "--seed=0", env=variables, stdin=subprocess.PIPE) as run:
        out, err = run.communicate("hint\n\\u265e \\u6f22\\u5b57\n", timeout=60)
    assert (run.returncode, err) == (0, "")
    assert "\n(3,)\n" in out
