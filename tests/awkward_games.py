"""Games that are hard to name, read or show."""

import quickwood as qw

MARKUP = ["[bold]x[/]", "\x1b[2J\x1b]0;title\x07evil\x07", "<b>&amp;</b>", "♞ 漢字"]


class Named:
    """Three players make two moves each in a row. A move is worth its number."""

    num_players = 3

    def __init__(self, names=MARKUP, length=6):
        self.names, self.num_actions, self.length = names, len(names), length

    def initial_state(self):
        return ()

    def current_player(self, state):
        return len(state) // 2 % 3

    def legal_actions(self, state):
        return range(self.num_actions)

    def next_state(self, state, action):
        return (*state, action)

    def is_terminal(self, state):
        return len(state) == self.length

    def returns(self, state):
        return [sum(state[first : first + 2]) for first in (0, 2, 4)]

    def action_name(self, state, action):
        return self.names[action]


class Pile:
    def __init__(self, moves):
        self.moves = moves


class Opaque:
    """Its states cannot be compared or printed, and its moves have no names."""

    num_players = 2
    num_actions = 3

    def initial_state(self):
        return Pile(())

    def current_player(self, state):
        return len(state.moves) % 2

    def legal_actions(self, state):
        return [0, 1, 2]

    def next_state(self, state, action):
        return Pile((*state.moves, action))

    def is_terminal(self, state):
        return len(state.moves) == 12

    def returns(self, state):
        lead = sum(state.moves) % 3 - 1 if self.is_terminal(state) else 0
        return lead, -lead


class Lottery:
    """A seed before each of three moves. It names its moves, and would fail on an outcome."""

    num_players = 1
    num_actions = 2

    def __init__(self, outcomes=None):
        self.outcomes = outcomes

    def initial_state(self):
        return ()

    def current_player(self, state):
        return 0 if len(state) % 2 else qw.CHANCE

    def chance_outcomes(self, state):
        return self.outcomes

    def legal_actions(self, state):
        return [0, 1]

    def next_state(self, state, action):
        return (*state, action)

    def is_terminal(self, state):
        return len(state) == 6

    def returns(self, state):
        return [sum(step % 7 for step in state)]

    def action_name(self, state, action):
        return ("stay", "go")[action]
