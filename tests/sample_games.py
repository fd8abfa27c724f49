"""Small games in plain Python."""

import random
from collections import Counter

import numpy as np

import quickwood as qw


def play(game, moves):
    state = game.initial_state()
    for move in moves:
        state = game.next_state(state, move)
    return state


def random_positions(game, count, moves, seed=0):
    """Live positions after `moves` random moves."""
    rng = random.Random(seed)
    positions = []
    while len(positions) < count:
        state = game.initial_state()
        for _ in range(moves):
            state = game.next_state(state, rng.choice(game.legal_actions(state)))
            if game.is_terminal(state):
                break
        else:
            positions.append(state)
    return positions


class Altered:
    """Another game with some members replaced. The search treats it as a Python game."""

    def __init__(self, game, **members):
        self.inner = game
        vars(self).update(members)

    def __getattr__(self, name):
        return getattr(self.inner, name)


class Counted:
    """Another game, which counts the calls of its methods by their arguments."""

    def __init__(self, game):
        self.inner = game
        self.calls = Counter()

    def __getattr__(self, name):
        member = getattr(self.inner, name)

        def counted(*arguments):
            self.calls[name, *arguments] += 1
            return member(*arguments)

        return counted if callable(member) else member


class RandomTree:
    """A seeded game tree with any turn order. A state is the moves so far.

    `rewards` is "steps", "end", or "outcome" for a win, draw or loss between two rivals.
    """

    num_actions = 5

    def __init__(
        self,
        seed=0,
        *,
        players=2,
        payoffs="zero-sum",
        depth=4,
        rewards="steps",
        chance=0.0,
        early_end=0.0,
        discount=1.0,
        bounded=True,
        scale=1.0,
    ):
        self.num_players, self.payoffs, self.discount = players, payoffs, discount
        self.returns_range = (-scale, scale) if bounded else None
        self.seed, self.depth, self.rewards = seed, depth, rewards
        self.chance, self.early_end, self.scale = chance, early_end, scale
        self._nodes = {}

    def _node(self, state):
        if state not in self._nodes:
            rng = random.Random(f"{self.seed} {state}")
            over = len(state) == self.depth or (bool(state) and rng.random() < self.early_end)
            is_chance = bool(state) and rng.random() < self.chance
            actions = rng.sample(range(self.num_actions), rng.randint(2, 3))
            weights = [rng.randint(1, 4) for _ in actions]
            before = np.array(self.returns(state[:-1])) if state else 0
            self._nodes[state] = {
                "over": over,
                "player": qw.CHANCE if is_chance else rng.randrange(self.num_players),
                "actions": actions,
                "odds": [weight / sum(weights) for weight in weights],
                "returns": (before + self.scale * self._reward(rng, state, over)).tolist(),
            }
        return self._nodes[state]

    def _reward(self, rng, state, over):
        if not state or not (over or self.rewards == "steps"):
            return np.zeros(self.num_players)
        if self.rewards == "outcome":
            return rng.choice([-1, 0, 1]) * np.array([1, -1])
        reward = np.array([rng.uniform(-1, 1) for _ in range(self.num_players)])
        if self.payoffs == "shared":
            reward[:] = reward[0]
        if self.payoffs == "zero-sum":
            reward = (reward - reward.mean()) / 2
        return reward / (self.depth if self.rewards == "steps" else 1)

    def initial_state(self):
        return ()

    def current_player(self, state):
        return self._node(state)["player"]

    def legal_actions(self, state):
        return self._node(state)["actions"]

    def chance_outcomes(self, state):
        return list(zip(self._node(state)["actions"], self._node(state)["odds"], strict=True))

    def next_state(self, state, action):
        assert action in self._node(state)["actions"]
        return (*state, action)

    def is_terminal(self, state):
        return self._node(state)["over"]

    def returns(self, state):
        return self._node(state)["returns"]

    def observation(self, state):
        return np.array([*state, *[-1] * (self.depth - len(state))], np.int8)


class Drawn:
    """A tree of nested lists for two rivals who take turns. A leaf is the first one's return."""

    num_players = 2
    num_actions = 8

    def __init__(self, tree, returns_range=(-1, 1)):
        self.tree, self.returns_range = tree, returns_range

    def _at(self, state):
        node = self.tree
        for action in state:
            node = node[action]
        return node

    def initial_state(self):
        return ()

    def current_player(self, state):
        return len(state) % 2

    def legal_actions(self, state):
        return range(len(self._at(state)))

    def next_state(self, state, action):
        return (*state, action)

    def is_terminal(self, state):
        return not isinstance(self._at(state), list)

    def returns(self, state):
        return (self._at(state), -self._at(state)) if self.is_terminal(state) else (0, 0)


class Nim:
    """Action `4 * heap + count - 1` takes from a heap. Whoever takes the last stone wins."""

    num_players = 2
    returns_range = (-1, 1)

    def __init__(self, heaps=(3, 4, 4)):
        self.heaps = tuple(heaps)
        self.num_actions = 4 * len(heaps)

    def initial_state(self):
        return self.heaps, 0

    def current_player(self, state):
        return state[1]

    def legal_actions(self, state):
        return [4 * heap + less for heap, size in enumerate(state[0]) for less in range(size)]

    def next_state(self, state, action):
        heaps = list(state[0])
        heaps[action // 4] -= action % 4 + 1
        return tuple(heaps), 1 - state[1]

    def is_terminal(self, state):
        return not any(state[0])

    def returns(self, state):
        if any(state[0]):
            return 0, 0
        return (1, -1) if state[1] == 1 else (-1, 1)

    def observation(self, state):
        return np.array(state[0], np.float32)


class Endless:
    """Two rivals and three moves for ever. A state is the moves so far."""

    num_players = 2
    num_actions = 3
    returns_range = (-1, 1)
    max_moves = 4

    def initial_state(self):
        return ()

    def current_player(self, state):
        return len(state) % 2

    def legal_actions(self, state):
        return [0, 1, 2]

    def next_state(self, state, action):
        return (*state, action)

    def is_terminal(self, state):
        return False

    def returns(self, state):
        return 0, 0

    def observation(self, state):
        return np.array([len(state), sum(state)], np.float32)


class Corridor:
    """One player, one move, and a reward at the end."""

    num_players = 1
    num_actions = 1
    returns_range = (0, 1)

    def __init__(self, length):
        self.length = length

    def initial_state(self):
        return 0

    def current_player(self, state):
        return 0

    def legal_actions(self, state):
        return [0]

    def next_state(self, state, action):
        return state + 1

    def is_terminal(self, state):
        return state == self.length

    def returns(self, state):
        return [float(state == self.length)]
