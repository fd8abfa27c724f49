"""Games as a newcomer writes them, with no thought for a compiler."""

import numpy as np


class ArrayConnectFour:
    ROWS, COLUMNS = 6, 7
    num_actions = 7
    num_players = 2
    returns_range = (-1, 1)

    def initial_state(self):
        """The board, the player to move, and the winner or -1."""
        return np.zeros((self.ROWS, self.COLUMNS), dtype=np.int8), 0, -1

    def current_player(self, state):
        return state[1]

    def legal_actions(self, state):
        board = state[0]
        return [column for column in range(self.COLUMNS) if board[0, column] == 0]

    def next_state(self, state, action):
        board, player, _ = state
        board = board.copy()
        row = self.ROWS - 1
        while board[row, action] != 0:
            row -= 1
        board[row, action] = player + 1
        winner = player if self.wins(board, row, action) else -1
        return board, 1 - player, winner

    def wins(self, board, row, column):
        stone = board[row, column]
        for dr, dc in [(0, 1), (1, 0), (1, 1), (1, -1)]:
            count = 1
            for sign in (1, -1):
                r, c = row + sign * dr, column + sign * dc
                while 0 <= r < self.ROWS and 0 <= c < self.COLUMNS and board[r, c] == stone:
                    count += 1
                    r, c = r + sign * dr, c + sign * dc
            if count >= 4:
                return True
        return False

    def is_terminal(self, state):
        board, _, winner = state
        return winner >= 0 or np.all(board[0] != 0)

    def returns(self, state):
        if state[2] < 0:
            return [0, 0]
        return [1.0, -1.0] if state[2] == 0 else [-1.0, 1.0]

    def observation(self, state):
        board, player, _ = state
        return np.stack([board == player + 1, board == 2 - player]).astype(np.uint8)


LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


class TicTacToe:
    num_actions = 9
    num_players = 2

    def initial_state(self):
        return (" ",) * 9

    def current_player(self, board):
        return 0 if board.count("X") == board.count("O") else 1

    def legal_actions(self, board):
        return [i for i, cell in enumerate(board) if cell == " "]

    def next_state(self, board, action):
        mark = "XO"[self.current_player(board)]
        return board[:action] + (mark,) + board[action + 1 :]  # noqa: RUF005

    def winner(self, board):
        for line in LINES:
            if board[line[0]] != " " and all(board[i] == board[line[0]] for i in line):
                return board[line[0]]
        return None

    def is_terminal(self, board):
        return self.winner(board) is not None or " " not in board

    def returns(self, board):
        winner = self.winner(board)
        if winner is None:
            return 0, 0
        return [1, -1] if winner == "X" else [-1, 1]


class Othello:
    """On a list of lists. The last action passes."""

    num_players = 2

    def __init__(self, size=6):
        self.size = size
        self.num_actions = size * size + 1
        self.directions = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]

    def initial_state(self):
        board = [[0] * self.size for _ in range(self.size)]
        middle = self.size // 2
        board[middle][middle] = board[middle - 1][middle - 1] = -1
        board[middle - 1][middle] = board[middle][middle - 1] = 1
        return board, 1, 0

    def current_player(self, state):
        return 0 if state[1] == 1 else 1

    def on_board(self, row, column):
        return 0 <= row < self.size and 0 <= column < self.size

    def flips(self, board, colour, row, column):
        flipped = []
        for dr, dc in self.directions:
            line = []
            r, c = row + dr, column + dc
            while self.on_board(r, c) and board[r][c] == -colour:
                line.append((r, c))
                r += dr
                c += dc
            if line and self.on_board(r, c) and board[r][c] == colour:
                flipped.extend(line)
        return flipped

    def legal_actions(self, state):
        board, colour, _ = state
        moves = []
        for row in range(self.size):
            for column in range(self.size):
                if board[row][column] == 0 and self.flips(board, colour, row, column):
                    moves.append(row * self.size + column)
        return moves or [self.size**2]

    def next_state(self, state, action):
        board, colour, passes = state
        if action == self.size**2:
            return board, -colour, passes + 1
        row, column = divmod(action, self.size)
        new = [line[:] for line in board]
        new[row][column] = colour
        for r, c in self.flips(board, colour, row, column):
            new[r][c] = colour
        return new, -colour, 0

    def is_terminal(self, state):
        return state[2] == 2

    def returns(self, state):
        if not self.is_terminal(state):
            return [0.0, 0.0]
        lead = sum(sum(row) for row in state[0])
        result = (lead > 0) - (lead < 0)
        return [result, -result]


