"""What is packed in one process plays the same in another, which has none of the user's files."""

import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import own_files
import pytest
from small_runs import Linear
from two_nodes import PATIENCE

import quickwood as qw
from programs import run_program
from quickwood.training.cluster.parcel import Parcel
from quickwood.training.cluster.worker import Job, Worker
from quickwood.training.survey import survey_game

HEX = Path(__file__).parents[3] / "examples/cpp_game/hex.cpp"
SCRIPT = """
import functools
import pickle
import sys

import numpy as np
import torch
from lottery_rules import PICKS

import quickwood as qw
from quickwood.training import survey
from quickwood.training.cluster.parcel import Parcel


class Picks:
    num_actions, num_players = 2, 1
    def initial_state(self): return (0, 0)
    def current_player(self, state): return 0
    def legal_actions(self, state): return [0, 1]
    def next_state(self, state, action): return (state[0] + 1, state[1] + action)
    def is_terminal(self, state): return state[0] == PICKS
    def returns(self, state): return [state[1]]
    def observation(self, state): return np.array([state[0], state[1]])


@functools.cache
def triple(number): return 3 * number


class Cached(Picks):
    def returns(self, state): return [triple(state[1])]


class Net(torch.nn.Module):
    def forward(self, observations): return PICKS * observations


survey._SECONDS = 0.02
games = [Cached(), qw.compile(Picks()), *sys.argv[2:]]
packed = []
for given in games:
    game = qw.load_game(given) if isinstance(given, str) else given
    record = survey.survey_game(game).record
    sys.modules.pop("lottery_late", None)  # as if no method had needed it yet
    packed.append((record, Parcel.pack(game, Net(), (given, None))))
pickle.dump(packed, open(sys.argv[1], "wb"))
"""
MORE = """
import threading

from gymnasium.envs.toy_text import FrozenLakeEnv
from lottery import Lottery


class Locked(Lottery):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class Lake(FrozenLakeEnv):
    pass
"""


def test_each_kind_of_game_arrives(tmp_path):
    project = own_files.write(tmp_path / "a (b)", own_files.FILES | {"a.py": SCRIPT, "b.py": MORE})
    line = ["c++", "-std=c++20", "-shared", "-fPIC", f"-I{qw.get_include()}", "-olib.so"]
    subprocess.run([*line, HEX], cwd=project, check=True)
    specs = ["lottery.py:Lottery", "lottery:Lottery", "b.py:Locked", "b.py:Lake(map_name='8x8')"]
    specs += ["lib.so:hex(size=4)", "go(size=5)", "openspiel:hex(board_size=3)"]
    specs += ["gymnasium:FrozenLake-v1(is_slippery=False)"]
    command = [sys.executable, "a.py", tmp_path / "packed", *specs]
    subprocess.run(command, cwd=project, check=True, timeout=PATIENCE)
    shutil.rmtree(project)
    source = f"""
        import pickle
        from quickwood.game import native_form
        from quickwood.training.survey import difference

        for record, parcel in pickle.load(open({str(tmp_path / "packed")!r}, "rb")):
            game, network = parcel.unpack()
            assert difference(game, record, thorough=True) is None, record["name"]
            assert network(21) == 42
            print(int(native_form(game) is not None), end="")
    """
    assert run_program(source, PATIENCE) == "0100001100"


def test_an_object_that_cannot_be_pickled_is_refused():
    network = Linear()
    network.lock = threading.Lock()
    with pytest.raises(qw.RunError, match=r"the network cannot be sent.*_thread\.lock.*my_file"):
        Parcel.pack(qw.load_game("tic-tac-toe"), network, ("tic-tac-toe", network))


def test_a_worker_refuses_another_version_and_a_game_that_plays_differently(monkeypatch):
    with pytest.raises(qw.RunError, match=f"quickwood {qw.__version__}, and the learner 0.0"):
        Worker().prepare("0.0", b"", 1, "cpu")

    monkeypatch.setattr(Parcel, "unpack", lambda _: (qw.load_game("connect-four"), Linear()))
    job = Job(Parcel(b"", b"", {}, {}, {}), survey_game(qw.load_game("tic-tac-toe")), qw.Settings())
    with pytest.raises(qw.RunError, match="on a worker, tic-tac-toe is another game"):
        raise Worker().prepare(qw.__version__, pickle.dumps(job), 1, "cpu").error()
