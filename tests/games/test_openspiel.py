import pickle
import sys
from random import Random
from types import SimpleNamespace

import numpy as np
import open_spiel.python.games  # noqa: F401  (registers the games written in Python)
import pyspiel
import pytest
from small_runs import train

import quickwood as qw
from programs import run_program
from quickwood.game import terms_of
from quickwood.games.openspiel import OpenSpielGame, Rollouts
from quickwood.playouts import is_live, random_game
from sample_games import play

Type = pyspiel.GameType
REGISTRY = {kind.short_name: kind for kind in pyspiel.registered_games()}
# The games that need a parameter, and parameters that change a game's kind.
VARIANTS = [
    "add_noise(epsilon=0.5,game=tic_tac_toe(),seed=1)",
    "misere(game=cliff_walking())",
    "misere(game=stones_and_gems())",
    "start_at(game=tic_tac_toe(),history=0;1)",
    "zerosum(game=pig(winscore=10))",
    "2048(max_tile=8)",
    "chess(chess960=True)",
    "dots_and_boxes(utility_margin=True)",
    "gomoku(connect=3,dims=3,size=3)",
    "maedn(players=4)",
    "pig(players=3,winscore=20)",
]


def is_searchable(kind):
    return (
        kind.dynamics == Type.Dynamics.SEQUENTIAL
        and kind.information == Type.Information.PERFECT_INFORMATION
        and kind.short_name != "python_hangman"
    )


LOADABLE = [name for name, kind in REGISTRY.items() if kind.default_loadable]
ACCEPTED = [name for name in LOADABLE if is_searchable(REGISTRY[name])] + VARIANTS
REFUSED = [name for name in LOADABLE if name not in ACCEPTED] + [
    "coop_to_1p(game=tiny_hanabi())",
    "misere(game=kuhn_poker())",
    "repeated_game(num_repetitions=2,stage_game=matrix_rps())",
    "turn_based_simultaneous_game(game=goofspiel())",
]

# A coin decides who chooses. The payoffs sum to 10, and both players want more.
CONSTANT_SUM = """EFG 2 R "" { "A" "B" } ""
p "" 1 1 "" { "safe" "gamble" } 0
  t "" 1 "" { 5.0 5.0 }
  c "" 1 "" { "heads" 1/4 "tails" 3/4 } 0
    t "" 2 "" { 0.0 10.0 }
    p "" 2 1 "" { "give" "keep" } 0
      t "" 3 "" { 10.0 0.0 }
      t "" 4 "" { 8.0 2.0 }
"""


def load(text):
    return qw.load_game(f"openspiel:{text}")


def live_states(game, seed=0, moves=60):
    return [state for state in random_game(game, Random(seed), moves) if is_live(game, state)]


def flat(game):
    return lambda batch: (None, np.zeros((len(batch), game.num_players)))


