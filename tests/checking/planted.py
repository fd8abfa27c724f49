"""Sound games to plant faults in, and a short examination that does not depend on the clock."""

import numpy as np

import quickwood as qw
from quickwood.checking.examination import Examination


def examine(game, positions=600, most_faults=8, **options):
    examination = Examination(game, **options)
    examination.run(30, positions, most_faults)
    return examination


def only_fault(game, **options):
    (fault,) = examine(game, most_faults=1, **options).faults
    return fault


class Words:
    """Two rivals write 30 digits in turn, and a die stands in for every tenth. A state is the
    moves so far."""

    num_actions = 3
    num_players = 2
    returns_range = (-1, 1)

    def initial_state(self):
        return ()

    def current_player(self, state):
        return qw.CHANCE if len(state) % 10 == 2 else len(state) % 2

    def legal_actions(self, state):
        return [0, 1, 2]

    def chance_outcomes(self, state):
        return [(0, 0.999), (7, 0.001)]

    def next_state(self, state, action):
        return (*state, action)

    def is_terminal(self, state):
        return len(state) == 30

    def returns(self, state):
        score = (state.count(1) % 3 - 1) * (len(state) == 30)
        return score, -score

    def observation(self, state):
        return np.array([*state, *[-1] * (30 - len(state))], np.float32)

    def state_key(self, state):
        return state

    def render(self, state):
        return str(state)

    def action_name(self, state, action):
        return str(action)


def with_fault(method, where, wrong):
    """Words, whose `method` gives `wrong(state)` wherever `where(state)` holds."""
    game = Words()
    sound = getattr(game, method)

    def faulty(state, *more):
        return wrong(state) if where(state) else sound(state, *more)

    setattr(game, method, faulty)
    return game


class Plain:
    """An object with no `==`."""

    def __init__(self, cells):
        self.cells = cells


class Slotted:
    __slots__ = ["cells"]

    def __init__(self, cells):
        self.cells = cells


class Private:
    def __init__(self, cells):
        self._cells = cells


# How a list of cells goes into a state, and how the cells are reached there.
WRAPPINGS = {
    "list": (list, lambda state: state),
    "array": (np.array, lambda state: state),
    "bytearray": (bytearray, lambda state: state),
    "dict": (lambda cells: dict(enumerate(cells)), lambda state: state),
    "array in a tuple": (lambda cells: (np.array(cells), 0), lambda state: state[0]),
    "list in a dict": (lambda cells: {"rows": [cells]}, lambda state: state["rows"][0]),
    "object": (Plain, lambda state: state.cells),
    "slots": (Slotted, lambda state: state.cells),
    "private": (Private, lambda state: state._cells),
    "closure": (lambda cells: lambda: cells, lambda state: state()),
}


class Heaps:
    """Two rivals add a stone to one of three heaps in turn, until there are 12."""

    num_actions = 3
    num_players = 2

    def __init__(self, wrapping="list"):
        self.wrap, self.cells = WRAPPINGS[wrapping]

    def heaps(self, state):
        return [int(self.cells(state)[heap]) for heap in range(3)]

    def initial_state(self):
        return self.wrap([0, 0, 0])

    def current_player(self, state):
        return sum(self.heaps(state)) % 2

    def legal_actions(self, state):
        return [0, 1, 2]

    def next_state(self, state, action):
        heaps = self.heaps(state)
        heaps[action] += 1
        return self.wrap(heaps)

    def is_terminal(self, state):
        return sum(self.heaps(state)) >= 12

    def returns(self, state):
        score = max(self.heaps(state)) * (sum(self.heaps(state)) >= 12)
        return score, -score

    def observation(self, state):
        return np.array(self.heaps(state))

    def render(self, state):
        return str(self.heaps(state))
