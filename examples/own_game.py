"""A game in plain Python, played by search with random rollouts."""

from typing import NamedTuple

import quickwood as qw


class State(NamedTuple):
    stones: int
    player: int


class Nim:
    """Two players take one, two or three stones in turn. Whoever takes the last one wins."""

    num_actions = 3  # action a takes a + 1 stones
    num_players = 2
    returns_range = (-1, 1)  # optional: it lets the solver stop at the first win

    def __init__(self, stones: int = 15) -> None:
        self.stones = stones

    def initial_state(self) -> State:
        return State(self.stones, player=0)

    def current_player(self, state: State) -> int:
        return state.player

    def legal_actions(self, state: State) -> range:
        return range(min(3, state.stones))

    def next_state(self, state: State, action: int) -> State:
        return State(state.stones - action - 1, 1 - state.player)

    def is_terminal(self, state: State) -> bool:
        return state.stones == 0

    def returns(self, state: State) -> tuple[int, int]:
        if state.stones > 0:
            return 0, 0
        return (-1, 1) if state.player == 0 else (1, -1)


def main() -> None:
    game = Nim()
    player = qw.Player(game, simulations=10_000, seed=0)
    state = game.initial_state()
    while not game.is_terminal(state):
        analysis = player.think(state)
        certainty = "estimated" if analysis.proven is None else "proven"
        print(
            f"{state.stones:2} left: player {state.player} takes {analysis.action + 1} "
            f"({certainty} value {analysis.value:+.2f})"
        )
        state = game.next_state(state, analysis.action)
    print(f"player {game.returns(state).index(1)} wins")


if __name__ == "__main__":
    main()
