"""Moves by name."""

import re
from random import Random

import pytest

import quickwood as qw
from awkward_games import MARKUP, Lottery, Named, Opaque
from quickwood import _core
from quickwood.playouts import is_live, random_action
from quickwood.showing import History, read_moves
from sample_games import Altered

C4 = qw.load_game("connect-four")
NUMBERS = Named([str(number) for number in range(13)])
PHRASES = Named(["go", "go north", "north", "a, b", "A, b", "twin", "twin", ""])
DICE = Lottery([(1, 0.5), (2, 0.5), (3, 0.0)])


def actions(game, text, seed=0):
    return [step.action for step in read_moves(game, text, seed=seed).steps]


@pytest.mark.parametrize(
    ("game", "text", "expected"),
    [
        (C4, "4453", [4, 4, 5, 3]),
        (C4, "\ufeff 4, 4;5\t3\r\n", [4, 4, 5, 3]),
        (qw.load_game("othello"), "D3c5", [19, 34]),
        (qw.load_game("othello"), "d 3 #34", [19, 34]),
        (qw.load_game("go(size=13)"), "a1a10pass", [0, 117, 169]),
        (qw.load_game("kalah"), "c F a", [2, 5, 0]),
        (NUMBERS, "12", [12]),
        (NUMBERS, "1 2", [1, 2]),
        (NUMBERS, "1 1 2 12", [1, 1, 2, 12]),
        (Named(["a", "b", "ab"]), "a b ab", [0, 1, 2]),
        (NUMBERS, "345", [3, 4, 5]),
        (PHRASES, "GO  North go, north", [1, 0, 2]),
        (PHRASES, "A, b, a, b twin#6 #7", [4, 3, 6, 7]),
        (Named(), "[bold]x[/] evil <B>&amp;</b> \\u265e \\u6f22\\u5b57", [0, 1, 2, 3]),
        (Opaque(), "2 0", [2, 0]),
        (DICE, "2 go [1] stay [ 2 ]", [2, 1, 1, 0, 2]),
        (Lottery(), "[#77] go #5", [77, 1, 5]),
    ],
)
def test_moves_are_read_as_people_write_them(game, text, expected):
    assert actions(game, text) == expected


@pytest.mark.parametrize(
    ("game", "text", "message"),
    [
        (
            C4,
            "4444444",
            '"4" (move 7, after 4 4 4 4 4 4) is not legal here: the legal moves are 0 1',
        ),
        (C4, "4 44", '"44" (move 2, after 4) is not legal'),
        (C4, "#7", '"#7" (move 1) is not legal'),
        (C4, "01010101", '"1" (move 8, after 0 1 0 1 0 1 0) comes after the end'),
        (NUMBERS, "112", "put spaces between the moves"),
        (PHRASES, "A, B", 'could be "a, b" or "A, b"'),
        (Named(["a", "b", "a b", "A b"]), "A B", "could be"),
        (PHRASES, "twin", "twin#5; twin#6"),
        (DICE, "[3]", "the outcomes are 1 2"),
        (DICE, "3", "its outcomes are 1 2"),
        (Lottery(), "[5]", "is not a seed"),
        (Named([f"m{n}" for n in range(300)]), "m300", "m99 and 200 more"),
        (Named(["1", "11"], length=999), "1" * 80 + "x", "too many ways"),
    ],
)
def test_a_bad_move_is_named_with_the_alternatives(game, text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read_moves(game, text, seed=0)


def test_chance_that_is_left_out_is_drawn_by_the_seed_and_by_its_odds():
    assert actions(Lottery(), "go stay", 1) == actions(Lottery(), "go stay", 1)
    assert actions(Lottery(), "go stay", 1) != actions(Lottery(), "go stay", 2)
    assert actions(Lottery(), "go stay")[1::2] == [1, 0]
    skewed = Lottery([(1, 0.9), (2, 0.1), (3, 0.0)])
    firsts = [actions(skewed, "", seed)[0] for seed in range(400)]
    assert set(firsts) == {1, 2}
    assert 20 < firsts.count(2) < 60


def test_endless_chance_is_an_error():
    game = Altered(DICE, current_player=lambda _: qw.CHANCE, is_terminal=lambda _: False)
    for text in ("", "go"):
        with pytest.raises(qw.GameError, match="in a row"):
            read_moves(game, text)


@pytest.mark.parametrize(
    "game",
    [*map(qw.load_game, _core.built_in_games()), NUMBERS, PHRASES, Named(MARKUP), DICE, Lottery()],
    ids=qw.game.name_of,
)
def test_a_written_game_reads_back(game):
    for seed in range(3):
        history, random = History(game, seed), Random(seed)
        history.roll()
        while is_live(game, history.state) and len(history.steps) < 30:
            history.play(random_action(game, history.state, random))
            history.roll()
        assert read_moves(game, str(history), seed=99).state == history.state


def test_a_written_game_keeps_words_apart_and_commas_in():
    words = Named(["go", "north", "go north", ","])
    assert actions(words, str(read_moves(words, "#0 #1 #3"))) == [0, 1, 3]


def test_undo_goes_back_past_chance_and_others_and_brings_the_same_luck():
    history = read_moves(Lottery(), "go stay")
    before = history.state
    assert [step.player for step in history.undo({0})] == [0, qw.CHANCE]
    history.play(0)
    history.roll()
    assert history.state == before
    history = read_moves(Named(), "#0 #1 #2 #3 #0")
    history.undo({0})
    assert history.state == (0,)
    assert history.undo({2}) == []
