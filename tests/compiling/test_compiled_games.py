"""A compiled game is the plain one: the same seed must give the same trees."""

import copy
import functools
import inspect
import pickle
from random import Random

import numpy as np
import plain_games
import psutil
import pytest

import quickwood as qw
from programs import run_program
from quickwood.game import name_of, native_form
from quickwood.playouts import roll
from quickwood.states import States
from quickwood.training.survey import difference, survey_game

GAMES = [
    plain_games.Misere,
    plain_games.Pig,
    plain_games.GridWorld,
    plain_games.Gomoku,
    plain_games.BitboardOthello,
    plain_games.SlicedConnectThree,
    plain_games.Merging,
    plain_games.Islands,
]
OBSERVED = [kind for kind in GAMES if hasattr(kind, "observation")]
pytestmark = pytest.mark.filterwarnings("error:the plain class takes")


@functools.cache
def compiled(kind):
    return qw.compile(kind())


def start(game):
    return roll(game, game.initial_state(), Random(0))


@pytest.mark.parametrize("kind", GAMES)
def test_search_on_threads_equals_the_plain_search(kind):
    plain, fast = (
        qw.search(game, [start(game)] * 3, simulations=60, seed=1, threads=3)
        for game in (kind(), compiled(kind))
    )
    for wanted, got in zip(plain, fast, strict=True):
        assert got.visits.tolist() == wanted.visits.tolist()
        assert got.q == pytest.approx(wanted.q, nan_ok=True)


def shown_to_evaluator(game):
    seen = []

    def evaluator(batch):
        observations = batch.observations if hasattr(game, "observation") else None
        seen.append((batch.states, copy.deepcopy(observations)))
        return None, np.zeros((len(batch), game.num_players))

    qw.search(game, [start(game)], evaluator, simulations=40, seed=0)
    return seen


@pytest.mark.parametrize("kind", GAMES)
def test_an_evaluator_sees_the_same_states_and_observations(kind):
    wanted, got = shown_to_evaluator(kind()), shown_to_evaluator(compiled(kind))
    np.testing.assert_equal(got, wanted)
    assert type(got[-1][0][0]) is type(wanted[-1][0][0])


@pytest.mark.parametrize("kind", OBSERVED)
def test_self_play_gives_the_same_episodes(kind):
    wanted, got = (
        list(qw.self_play(game, None, games=2, simulations=8, seed=0, threads=1))
        for game in (kind(), compiled(kind))
    )
    for field in ("actions", "observations"):
        np.testing.assert_equal(*([getattr(e, field) for e in side] for side in (got, wanted)))


def test_a_run_knows_the_compiled_and_the_plain_class_as_one_game():
    assert name_of(compiled(plain_games.Pig)) == "Pig"
    record = survey_game(compiled(plain_games.Pig)).record
    assert difference(plain_games.Pig(), record, thorough=False) is None


@pytest.mark.parametrize("kind", [plain_games.Gomoku, plain_games.Islands])
def test_a_player_keeps_its_tree(kind):
    game = compiled(kind)
    player = qw.Player(game, simulations=300, seed=0, solve=False)
    state = game.next_state(start(game), player.act(start(game)))
    if kind is plain_games.Islands:  # which its state_key leaves out
        state["taken"] |= {99}
    assert player.think(state, simulations=1).visits.sum() > 5


def test_a_match_is_won_by_the_side_that_searches():
    game = compiled(plain_games.SlicedConnectThree)
    rivals = [qw.Player(game, simulations=500, seed=0), lambda state: game.legal_actions(state)[0]]
    assert qw.match(game, rivals, games=6, seed=0).wins >= 3


def test_it_has_the_members_of_the_original_and_no_others():
    game, plain = compiled(plain_games.Islands), plain_games.Islands()
    assert isinstance(game, qw.Game)
    assert game.render(start(game)) == "...\n...\n..."
    assert States(None).key(start(game)) == States(None).key(start(plain))
    assert not any(hasattr(game, member) for member in ("observation", "chance_outcomes"))


def test_it_is_a_fixed_copy_that_survives_pickling():
    plain = plain_games.Countdown(3)
    game = qw.compile(plain)
    plain.starts[0] = 4
    with pytest.raises(AttributeError, match="set most first"):
        game.most = 3
    for twin in (copy.deepcopy(game), pickle.loads(pickle.dumps(game))):
        assert native_form(twin) is not None
        assert qw.search(twin, [twin.initial_state()])[0].proven == 3


def test_native_and_compiled_games_come_back_as_they_are():
    for game in (qw.load_game("tic-tac-toe"), compiled(plain_games.Pig)):
        assert qw.compile(game) is game


def test_a_long_search_leaks_nothing():
    game = compiled(plain_games.SlicedConnectThree)

    def resident_after(searches):
        for _ in range(searches):  # one at a time, since the allocator may keep what a tree took
            qw.search(game, [start(game)], simulations=2000, solve=False)
        return psutil.Process().memory_info().rss

    before = resident_after(2)
    assert resident_after(40) - before < 2**22


def test_a_class_on_the_command_line_compiles():
    source = "\nimport quickwood as qw\n" + inspect.getsource(plain_games.Countdown)
    assert run_program(f"{source}\nprint(qw.compile(Countdown(1)))").startswith("compile(")
