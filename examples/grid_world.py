"""A game for one, with a reward at each step: find the cheapest way through a maze."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import quickwood as qw

MAZE = (
    "...~.G",
    ".#.~..",
    ".#.##.",
    "...~..",
    ".#.#.#",
    "......",
)
COSTS = {".": 1, "G": 1, "~": 5, "#": 0}  # of stepping onto a cell; 0 marks a wall
PRIZE = 20
MAX_STEPS = 24
STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))


class State(NamedTuple):
    cell: int  # row by row; -1 until chance has placed the walker
    steps: int
    score: int


class GridWorld:
    """Walk from a random cell to G. A step costs 1, or 5 into water, and the goal pays 20."""

    num_actions = 4
    num_players = 1
    returns_range = (-5 * MAX_STEPS, PRIZE)

    def __init__(self) -> None:
        cells = "".join(MAZE)
        self.height, self.width = len(MAZE), len(MAZE[0])
        self.costs = np.array([COSTS[cell] for cell in cells])
        self.starts = np.array([index for index, cell in enumerate(cells) if cell == "."])
        self.goal = cells.index("G")

    def initial_state(self) -> State:
        return State(-1, 0, 0)

    def current_player(self, state: State) -> int:
        return qw.CHANCE if state.cell < 0 else 0

    def chance_outcomes(self, state: State) -> list[tuple[int, float]]:
        return [(int(cell), 1 / len(self.starts)) for cell in self.starts]

    def legal_actions(self, state: State) -> list[int]:
        return [action for action in range(4) if self.neighbour(state.cell, action) >= 0]

    def neighbour(self, cell: int, action: int) -> int:
        """The cell that `action` leads to, or -1 if the way is blocked."""
        row = cell // self.width + STEPS[action][0]
        column = cell % self.width + STEPS[action][1]
        inside = 0 <= row < self.height and 0 <= column < self.width
        target = row * self.width + column
        return target if inside and self.costs[target] > 0 else -1

    def next_state(self, state: State, action: int) -> State:
        if state.cell < 0:
            return State(action, 0, 0)
        cell = self.neighbour(state.cell, action)
        reward = (PRIZE if cell == self.goal else 0) - int(self.costs[cell])
        return State(cell, state.steps + 1, state.score + reward)

    def is_terminal(self, state: State) -> bool:
        return state.cell == self.goal or state.steps == MAX_STEPS

    def returns(self, state: State) -> tuple[int]:
        return (state.score,)  # the total so far, and not the last step's reward

    def observation(self, state: State) -> NDArray[np.float32]:
        """A 1 at the walker's cell, and then the share of the steps that are used."""
        observation = np.zeros(len(self.costs) + 1, np.float32)
        observation[state.cell] = 1
        observation[-1] = state.steps / MAX_STEPS
        return observation

    def action_name(self, state: State, action: int) -> str:
        return ("up", "right", "down", "left")[action]

    def render(self, state: State) -> str:
        rows = [list(row) for row in MAZE]
        if state.cell >= 0:
            rows[state.cell // self.width][state.cell % self.width] = "@"
        return "\n".join(" ".join(row) for row in rows) + f"\nscore {state.score}"


def main() -> None:
    game = GridWorld()
    player = qw.Player(game, simulations=3000, seed=0)
    state = game.next_state(game.initial_state(), 30)
    print(game.render(state))
    while not game.is_terminal(state):
        action = player.act(state)
        print(game.action_name(state, action), end=" ", flush=True)
        state = game.next_state(state, action)
    print(f"\n{game.render(state)}")


if __name__ == "__main__":
    main()
