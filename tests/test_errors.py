import pickle

import numpy as np
import pytest

import quickwood as qw
from sample_evaluators import Hashed, plain, uniform
from sample_games import Altered, Corridor, Endless, Nim, RandomTree, play

GAME = qw.load_game("connect-four")
START = GAME.initial_state()
ALGORITHMS = [qw.UCT(), qw.PUCT(), qw.Gumbel()]
both_kinds = pytest.mark.parametrize("game", [GAME, Altered(GAME)], ids=["built-in", "python"])


def assert_usable(player, state):
    """A simulation left in flight would count as a visit with no position to show for it."""
    before = player.think(state, simulations=0)
    after = player.think(state, simulations=100)
    assert after.simulations == after.visits.sum() - before.visits.sum() == 100
    assert after.visits.sum() <= after.nodes - 1
    assert np.isfinite(after.q).all()


@both_kinds
@pytest.mark.parametrize("evaluator", [None, uniform])
@pytest.mark.parametrize(
    ("state", "message"),
    [
        (play(GAME, [0, 1] * 3 + [0]), "game is over"),
        (qw.load_game("tic-tac-toe").initial_state(), "state of tic-tac-toe"),
        (None, "not a state of connect-four"),
    ],
)
def test_a_bad_root_is_refused(game, evaluator, state, message):
    player = qw.Player(game, evaluator, simulations=50, seed=0)
    player.think(START)
    with pytest.raises(qw.GameError, match=message):
        player.think(state)
    assert_usable(player, START)
    with pytest.raises(qw.GameError, match=message):
        qw.search(game, [START] * 3 + [state], evaluator, simulations=20, batch_size=2, threads=2)


def test_a_chance_state_is_refused_as_the_root():
    game = Altered(
        Endless(),
        current_player=lambda state: 0 if state else qw.CHANCE,
        chance_outcomes=lambda state: None,
    )
    player = qw.Player(game, uniform)
    with pytest.raises(qw.GameError, match="chance state"):
        player.think(())
    assert_usable(player, (1,))


BROKEN_GAMES = [
    ("legal_actions", [], "empty"),
    ("legal_actions", [0, 3], "gave 3, but num_actions is 3"),
    ("legal_actions", [-1], "gave -1"),
    ("legal_actions", [2**70], "integers from 0 to 2"),
    ("legal_actions", [0.0], "gave 0.0"),
    ("legal_actions", [1, 0, 1], "twice"),
    ("legal_actions", np.array([True, False, True]), "gave True"),
    ("legal_actions", None, "gave None"),
    ("current_player", 2, "gave 2"),
    ("current_player", -2, "gave -2"),
    ("current_player", "X", "gave 'X'"),
    ("current_player", qw.CHANCE, "no chance_outcomes"),
    ("returns", 0, "sequence"),
    ("returns", [0], "1 numbers for 2 players"),
    ("returns", {0: 1, 1: -1}, "sequence"),
    ("returns", [None, None], "number"),
    ("returns", [np.nan, 0], "not finite"),
    ("returns", [1, 1], "zero-sum"),
    ("observation", np.zeros(3, np.float32), r"shape \(3,\)"),
    ("observation", np.zeros(2), "float64"),
    ("observation", "board", "array of numbers"),
]


@pytest.mark.parametrize(("method", "result", "message"), BROKEN_GAMES)
def test_a_broken_game_is_reported_with_the_moves_that_show_it(method, result, message):
    broken = {(1, 2, 0)}

    def member(state, *action):
        return result if (*state, *action) in broken else getattr(Endless(), method)(state, *action)

    player = qw.Player(Altered(Endless(), **{method: member}), uniform)
    with pytest.raises(qw.GameError, match=message) as caught:
        player.think(())
    assert caught.value.moves == [1, 2, 0]
    assert "[1, 2, 0]" in str(caught.value)
    broken.clear()
    assert_usable(player, ())


