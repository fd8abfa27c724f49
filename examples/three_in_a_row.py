"""A game for three players, with symmetries."""

import random
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import quickwood as qw


class State(NamedTuple):
    stones: tuple[int, int, int]  # the mover's, the next player's and the last one's; a bit a cell
    moves: int
    winner: int  # -1 while there is none


class ThreeInARow:
    """Three players place stones in turn. The first with three in a line wins from both others."""

    num_players = 3
    payoffs = "zero-sum"
    returns_range = (-0.5, 1)

    def __init__(self, size: int = 5) -> None:
        self.size = size
        self.num_actions = size * size  # the cells, row by row
        directions = (0, 1), (1, 0), (1, 1), (1, -1)
        lines = [
            sum(1 << (row + step * down) * size + column + step * right for step in range(3))
            for row, column, (down, right) in product(range(size), range(size), directions)
            if row + 2 * down < size and 0 <= column + 2 * right < size
        ]
        self.lines = tuple(lines)

    def initial_state(self) -> State:
        return State((0, 0, 0), 0, -1)

    def current_player(self, state: State) -> int:
        return state.moves % 3

    def legal_actions(self, state: State) -> list[int]:
        taken = state.stones[0] | state.stones[1] | state.stones[2]
        return [cell for cell in range(self.num_actions) if not taken >> cell & 1]

    def next_state(self, state: State, action: int) -> State:
        mine = state.stones[0] | 1 << action
        winner = -1
        for line in self.lines:
            if mine & line == line:
                winner = state.moves % 3
        return State((state.stones[1], state.stones[2], mine), state.moves + 1, winner)

    def is_terminal(self, state: State) -> bool:
        return state.winner >= 0 or state.moves == self.num_actions

    def returns(self, state: State) -> list[float]:
        if state.winner < 0:
            return [0.0, 0.0, 0.0]
        return [1.0 if seat == state.winner else -0.5 for seat in range(3)]

    def observation(self, state: State) -> NDArray[np.uint8]:
        """A plane for each player, starting with the one to move."""
        planes = np.zeros((3, self.size, self.size), np.uint8)
        for plane in range(3):
            for cell in range(self.num_actions):
                if state.stones[plane] >> cell & 1:
                    planes[plane, cell // self.size, cell % self.size] = 1
        return planes

    def symmetries(self, observation: NDArray[Any]) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        """Turning the grid of actions as the board is turned gives each image's permutation."""
        actions = np.arange(self.num_actions).reshape(self.size, self.size)
        return [
            (np.rot90(board, turns, axes=(1, 2)), np.rot90(grid, turns).ravel())
            for board, grid in [(observation, actions), (observation[:, ::-1], actions[::-1])]
            for turns in range(4)
        ]

    def render(self, state: State) -> str:
        marks = np.full((self.size, self.size), ".")
        for ahead, plane in enumerate(self.observation(state)):
            marks[plane == 1] = "XOZ"[(state.moves + ahead) % 3]
        return "\n".join(" ".join(row) for row in marks)


def main() -> None:
    game = ThreeInARow()
    player = qw.Player(game, simulations=500, seed=0)
    state = game.initial_state()
    while not game.is_terminal(state):
        state = game.next_state(state, player.act(state))
    print(f"{game.render(state)}\nThree searches end with the returns {game.returns(state)}.")

    def at_random(state: State) -> int:
        return random.choice(game.legal_actions(state))

    result = qw.match(game, [player, at_random, at_random], games=30, seed=0)
    print(f"One search against two random players, {result}")


if __name__ == "__main__":
    main()