class Hex:
    num_players = 2

    def __init__(self, size=7):
        self.size = size
        self.num_actions = size * size

    def initial_state(self):
        return np.zeros((self.size, self.size), dtype=int), 0, None

    def current_player(self, state):
        return state[1]

    def legal_actions(self, state):
        return np.flatnonzero(state[0] == 0)

    def neighbours(self, row, column):
        for dr, dc in ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)):
            if 0 <= row + dr < self.size and 0 <= column + dc < self.size:
                yield row + dr, column + dc

    def connects(self, board, start, player):
        seen = {start}
        stack = [start]
        while stack:
            cell = stack.pop()
            for other in self.neighbours(*cell):
                if other not in seen and board[other] == player + 1:
                    seen.add(other)
                    stack.append(other)
        reached = [cell[player] for cell in seen]
        return min(reached) == 0 and max(reached) == self.size - 1

    def next_state(self, state, action):
        board, player, _ = state
        board = board.copy()
        cell = divmod(action, self.size)
        board[cell] = player + 1
        return board, 1 - player, player if self.connects(board, cell, player) else None

    def is_terminal(self, state):
        return state[2] is not None

    def returns(self, state):
        rewards = [0, 0]
        if state[2] is not None:
            rewards[state[2]] = 1.0
            rewards[1 - state[2]] = -1.0
        return rewards


class Gomoku:
    num_players = 2

    def __init__(self, size=9):
        self.size = size
        self.num_actions = size * size

    def initial_state(self):
        return np.zeros((self.size, self.size), dtype=np.int8), 1, 0

    def current_player(self, state):
        return 0 if state[1] == 1 else 1

    def legal_actions(self, state):
        board = state[0]
        return [
            row * self.size + column
            for row in range(self.size)
            for column in range(self.size)
            if board[row][column] == 0
        ]

    def run(self, board, row, column, dr, dc):
        """The stones of one colour next to a point, in one direction."""
        for steps in range(1, 5):
            r, c = row + steps * dr, column + steps * dc
            if min(r, c) < 0 or max(r, c) >= self.size or board[r][c] != board[row][column]:
                return steps - 1
        return 4

    def next_state(self, state, action):
        board, colour = state[0].copy(), state[1]
        row, column = action // self.size, action % self.size
        board[row][column] = colour
        won = any(
            self.run(board, row, column, dr, dc) + self.run(board, row, column, -dr, -dc) >= 4
            for dr, dc in [(0, 1), (1, 0), (1, 1), (1, -1)]
        )
        return board, -colour, colour if won else 0

    def is_terminal(self, state):
        return state[2] != 0 or np.count_nonzero(state[0]) == self.num_actions

    def returns(self, state):
        return [state[2], -state[2]]


class Mancala:
    """On a list of 14 pits, of which 6 and 13 are the stores."""

    num_actions = 6
    num_players = 2

    def initial_state(self):
        return [4] * 6 + [0] + [4] * 6 + [0], 0

    def current_player(self, state):
        return state[1]

    def legal_actions(self, state):
        pits, player = state
        return [pit for pit in range(6) if pits[7 * player + pit] > 0]

    def next_state(self, state, action):
        pits, player = list(state[0]), state[1]
        pit, store = 7 * player + action, 7 * player + 6
        seeds, pits[pit] = pits[pit], 0
        while seeds:
            pit = (pit + 1) % 14
            if pit != (store + 7) % 14:
                pits[pit] += 1
                seeds -= 1
        if pit == store:
            return pits, player
        if pit // 7 == player and pits[pit] == 1 and pits[12 - pit]:
            pits[store] += 1 + pits[12 - pit]
            pits[pit] = pits[12 - pit] = 0
        return pits, 1 - player

    def is_terminal(self, state):
        return sum(state[0][:6]) == 0 or sum(state[0][7:13]) == 0

    def returns(self, state):
        if not self.is_terminal(state):
            return [0, 0]
        lead = sum(state[0][:7]) - sum(state[0][7:])
        result = (lead > 0) - (lead < 0)
        return [result, -result]
