"""Games in many styles of ordinary Python, none of them written for a compiler."""

import copy
import enum
import functools
import itertools
import math
from collections import deque
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

import quickwood as qw


class Countdown:
    """The least that compiles, for tests in which the rules do not matter."""

    num_actions = 1
    num_players = 1

    def __init__(self, start):
        self.starts = [start]

    def initial_state(self):
        return self.starts[0]

    def current_player(self, state):
        return 0

    def legal_actions(self, state):
        return (0,)

    def next_state(self, state, action):
        return state - 1

    def is_terminal(self, state):
        return state == 0

    def returns(self, state):
        return (self.starts[0] - state,)


class Nim:
    num_players = 2

    def __init__(self, heaps=(3, 4, 5)):
        self.heaps = list(heaps)
        self.most = max(heaps)

    @property
    def num_actions(self):
        return len(self.heaps) * self.most

    def initial_state(self):
        return tuple(self.heaps), False

    def current_player(self, state):
        return int(state[-1])

    def legal_actions(self, state):
        return [i * self.most + n for i, heap in enumerate(state[0]) for n in range(heap)]

    def next_state(self, state, action):
        heap, taken = divmod(action, self.most)
        heaps = list(state[0])
        assert heaps[heap] > taken, f"heap {heap} has only {heaps[heap]}"
        heaps[heap] -= taken + 1
        return tuple(heaps), not state[1]

    def is_terminal(self, state):
        return not any(state[0])

    def returns(self, state):
        if sum(state[0]) > 0:
            return 0, 0
        return [1.0, -1.0] if state[1] else (-1, 1)


class Misere(Nim):
    def returns(self, state):
        return [-result for result in super().returns(state)]


class PigState(NamedTuple):
    scores: tuple
    player: int = 0
    turn: int = 0
    rolling: bool = False

    @property
    def total(self):
        return self.scores[self.player] + self.turn

    def passed(self, bank=False):
        scores = list(self.scores)
        if bank:
            scores[self.player] = self.total
        return PigState(tuple(scores), player=(self.player + 1) % len(scores))


class Pig:
    ROLL, HOLD = range(2)
    num_actions = 2
    num_players = 3
    goal = 20

    def initial_state(self):
        return PigState((0,) * self.num_players)

    def current_player(self, state):
        return qw.CHANCE if state.rolling else state.player

    def legal_actions(self, state):
        return range(2) if state.turn else [self.ROLL]

    def chance_outcomes(self, state):
        return [(face, 1 / 6) for face in range(1, 7)]

    def next_state(self, state, action):
        if state.rolling:
            if action == 1:
                return state.passed()
            return state._replace(turn=state.turn + action, rolling=False)
        return state._replace(rolling=True) if action == self.ROLL else state.passed(bank=True)

    def is_terminal(self, state):
        return max(state.scores) >= self.goal

    def returns(self, state):
        return [float(score >= self.goal) for score in state.scores]

    def observation(self, state):
        scores = np.array(state.scores, dtype=np.float32) / self.goal
        return {"scores": np.roll(scores, -state.player), "turn": np.array([state.turn])}


MOVES = {0: (-1, 0), 1: (1, 0), 2: (0, -1), 3: (0, 1)}


def clamp(value, low=0, *, high):
    return max(low, min(value, high))


class GridWorld:
    """Its reward starts as an integer, and its wind comes from a seed."""

    num_actions = 4
    num_players = 1
    discount = 0.95
    max_moves = 60

    def __init__(self):
        self.grid = ["....", ".#..", "...#", "#..G"]
        self.costs = np.arange(16).reshape(4, 4) / 100
        self.pits = {(0, 3): -1.0, (2, 0): -0.5}
        self.ice = {(1, 2), (2, 2)}

    def initial_state(self):
        return (0, 0), 0, "walking"

    def current_player(self, state):
        return qw.CHANCE if state[2] == "sliding" else 0

    def legal_actions(self, state):
        return list(MOVES)

    def chance_outcomes(self, state):
        return None

    def next_state(self, state, action):
        (row, column), reward, stage = state
        if stage == "sliding":
            action = (action * 6364136223846793005 + 1442695040888963407) % 2**64 >> 62
        dr, dc = MOVES[action]
        cell = clamp(row + dr, high=3), clamp(column + dc, high=3)
        if self.grid[cell[0]][cell[1]] == "#":
            cell = state[0]
        reward += self.pits.get(cell, 0) - self.costs[cell]
        if self.grid[cell[0]][cell[1]] == "G":
            return cell, reward + 1, "done"
        return cell, reward, "sliding" if cell in self.ice and stage != "sliding" else "walking"

    def is_terminal(self, state):
        return state[2] == "done"

    def returns(self, state):
        return (state[1],)

    def observation(self, state):
        planes = np.zeros((2, 4, 4), dtype="float32")
        planes[0][state[0]] = 1
        planes[1] = self.costs
        return planes


