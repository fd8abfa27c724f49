"""Compiled code gives Python's result for each expression. `compile` refuses any difference."""

import collections
import itertools
import math

import numpy as np
import pytest

import quickwood as qw

SIGNS = {"up": 1, "down": -1}
SQUARES = {(item, -item): item * item for item in range(-20, 20)}
ORDER = np.array([2, 0, 1])
pytestmark = pytest.mark.filterwarnings("error:the plain class takes")


def integers(a, b):
    odd = 2 * b + 1
    return [
        *(a // odd, a % odd, a / odd, -a >> 1, a << 70 >> 68, ~a, abs(a), a ** (b % 3), a ^ b),
        *(round(a / 2), int(a / 2), a // 2.0, min(a, b, 0), math.floor(a / 3), -2 < a <= b),
        *((a * 0x9E3779B97F4A7C15 & 2**64 - 1) >> 60, a * 2**70 // odd % 7, a and b, a or 0.5),
        int(np.uint64(abs(a)) << np.uint64(62) >> np.uint64(61)),
    ]


def beyond(items, at):
    yield from items[at:]


def lists(a, b):
    items = [a, b, 0]
    alias = items
    items.insert(a, 7)
    items += (b,)
    items[1:2] = [5, 6]
    del items[-1]
    items.remove(0)
    items.sort(key=abs, reverse=True)
    first, *rest = items
    waiting = [1]
    doubled = (2 * item for item in waiting)
    waiting[0] = sum(doubled) - 1
    for item in beyond(items, waiting.pop()):  # which this loop leaves alone
        waiting.append(item)
    ranked = list(range(21))
    ranked.sort(key=lambda item: item * a % 5, reverse=b > 0)
    ranked.append(ranked.pop(0))
    rest[0], rest[-1] = rest[-1], rest[0]
    frozen = shorter = tuple(items[:b])
    frozen += (1,)
    return [
        *alias,
        *rest[::-1],
        *waiting,
        *ranked[a::-2],
        a in range(b, -3, -2),
        range(a, 20, 3)[b],
        first,
        items.pop(),
        items.index(first),
        len(shorter),
        next((i for i, item in enumerate(items, 1) if item < a), -1),
        sum(x * y for x, y in zip(items, reversed(items), strict=True)),
        (a, b) < (b, a),
        max(filter(None, (a, b)), default=9),
    ]


def mappings(a, b):
    counts, queue = {}, collections.deque([a])
    queue.appendleft(b)
    for item in itertools.product(queue, (0, 1)):
        counts[item] = counts.get(item, 0) + 1
    squares = {item: item * item for item in (a, b, 1)}
    many = {(item * b % 150, 1) for item in range(150)}
    many.discard((a, 1))
    grid = [[0] * 2 for _ in range(2)]
    grid[a % 2][b % 2] += 0.5
    return [
        *counts.values(),
        *squares,
        *grid[0],
        squares.pop(1),
        len({a, b} & {0, 1}),
        SQUARES[a * b, -a * b],
        *[(item, 1.0) in many for item in range(a, 200, 9)],
        SIGNS["up" if a > b else "down"],
        ("ab", "ca")[a % 2] in "abc",
    ]


def arrays(a, b):
    grid = np.array([[a, b, 1], [2, a, 0], [b, 3, a]])
    grid[1:] = grid[:-1]
    grid[grid < 0] = 4
    grid[[0, 1], [2, 2]] = [b, 1.9]
    grid += np.ones(3, int)
    spare = np.zeros([2, 2])
    for cell in np.ndindex(2, 2):
        spare[cell] = np.clip(a, -1, cell[0]) + sum(at[1] * x for at, x in np.ndenumerate(spare))
    return [
        *spare[1],
        *grid[ORDER].flatten(),
        *grid.T[a % 3],
        *(grid > 2).any(axis=1),
        len(grid[grid > 9]),
    ]


class Calculator:
    """Its one action goes through pairs of numbers."""

    num_actions = 1
    num_players = 1

    def __init__(self, function):
        self.function = function

    def initial_state(self):
        return 0, [0.0]

    def current_player(self, state):
        return 0

    def legal_actions(self, state):
        return [0]

    def next_state(self, state, action):
        a, b = divmod(state[0], 7)
        return state[0] + 1, [float(result) for result in self.function(a - 3, b - 3)]

    def is_terminal(self, state):
        return state[0] == 49

    def returns(self, state):
        return [sum(state[1])]


@pytest.mark.parametrize("function", [integers, lists, mappings, arrays])
def test_results_are_pythons(function):
    game = qw.compile(Calculator(function))
    wanted = sum(function(3, 3))
    assert qw.search(game, [game.initial_state()])[0].proven == pytest.approx(wanted)
