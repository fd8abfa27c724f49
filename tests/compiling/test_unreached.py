"""Python's rules hold in the cases that the random games never reach."""

import enum
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from plain_games import Countdown

import quickwood as qw
from quickwood.compiling.shapes import Shapes
from quickwood.errors import CompileError


@dataclass
class Purse:
    coins: int


class Pair(NamedTuple):
    first: int
    second: int


def richest(purses):
    return purses[0] if purses[0].coins > purses[1].coins else purses[1]


def empty_cells(board):
    for at in range(len(board)):
        if board[at] == 0:
            yield at


def numbers(case, cells):
    """`cells` are int8, and hold 100, 7 and 7."""
    big, small, zero = cells[0], cells[1], int(cells[1]) - 7
    if case == 1:
        return big * 2
    if case == 2:
        return 1 << small
    if case == 3:
        total = 0
        for cell in cells:
            total += cell
        return total + 100
    if case == 4:
        return np.uint8(small) - 8
    if case == 5:
        return (cells * 2)[0]
    if case == 6:
        return np.maximum(big, 0) * 2
    if case == 7:
        return big * np.int64(2)
    if case == 8:
        return (big > 0) + (small > 0)
    if case == 9:
        return round(0.285 + zero, 2) + round(2.5 + zero, 0) + round(0.155 + zero, 2)
    if case == 10:
        return zero is False
    if case == 11:
        return math.floor(zero - 0.5) + math.ceil(zero + 0.5) * 10
    if case == 12:
        return math.log(zero) < 0
    if case == 13:
        return np.argsort(np.arange(40) % (small - 4))[5]
    return 0


def sharing(case, zero):
    if case == 21:
        purse = Purse(zero)
        purses = [purse]
        purse.coins = 5
        return purses[0].coins
    if case == 22:
        purses = [Purse(zero), Purse(1)]
        chosen = richest(purses)
        chosen.coins = 5
        return purses[1].coins
    if case == 23:
        whole = [zero, 1]
        either = whole if zero == 0 else [0.5]
        either[0] = 5
        return whole[0]
    if case == 24:
        frozen = frozenset([zero])
        more = frozen
        more |= {1}
        return len(frozen) * 10 + len(more)
    if case == 25:

        def count(item, seen=[]):  # noqa: B006
            seen.append(item)
            return len(seen)

        return count(1) + count(2)
    if case == 26:
        deck = [zero, 1, 2]
        return Pair(second=deck.pop(), first=deck.pop()).first
    if case == 27:
        return {"a": zero, "b": 1} == {"b": 1, "a": zero}
    return Purse(zero) == (zero,)


def generators(case, zero):
    board, total = [zero] * 4, 0
    if case == 31:
        for at in empty_cells(board):
            board[(at + 1) % 4] = 1
        return sum(board)
    if case == 32:
        for item in (at for at in range(9) if at >= total):
            total += item
        return total
    if case == 33:
        pairs = zip(board, board, strict=True)
        return len(list(pairs)) + len(list(pairs))
    if case == 34:
        cells = empty_cells(board)
        board[0] = 1
        return len(list(cells))
    return 1 if empty_cells([1]) else 0


class Cases:
    """Random games stay in case 0."""

    num_actions = 1
    num_players = 1

    def initial_state(self):
        return 0, np.array([100, 7, 7], np.int8), -1.5, [1, 2, 3]

    def current_player(self, state):
        return 0

    def legal_actions(self, state):
        return [0]

    def next_state(self, state, action):
        case, cells, _, items = state
        if case == 40:  # a move that is tried and taken back
            alias = items
            items[0] += 5
            seen = alias[0]
            items[0] -= 5
            return -1, cells, float(seen), items
        if case < 20:
            return -1, cells, float(numbers(case, cells)), items
        made = sharing(case, action) if case < 30 else generators(case, action)
        return -1, cells, float(made), items

    def is_terminal(self, state):
        return state[0] < 0

    def returns(self, state):
        return [state[2]]


@pytest.fixture(scope="module")
def compiled():
    return qw.compile(Cases())


def result(game, case):
    return qw.search(game, [(case, *game.initial_state()[1:])] * 2, threads=2)[0].proven


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("case", [*range(1, 12), 13, *range(21, 29), *range(31, 36), 40])
def test_the_result_is_pythons(compiled, case):
    assert result(compiled, case) == result(Cases(), case)


def test_an_error_of_math_is_pythons(compiled):
    with pytest.raises(ValueError, match=r"math domain|positive input"):
        result(compiled, 12)


class Doubling(Countdown):
    def __init__(self, first):
        self.first = first

    def initial_state(self):
        return self.first

    def next_state(self, state, action):
        return state * np.int8(2)

    def returns(self, state):
        return (1,)


@pytest.mark.filterwarnings("ignore:overflow encountered")
def test_a_game_that_often_needs_the_plain_class_is_exact_and_gets_a_warning():
    with pytest.warns(
        UserWarning, match=r"(?s)takes \d+% of the calls.*may wrap.*state \*"
    ) as caught:
        game = qw.compile(Doubling(np.int8(1)))
    assert caught.pop(UserWarning).filename == __file__
    assert qw.search(game, [np.int8(3)])[0].proven is not None  # only by wrapping does it end


@pytest.mark.filterwarnings("ignore:overflow encountered")
def test_a_wrap_is_refused_where_a_state_hides_whether_its_number_is_numpys():
    with pytest.raises(CompileError, match=r"may wrap. Pass an array's cells through int\(\)"):
        qw.compile(Doubling(1))


def test_a_member_of_an_enum_of_strings_comes_back_as_itself():
    mark = enum.StrEnum("Mark", ["cross"]).cross
    for value in "cross", mark:
        layout = Shapes().of([value], "state")
        assert layout.unpack(layout.pack(value)) is value