def test_a_fault_in_a_rollout_is_reported_with_all_its_moves():
    game = Altered(Corridor(500), legal_actions=lambda state: [] if state == 300 else [0])
    with pytest.raises(qw.GameError, match="100 more") as caught:
        qw.search(game, [0])
    assert pickle.loads(pickle.dumps(caught.value)).moves == [0] * 300


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([], "empty"),
        ([(0, 0.5)], "sum to 0.5"),
        ([(0, 1.5), (1, -0.5)], "probability -0.5"),
        ([(0, np.nan)], "probability nan"),
        ([(-1, 1.0)], "pairs"),
        ([0.5, 0.5], "chance_outcomes"),
    ],
)
def test_broken_chance_is_reported(outcomes, message):
    game = Altered(RandomTree(chance=1), chance_outcomes=lambda state: outcomes)
    with pytest.raises(qw.GameError, match=message):
        qw.search(game, [()])


@pytest.mark.parametrize(
    ("members", "message"),
    [({"returns_range": (-0.5, 0.5)}, "outside returns_range"), ({"payoffs": "shared"}, "differ")],
)
def test_returns_must_keep_to_the_declared_terms(members, message):
    with pytest.raises(qw.GameError, match=message):
        qw.search(Altered(Nim(), **members), [Nim().initial_state()])


@pytest.mark.parametrize("payoffs", ["zero-sum", "shared", "general"])
def test_rounding_around_zero_breaks_no_terms(payoffs):
    game = Altered(Corridor(2), num_players=3, returns=lambda state: [0.3 - 0.1 - 0.2, 0, 0])
    (analysis,) = qw.search(Altered(game, payoffs=payoffs), [0])
    assert analysis.proven == 0


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("connect-four", "load_game"),
        (Endless, r"Endless\(\)"),
        (object(), "num_actions.*next_state"),
        (Altered(Endless(), num_players=0), "num_players"),
        (Altered(Endless(), num_actions=2.5), "num_actions"),
        (Altered(Endless(), payoffs="cooperative"), "payoffs"),
        (Altered(Endless(), returns_range=(1, -1)), "returns_range"),
        (Altered(Endless(), discount=1.1), "discount"),
        (Altered(Endless(), max_moves=0), "max_moves"),
    ],
)
def test_what_is_not_a_game_is_refused(game, message):
    with pytest.raises(qw.GameError, match=message):
        qw.Player(game)


BROKEN_OUTPUTS = [
    (lambda n: (None, np.full(n, np.nan)), "value -?nan"),
    (lambda n: (None, np.full(n, -np.inf)), "value -inf"),
    (lambda n: (None, np.full(n, 50.0)), "returns_range"),
    (lambda n: (None, np.tile([0, np.nan], (n, 1))), "nan"),
    (lambda n: (np.full((n, 7), np.nan), np.zeros(n)), "logit nan"),
    (lambda n: (np.full((n, 7), np.inf), np.zeros(n)), "logit inf"),
    (lambda n: (np.zeros((n, 8)), np.zeros(n)), "logits of shape"),
    (lambda n: (np.zeros((n + 1, 7)), np.zeros(n)), "logits of shape"),
    (lambda n: (0.0, np.zeros(n)), "logits of shape"),
    (lambda n: (None, np.zeros(n + 1)), "values of shape"),
    (lambda n: (None, np.zeros((n, 3))), "values of shape"),
    (lambda n: (None, 0.0), "values of shape"),
    (lambda n: (None, None), "array of numbers"),
    (lambda n: ([[0], [0, 0]], np.zeros(n)), "array of numbers"),
    (lambda n: np.zeros(n), "not a pair"),
    (lambda n: None, "not a pair"),
]