class Gomoku:
    """On nested tuples, with None for an empty point."""

    SIZE, RUN = 6, 4
    num_actions = SIZE * SIZE
    num_players = 2

    def initial_state(self):
        return tuple((None,) * self.SIZE for _ in range(self.SIZE)), 0

    def current_player(self, state):
        return state[1] % 2

    def legal_actions(self, state):
        points = itertools.product(range(self.SIZE), repeat=2)
        return [r * self.SIZE + c for r, c in points if state[0][r][c] is None]

    def next_state(self, state, action):
        board, moves = state
        r, c = action // self.SIZE, action % self.SIZE
        row = (*board[r][:c], moves % 2, *board[r][c + 1 :])
        return tuple(row if i == r else other for i, other in enumerate(board)), moves + 1

    @classmethod
    def _has_run(cls, line, player):
        starts = range(len(line) - cls.RUN + 1)
        return any(line[i : i + cls.RUN] == (player,) * cls.RUN for i in starts)

    @staticmethod
    def _lines(board):
        return list(board) + list(zip(*board, strict=True))

    def __won(self, state):
        board, moves = state
        return any(self._has_run(line, (moves - 1) % 2) for line in self._lines(board))

    def is_terminal(self, state):
        return self.__won(state) or state[1] == self.num_actions

    def returns(self, state):
        score = (-1) ** (state[1] + 1) if self.__won(state) else 0
        return np.array([score, -score])


FULL = (1 << 64) - 1
NOT_A, NOT_H = 0xFEFEFEFEFEFEFEFE, 0x7F7F7F7F7F7F7F7F
STEPS = [(1, NOT_A), (-1, NOT_H), (8, FULL), (-8, FULL)]
STEPS += [(9, NOT_A), (7, NOT_H), (-7, NOT_A), (-9, NOT_H)]


def shift(bits, step, mask):
    return (bits << step if step > 0 else bits >> -step) & mask


class BitboardOthello:
    num_actions = 65
    num_players = 2

    def initial_state(self):
        return 1 << 28 | 1 << 35, 1 << 27 | 1 << 36, 0, 0

    def current_player(self, state):
        return state[2]

    def legal_actions(self, state):
        mine, theirs, *_ = state
        moves, actions = 0, []
        for step, mask in STEPS:
            run = shift(mine, step, mask) & theirs
            for _ in range(5):
                run |= shift(run, step, mask) & theirs
            moves |= shift(run, step, mask) & ~(mine | theirs)
        while moves:
            lowest = moves & -moves
            actions.append(lowest.bit_length() - 1)
            moves ^= lowest
        return actions if len(actions) else [64]

    def next_state(self, state, action):
        mine, theirs, player, passes = state
        if action == 64:
            return theirs, mine, player ^ 1, passes + 1
        flips = 0
        for step, mask in STEPS:
            run, cursor = 0, shift(1 << action, step, mask)
            while cursor & theirs:
                run |= cursor
                cursor = shift(cursor, step, mask)
            if cursor & mine:
                flips |= run
        return theirs & ~flips, mine | flips | 1 << action, player ^ 1, 0

    def is_terminal(self, state):
        return state[3] == 2

    def returns(self, state):
        lead = bin(state[0]).count("1") - state[1].bit_count()
        return (lead, -lead) if state[2] == 0 else (-lead, lead)


