"""A user's project: a game and a network, in files that import one another."""

FILES = {
    "lottery.py": '''
import os
import time
from pathlib import Path

import numpy as np
from lottery_rules import PICKS
from lottery_tools.bits import bits_of

import quickwood as qw


class Broken(Exception):
    pass


class Lottery:
    """Two draws, which tell each game from all others, and then some picks. 1 is the good one.

    Files in `controls` say what a worker does after it has started some games.
    """

    num_actions, num_players = 2, 1

    def __init__(self, controls=None):
        self.controls, self.learner, self.started = controls, os.getpid(), 0

    def initial_state(self):
        return ()

    def current_player(self, state):
        return qw.CHANCE if len(state) < 2 else 0

    def chance_outcomes(self, state):
        return None

    def legal_actions(self, state):
        return [0, 1]

    def next_state(self, state, action):
        if self.controls and not state and os.getpid() != self.learner:
            self.obey(Path(self.controls))
        return (*state, action)

    def is_terminal(self, state):
        return len(state) == 2 + PICKS

    def returns(self, state):
        import lottery_late

        return [lottery_late.score(state[2:]) if self.is_terminal(state) else 0]

    def observation(self, state):
        return np.array([*bits_of(state[0]), *bits_of(state[1]), len(state) - 2], np.uint8)

    def obey(self, controls):
        self.started += 1
        if (controls / "raise").exists() and self.started > 30:
            raise Broken("the drum is stuck")
        if (controls / "crash").exists():
            (controls / f"crashed-{os.getpid()}").touch()
            os._exit(1)
        while (controls / "hold").exists():
            time.sleep(0.01)
            if self.started < 200:
                break
            (controls / f"held-{os.getpid()}").touch()
''',
    "lottery_rules.py": "PICKS = 2",
    "lottery_late.py": "def score(picks): return sum(picks) / 2",
    "lottery_tools/bits.py": "def bits_of(number): return [number >> at & 1 for at in range(30)]",
    "lottery_net.py": """
import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(61, 3)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, :2], outputs[:, 2].sigmoid()
""",
}


def write(folder, files=FILES):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source)
    return folder