@both_kinds
@pytest.mark.parametrize(("outputs", "message"), BROKEN_OUTPUTS)
def test_a_broken_output_is_refused(game, outputs, message):
    def evaluator(batch):
        return outputs(len(batch)) if len(batch) >= least else uniform(batch)

    player = qw.Player(game, evaluator)
    for least in (1, 4):  # noqa: B007
        with pytest.raises(qw.EvaluatorError, match=message):
            player.think(START)
    least = np.inf
    assert_usable(player, START)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_broken_output_is_reported_with_the_moves_that_show_it(threads):
    def evaluator(batch):
        return None, [np.nan if state == play(GAME, [2, 2]) else 0 for state in batch.states]

    with pytest.raises(qw.EvaluatorError) as caught:
        qw.search(GAME, [START] * 5, evaluator, threads=threads)
    assert caught.value.moves == [2, 2]


def test_a_general_game_needs_a_value_for_each_player():
    with pytest.raises(qw.EvaluatorError, match="one for each player"):
        qw.search(RandomTree(players=3, payoffs="general"), [()], uniform)


class OwnError(Exception):
    pass


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "method",
    ["evaluator", "next_state", "legal_actions", "is_terminal", "observation", "state_key"],
)
def test_an_exception_in_the_users_code_arrives_as_it_is(algorithm, method):
    error, countdown = OwnError(), 0

    def failing(function):
        def wrapper(*arguments):
            nonlocal countdown
            if (countdown := countdown - 1) == 0:
                raise error
            return function(*arguments)

        return wrapper

    game = Altered(Endless(), state_key=lambda state: state)
    if method != "evaluator":
        game = Altered(game, **{method: failing(getattr(game, method))})
    evaluator = failing(Hashed(game)) if method == "evaluator" else Hashed(game)
    player = qw.Player(game, evaluator, algorithm=algorithm, simulations=300, seed=0)
    state = ()
    for calls in {"state_key": [1, 2], "evaluator": [1, 2, 7]}.get(method, [1, 2, 7, 20]):
        countdown, state = calls, (*state, 0)
        with pytest.raises(OwnError) as caught:
            player.think(state)
        assert caught.value is error
        assert_usable(player, state)


@both_kinds
def test_a_reset_after_an_error_leaves_no_trace(game):
    hashed = Hashed(GAME)

    def evaluator(batch):
        if len(hashed.batches) == 12:
            hashed.batches.append([])
            raise OwnError
        return hashed(batch)

    player = qw.Player(game, evaluator, simulations=200)
    with pytest.raises(OwnError):
        player.think(START)
    player.reset()
    assert plain([player.think(START)]) == plain(qw.search(game, [START], hashed, simulations=200))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("simulations", -1, ValueError),
        ("simulations", 10**20, ValueError),
        ("simulations", 1.5, TypeError),
        ("seconds", -1, ValueError),
        ("seconds", np.nan, ValueError),
        ("seconds", "1", TypeError),
        ("stop", True, TypeError),
    ],
)
def test_a_bad_limit_is_refused(name, value, error):
    player = qw.Player(GAME)
    with pytest.raises(error, match=name):
        player.think(START, **{name: value})
    assert_usable(player, START)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("simulations", -1, ValueError),
        ("seconds", -0.1, ValueError),
        pytest.param("seconds", 10**400, ValueError, id="overflow"),
        ("batch_size", 0, ValueError),
        ("threads", 0, ValueError),
        ("memory", "lots", ValueError),
        ("cache", -1, ValueError),
        ("seed", "x", TypeError),
        ("solve", "no", TypeError),
        ("algorithm", "puct", TypeError),
        ("algorithm", qw.PUCT, TypeError),
        ("evaluator", "network", TypeError),
        ("simulation", 5, TypeError),
    ],
)
def test_a_bad_option_is_named(name, value, error):
    with pytest.raises(error, match=name):
        qw.Player(GAME, **{name: value})
    with pytest.raises(error, match=name):
        qw.search(GAME, [START], **{name: value})


@pytest.mark.parametrize("temperature", [-1, np.nan, np.inf])
def test_a_bad_temperature_is_refused(temperature):
    with pytest.raises(ValueError, match="temperature"):
        qw.Player(GAME, temperature=temperature)


def test_a_single_state_is_not_a_list_of_states():
    with pytest.raises(TypeError, match=r"\[state\]"):
        qw.search(GAME, START)