class SlicedConnectThree:
    """With NumPy's functions in place of loops."""

    num_actions = 4
    num_players = 2

    def initial_state(self):
        return np.zeros((4, 4), int), 1

    def current_player(self, state):
        return (1 - state[1]) // 2

    def legal_actions(self, state):
        return np.flatnonzero(state[0][:1] == 0).tolist()

    def next_state(self, state, action):
        board = np.copy(state[0])
        board[np.max(np.nonzero(board[:, action] == 0)[0]), action] = state[1]
        return board, -state[1]

    def winner(self, board):
        for r in range(2):
            for c in range(2):
                window = board[r : r + 3, c : c + 3]
                sums = [*window.sum(axis=0), *window.sum(axis=1), np.trace(window)]
                sums.append(np.diag(np.fliplr(window)).sum())
                for total in sums:
                    if abs(total) == 3:
                        return np.sign(total)
        return 0

    def is_terminal(self, state):
        return self.winner(state[0]) != 0 or not (state[0] == 0).any()

    def returns(self, state):
        winner = self.winner(state[0])
        return winner, -winner

    def observation(self, state):
        board, colour = state
        planes = np.stack([board == colour, board == -colour, np.ones((4, 4))], axis=-1)
        planes[board == 0] = 0
        return planes.astype(np.float32)


class Phase(enum.Enum):
    MOVE = enum.auto()
    SPAWN = enum.auto()


@dataclass(frozen=True)
class Tiles:
    cells: tuple
    phase: Phase = Phase.SPAWN
    score: float = 0
    history: tuple = field(default_factory=tuple)


@dataclass
class Merging:
    """A line of 2048, whose state is a dataclass that grows."""

    length: int = 6
    num_actions = 2
    num_players = 1

    def initial_state(self):
        return Tiles((0,) * self.length)

    def current_player(self, state):
        return qw.CHANCE if state.phase is Phase.SPAWN else 0

    def slide(self, cells, action):
        def merged(line):
            if len(line) < 2:
                return line
            if line[0] == line[1]:
                return [2 * line[0]] + merged(line[2:])  # noqa: RUF005
            return line[:1] + merged(line[1:])

        step = -1 if action else 1
        line = merged([cell for cell in cells[::step] if cell])
        line += [0] * (len(cells) - len(line))
        return tuple(line[::step])

    def legal_actions(self, state):
        return [a for a in (0, 1) if self.slide(state.cells, a) != state.cells]

    def chance_outcomes(self, state):
        free = [i for i, cell in enumerate(state.cells) if cell == 0]
        return [(2 * i + big, p / len(free)) for i in free for big, p in enumerate([0.9, 0.1])]

    def next_state(self, state, action):
        if state.phase == Phase.SPAWN:
            cells = list(state.cells)
            cells[action // 2] = 4 if action % 2 else 2
            return replace(state, cells=tuple(cells), phase=Phase.MOVE)
        cells = self.slide(state.cells, action)
        gain = math.log2(max(cells, key=lambda cell: -cell if cell == 0 else cell))
        return Tiles(cells, score=state.score + gain, history=(*state.history, action))

    def is_terminal(self, state):
        return state.phase is not Phase.SPAWN and not self.legal_actions(state)

    def returns(self, state):
        return [state.score]


class Islands:
    """Its state is a dict with lists in it, and the larger island wins."""

    num_actions = 9
    num_players = 2

    def initial_state(self):
        return {"board": [["."] * 3 for _ in range(3)], "player": "x", "taken": frozenset()}

    def state_key(self, state):
        return tuple(map(tuple, state["board"]))

    def render(self, state):
        return "\n".join("".join(row) for row in state["board"])

    def current_player(self, state):
        return {"x": 0, "o": 1}[state["player"]]

    def legal_actions(self, state):
        return sorted(set(range(9)) - state["taken"], reverse=True)

    def next_state(self, state, action):
        new = copy.deepcopy(state)
        new["board"][action // 3][action % 3] = state["player"]
        new["player"] = "o" if state["player"] == "x" else "x"
        new["taken"] = state["taken"] | {action}
        return new

    @staticmethod
    @functools.cache
    def around(r, c):
        return [(r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1)]

    def area(self, board, r, c, mark, visited=None):
        if visited is None:
            visited = set()
        if not (0 <= r < 3 and 0 <= c < 3) or (r, c) in visited or board[r][c] != mark:
            return 0
        visited.add((r, c))
        return 1 + sum(self.area(board, *cell, mark, visited) for cell in self.around(r, c))

    def is_terminal(self, state):
        return all(cell != "." for row in state["board"] for cell in row)

    def returns(self, state):
        sizes, waiting = {}, deque("xo")
        while waiting:
            mark = waiting.popleft()
            sizes[mark] = max(self.area(state["board"], i // 3, i % 3, mark) for i in range(9))
        return [sizes["x"] - sizes["o"], sizes["o"] - sizes["x"]]
