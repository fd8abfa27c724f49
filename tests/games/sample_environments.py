"""Small Gymnasium environments, each with one trait that makes copying hard."""

import random
import threading

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import EzPickle


class Walk(gym.Env):
    """Action 1 moves on and pays the new place. It lasts six steps."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(16)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        self.place += int(action)
        return self.place, self.reward(action), self.time == 6, False, {}

    def reward(self, action):
        return float(action * self.place)


class Pickled(Walk, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)


class Offset(Walk):
    """Its actions are -1, 0 and 1, and its observations start at -6."""

    action_space = spaces.Discrete(3, start=-1)
    observation_space = spaces.Discrete(13, start=-6)

    def reward(self, action):
        return -float(action)


class Draws(Walk):
    """One step, in which action 1 pays `draw(self)`, and action 0 pays 0."""

    def __init__(self, draw):
        self.draw = draw
        self.action_space = spaces.Discrete(2)
        self.legacy = np.random.RandomState(0)
        self.parts = {"plain": random.Random(0)}
        self.normal = np.random.default_rng(0).normal

    def step(self, action):
        return 0, self.draw(self) if action else 0.0, True, False, {}


class Vault(Walk):
    """Large tables, of which one is written to only after twelve moves on in a row."""

    def __init__(self, kind):
        self.prices = {place: [place, 1.0] for place in range(200)}
        self.gold = kind([[5.0] * 100 for _ in range(4)])
        self.shelf = self.gold[2]  # a view, or another name for the same list

    def step(self, action):
        self.place = min(self.place + 1, 12) if action else 0
        reward = self.gold[2][0] * self.prices[self.place][1]
        if self.place == 12:
            self.shelf[0] -= 1
        return self.place, reward, False, False, {}


class Forgetful(Walk):
    """An attribute comes and goes."""

    def reset(self, **keywords):
        self.bonus = 10
        return super().reset(**keywords)

    def reward(self, action):
        return vars(self).pop("bonus", 0) if action else 0


class Window(Walk):
    def __init__(self):
        self.render_mode, self.drawn = "human", []

    def reward(self, action):
        if self.render_mode == "human":
            raise AssertionError("a window would open")
        return 0


class Locked(Walk):
    def __init__(self):
        self.guard = threading.Lock()


class Amnesiac:
    """Its copy starts from nothing."""

    count = 0

    def __reduce__(self):
        return Amnesiac, ()


class Unfaithful(Walk):
    def reset(self, **keywords):
        self.counter = Amnesiac()
        return super().reset(**keywords)

    def reward(self, action):
        self.counter.count += 1
        return self.counter.count


class Hiding(Walk):
    """The reset decides which action will pay at the end."""

    def reset(self, **keywords):
        result = super().reset(**keywords)
        self.winner = int(self.np_random.integers(2))
        return result

    def reward(self, action):
        return float(self.time == 6 and action == self.winner)


class Unseeded(Walk):
    def reset(self, **keywords):
        super().reset(**keywords)
        self.place = int(np.random.default_rng().integers(10))
        return self.place, {}


class Spaced(gym.Env):
    """It shows `observation`, and pays 1 for `best`."""

    def __init__(self, observation_space=None, observation=0, action_space=None, best=None):
        self.observation_space = observation_space or spaces.Discrete(1)
        self.action_space = spaces.Discrete(2) if action_space is None else action_space
        self.shown, self.best = observation, best

    def reset(self, *, seed=None, options=None):
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.shown, float(str(action) == str(self.best)), True, False, {}
