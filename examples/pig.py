"""A game with dice, in which a player may move many times in a row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import quickwood as qw

ROLL, HOLD = 0, 1


class State(NamedTuple):
    player: int
    mine: int  # the score of `player`
    theirs: int
    stake: int  # this turn's points, which a 1 takes away
    rolling: bool


class Pig:
    """Roll a die as often as you dare. Hold to bank the turn's points, or lose them on a 1.

    The first player to reach `target` wins.
    """

    num_actions = 2
    num_players = 2
    returns_range = (-1, 1)

    def __init__(self, target: int = 100) -> None:
        self.target = target

    def initial_state(self) -> State:
        return State(0, 0, 0, 0, False)

    def current_player(self, state: State) -> int:
        return qw.CHANCE if state.rolling else state.player

    def legal_actions(self, state: State) -> list[int]:
        return [ROLL, HOLD] if state.stake > 0 else [ROLL]

    def chance_outcomes(self, state: State) -> list[tuple[int, float]]:
        return [(face, 1 / 6) for face in range(1, 7)]

    def next_state(self, state: State, action: int) -> State:
        player, mine, theirs, stake, rolling = state
        if rolling:  # `action` is the die's face
            if action == 1:
                return State(1 - player, theirs, mine, 0, False)
            return State(player, mine, theirs, stake + action, False)
        if action == HOLD:
            return State(1 - player, theirs, mine + stake, 0, False)
        return State(player, mine, theirs, stake, True)

    def is_terminal(self, state: State) -> bool:
        return state.mine + state.stake >= self.target

    def returns(self, state: State) -> tuple[int, int]:
        if not self.is_terminal(state):
            return 0, 0
        return (1, -1) if state.player == 0 else (-1, 1)

    def observation(self, state: State) -> NDArray[np.float32]:
        points = [state.mine, state.theirs, state.stake]
        return np.array([each / self.target for each in points], np.float32)

    def action_name(self, state: State, action: int) -> str:
        return str(action) if state.rolling else ("roll", "hold")[action]

    def render(self, state: State) -> str:
        return f"player {state.player}: {state.mine} to {state.theirs}, {state.stake} at stake"


def main() -> None:
    game = Pig(target=40)
    states = [State(0, 10, theirs, stake, False) for theirs in (0, 36) for stake in (4, 12, 20)]
    print("Pig to 40, as search with random rollouts sees it:")
    for state, analysis in zip(states, qw.search(game, states, seconds=2, seed=0), strict=True):
        advice = game.action_name(state, analysis.action)
        print(f"{game.render(state):<34} {advice}, to win {(1 + analysis.value) / 2:.0%}")


if __name__ == "__main__":
    main()
