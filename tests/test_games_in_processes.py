"""Each kind of game goes to another process with its states, and plays the same there."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import pytest

import quickwood as qw
from quickwood.playouts import random_game

PIG = Path(__file__).parents[1] / "examples" / "pig.py"


def thought(game, state):
    (analysis,) = qw.search(game, [state], simulations=20, seed=0)
    return analysis.visits.tolist(), analysis.value


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_game_and_its_state_play_the_same_in_another_process(method):
    specs = ["go(size=5)", "2048(max_tile=16)", f"{PIG}:Pig", "openspiel:tic_tac_toe"]
    games = list(map(qw.load_game, specs))
    states = [list(random_game(game, Random(0), 2))[-1] for game in games]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert list(pool.map(thought, games, states)) == list(map(thought, games, states))


def test_a_class_that_may_be_from_either_of_two_files_is_refused(tmp_path, monkeypatch):
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        (folder / "twin.py").write_text("class Game: pass")
        monkeypatch.syspath_prepend(folder)
    with pytest.raises(ImportError, match=r"any of .*a/twin\.py.*b/twin\.py"):
        pickle.loads(b"cquickwood_file_twin\nGame\n.")


def test_a_gymnasium_state_stays_with_its_game():
    game, other = (qw.load_game("gymnasium:CartPole-v1") for _ in range(2))
    state = game.start(0)
    assert thought(*copy.deepcopy((game, state))) == thought(game, state)
    with pytest.raises(qw.GameError, match="another game object"):
        thought(other, state)
    with pytest.raises(TypeError, match="cannot pickle a state"):
        pickle.dumps(state)


def test_a_node_refuses_to_be_pickled():
    player = qw.Player(qw.load_game("tic-tac-toe"), simulations=5)
    player.think(player.game.initial_state())
    assert copy.deepcopy(player.tree()).visits == 6
    with pytest.raises(TypeError, match="cannot pickle a Node"):
        pickle.dumps(player.tree())