@pytest.mark.parametrize("text", ACCEPTED)
def test_every_sequential_game_of_perfect_information_is_searched_and_played(text):
    game = load(text)
    states = live_states(game)
    state = states[len(states) // 2]
    before = str(state), state.history()
    for evaluator in (None, Rollouts(game, seed=0)):
        analysis = qw.Player(game, evaluator, seed=0).think(state, simulations=3)
        assert analysis.actions.tolist() == state.legal_actions()
        assert game.action_name(state, analysis.action) == state.action_to_string(analysis.action)
    assert (game.render(state), state.history()) == before
    assert str(game.copy_state(state)) == str(state)
    assert qw.load_game(game.name).name == pickle.loads(pickle.dumps(game)).name == game.name

    game.max_moves = min(game.max_moves, 12)
    (episode,) = qw.self_play(game, flat(game), games=1, simulations=4, seed=0)
    assert len(episode) > 0
    if game.game.get_type().chance_mode != Type.ChanceMode.SAMPLED_STOCHASTIC:
        replayed = game.game.new_initial_state()
        for move in episode.moves:
            replayed.apply_action_with_legality_check(move)
        assert episode.returns.tolist() == pytest.approx(replayed.returns())


@pytest.mark.parametrize("text", ACCEPTED)
def test_observations_are_openspiels_own_and_then_the_mover(text):
    game = load(text)
    if not game.game.get_type().provides_observation_tensor:
        assert not hasattr(game, "observation")
        return
    for state in live_states(game, moves=200)[::-7]:
        observation, seats = game.observation(state), game.num_players
        own, mover = np.split(observation, [len(observation) - seats + 1])
        assert np.array_equal(own.ravel(), np.float32(state.observation_tensor()))
        for seat, plane in enumerate(mover, start=1):
            assert (plane == (seat == state.current_player())).all()


@pytest.mark.parametrize("text", REFUSED)
def test_every_other_game_is_refused_with_the_reason(text):
    kind = REGISTRY[text.partition("(")[0]]
    reason = {Type.Dynamics.MEAN_FIELD: "mean-field", Type.Dynamics.SIMULTANEOUS: "simultaneous"}
    with pytest.raises(qw.GameError, match=reason.get(kind.dynamics, "hidden information")):
        load(text)


def test_a_cached_tree_is_refused_for_its_memory():
    with pytest.raises(qw.GameError, match="keeps every state"):
        load("cached_tree(game=tic_tac_toe())")


@pytest.mark.parametrize(
    ("text", "shape", "dtype"),
    [
        ("hex(board_size=5)", (10, 5, 5), np.uint8),
        ("gomoku(size=9)", (4, 9, 9), np.uint8),
        ("catch", (1, 10, 5), np.uint8),
        ("chess", (21, 8, 8), np.float32),
        ("backgammon", (201,), np.float32),
    ],
)
def test_a_board_keeps_its_planes(text, shape, dtype):
    game = load(text)
    observation = game.observation(live_states(game)[1])
    assert (observation.shape, observation.dtype) == (shape, dtype)


def test_observations_can_be_left_out():
    assert not hasattr(OpenSpielGame(pyspiel.load_game("hex"), observations=False), "observation")


@pytest.mark.parametrize("text", ["tic_tac_toe", "python_tic_tac_toe"])
def test_the_solver_finds_tic_tac_toes_known_values(text):
    game = load(text)
    analysis = qw.Player(game, simulations=20_000, seed=0).think(play(game, [4, 1, 0]))
    assert analysis.proven == -1
    analysis = qw.Player(game, simulations=20_000, seed=0).think(play(game, [4, 0, 8]))
    assert (analysis.proven, analysis.action in (2, 6)) == (0, True)


def test_a_constant_sum_game_with_chance_is_solved_in_its_own_units():
    game = OpenSpielGame(pyspiel.load_efg_game(CONSTANT_SUM))
    assert game.game.get_type().utility == Type.Utility.CONSTANT_SUM
    analysis = qw.Player(game, Rollouts(game, seed=0), seed=0).think(game.initial_state())
    assert (analysis.action, analysis.proven) == (game.initial_state().legal_actions()[1], 6)


def test_step_rewards_are_counted_from_the_root():
    game = load("cliff_walking(height=3,width=3,horizon=8)")
    up = game.next_state(game.initial_state(), 1)
    # Two steps to the right and one down.
    assert qw.Player(game, simulations=50_000, seed=0).think(up).proven == -3


def test_2048_may_score_more_than_it_declares():
    game = load("2048(max_tile=8)")
    analysis = qw.Player(game, simulations=500, seed=0).think(live_states(game)[0])
    assert analysis.value > game.game.max_utility()


@pytest.mark.parametrize(
    "text",
    [
        "tic_tac_toe",
        "cliff_walking(horizon=6)",
        "pig(players=3,winscore=8)",
        "2048(max_tile=16)",
        "python_ant_foraging",
    ],
)
def test_rollouts_agree_with_random_games_played_move_by_move(text):
    game = load(text)
    games = (live_states(game, seed, game.max_moves) for seed in range(99))
    states = next(states for states in games if len(states) > 3)
    state, count = states[-3], 300
    mover = state.current_player()
    from_here = SimpleNamespace(**vars(game) | {"initial_state": lambda: state})
    finals = [list(random_game(from_here, Random(seed), 10_000))[-1] for seed in range(count)]
    rewards = np.roll(np.array([end.returns() for end in finals]) - state.returns(), -mover, 1)

    _, (values,) = Rollouts(game, n_rollouts=count, seed=0)(SimpleNamespace(states=[state]))
    by_seat = np.mean([game.playout_rewards(state, seed) for seed in range(count)], 0)
    mean, slack = rewards.mean(0), 5 * rewards.std(0) / count**0.5 + 1e-9
    assert (abs(values - mean) <= slack)[: terms_of(game).num_values].all()
    assert (abs(np.roll(by_seat, -mover) - mean) <= slack).all()


@pytest.mark.parametrize("text", ["hex(board_size=4)", "pig(players=3)", "stones_and_gems"])
def test_a_seed_repeats_a_search(text):
    game = load(text)
    state = live_states(game)[0]

    def values(seed):
        players = (
            qw.Player(game, Rollouts(game, seed=seed), seed=0),
            qw.Player(game, seed=seed),
        )
        return [player.think(state, simulations=6).q.tolist() for player in players]

    assert values(1) == values(1) != values(2)


def stones(*rows):
    """0 is the agent, 1 empty, 3 a stone, 7 the exit, 19 a wall and 43 an orange."""
    # Without a wall around the grid, OpenSpiel corrupts its heap.
    rows = np.pad(rows, 1, constant_values=19).tolist()
    head = f"{len(rows[0])}|{len(rows)}|20|1"
    grid = "\n".join([head, *("|".join(map(str, row)) for row in rows)])
    return pyspiel.load_game("stones_and_gems", {"grid": grid})


def test_sampled_chance_follows_from_the_seed_and_leaves_the_games_generator_alone():
    original = stones([0, 1, 1, 19, 7], [1, 1, 1, 43, 1], [1, 1, 1, 1, 1])
    game, generator = OpenSpielGame(original), original.serialize()
    chance = game.next_state(game.initial_state(), 0)
    assert game.chance_outcomes(chance) is None
    draws = [[game.next_state(chance, seed).serialize() for seed in range(40)] for _ in range(2)]
    assert draws[0] == draws[1]
    assert len(set(draws[0])) == 3  # the orange turns east, south or west
    qw.Player(game, Rollouts(game), simulations=30).think(game.initial_state())
    assert original.serialize() == generator


def test_sampled_chance_keeps_the_rules_where_nothing_is_random():
    """A stone that was just pushed waits a step before it falls."""
    original = stones([0, 3, 1, 1, 7], [19, 19, 1, 1, 1], [1, 1, 1, 1, 1])
    game = OpenSpielGame(original)
    ours, theirs = game.initial_state(), original.new_initial_state()
    for action in (2, 0, 2, 3):
        ours = game.next_state(game.next_state(ours, action), 12345)
        theirs = theirs.child(action).child(0)
        assert str(ours) == str(theirs)


def test_a_key_tells_apart_what_the_text_or_the_history_alone_would_not():
    game = load("othello")
    assert game.state_key(play(game, [19])) == game.state_key(play(game, [19]))
    game = load("dots_and_boxes")
    one, other = play(game, [0, 1]), play(game, [1, 0])
    assert str(one) == str(other)
    assert game.state_key(one) != game.state_key(other)
    game = load("chess")
    one, other = (
        game.game.new_initial_state(f"k7/8/8/8/8/8/8/K6{piece} w - - 0 1") for piece in "QR"
    )
    assert game.state_key(one) != game.state_key(other)


def test_a_player_keeps_its_tree_while_the_state_is_played_on_in_place():
    game = load("connect_four")
    player, state = qw.Player(game, Rollouts(game, seed=0), seed=0), game.initial_state()
    state.apply_action(player.act(state, simulations=500))
    assert player.think(state, simulations=10).visits.sum() > 50


def test_a_kept_tree_does_not_follow_the_callers_state():
    game = load("tic_tac_toe")
    player, state = qw.Player(game, seed=0), play(game, [0, 3, 1, 4])
    player.think(state, simulations=0)
    state.apply_action(2)
    analysis = player.think(play(game, [0, 3, 1, 4]))
    assert (analysis.action, analysis.proven) == (2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("text", ["go(board_size=9)", "connect_four"])
def test_the_memory_cap_holds_for_the_whole_process(text):
    growth = run_program(f"""
        import re, numpy as np, quickwood as qw

        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

        game = qw.load_game("openspiel:{text}")
        player = qw.Player(game, lambda batch: (None, np.zeros(len(batch))), memory="16MB", seed=0)
        player.think(game.initial_state(), simulations=50)
        before = peak()
        player.think(game.initial_state(), simulations=60_000)
        print(peak() - before)
    """)
    assert 8e6 < int(growth) < 18e6


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("text", ["go(board_size=9)", "chess", "hex"])
def test_a_states_size_is_what_it_adds_to_the_process(text):
    ratio = run_program(f"""
        import psutil, random, quickwood as qw
        from quickwood.playouts import random_game

        game = qw.load_game("openspiel:{text}")
        *_, state = random_game(game, random.Random(0), 40)
        size, action = game.state_bytes(state), state.legal_actions()[0]
        before = psutil.Process().memory_info().rss
        children = [state.child(action) for _ in range(30_000_000 // size)]
        assert all(child.legal_actions() for child in children)
        print((psutil.Process().memory_info().rss - before) / (size * len(children)))
    """)
    assert 0.7 < float(ratio) < 1.1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hexx", "no game 'hexx': did you mean 'hex'"),
        ("misere(game=hexx())", "no game 'hexx'"),
        ("hex(size=5)", "no parameter 'size'; it takes board_size"),
        ("hex(board_size=big)", "board_size must be an integer, got 'big'"),
        ("go(komi=7)", "komi must be a number with a point, got 7"),
        ("hex(5)", "cannot read"),
        ("hex(board_size=5", "cannot read"),
        ("", "cannot read"),
    ],
)
def test_a_bad_name_gets_one_line_and_prints_nothing(text, message, capfd):
    with pytest.raises(ValueError, match=message) as caught:
        load(text)
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match=r"must be a pyspiel\.Game, got 'hex'"):
        OpenSpielGame("hex")
    with pytest.raises(TypeError, match="must be an OpenSpielGame"):
        Rollouts(pyspiel.load_game("hex"))
    with pytest.raises(ValueError, match="n_rollouts must be from 1"):
        Rollouts(load("hex"), n_rollouts=0)


def test_a_game_written_in_python_loads_by_name_alone():
    source = "import quickwood as qw; print(qw.load_game('openspiel:python_tic_tac_toe').name)"
    assert run_program(source) == "openspiel:python_tic_tac_toe"


def test_a_missing_extra_is_named():
    printed = run_program("""
        import sys, quickwood as qw
        sys.modules["pyspiel"] = None
        try:
            qw.load_game("openspiel:hex")
        except ImportError as error:
            print(error)
    """)
    assert 'pip install "quickwood[openspiel]"' in printed


def test_a_run_opens_with_its_own_game_only(tmp_path):
    name = "openspiel:hex(board_size=3)"
    train(name, tmp_path, games=20)
    player = qw.load_player(tmp_path, game=name)
    assert player.think(player.game.initial_state(), simulations=50).action in range(9)
    with pytest.raises(qw.RunError, match=r"not of openspiel:tic_tac_toe"):
        qw.load_player(tmp_path, game="openspiel:tic_tac_toe")
