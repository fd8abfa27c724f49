import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import quickwood as qw
from programs import run_program
from reference_search import exact_value
from sample_evaluators import Hashed, plain, uniform
from sample_games import Altered, Endless, RandomTree, play

GAME = qw.load_game("connect-four")
START = GAME.initial_state()
ALGORITHMS = [qw.UCT(), qw.PUCT(), qw.Gumbel()]
both_kinds = pytest.mark.parametrize("game", [GAME, Altered(GAME)], ids=["built-in", "python"])


def visits_of(analysis, action):
    return analysis.visits[analysis.actions.tolist().index(action)]


def kept_visits(player, state):
    return player.think(state, simulations=0).visits.sum()


@both_kinds
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_subtree_of_the_move_played_is_kept(game, algorithm):
    player = qw.Player(game, Hashed(GAME), algorithm=algorithm, simulations=200, seed=0)
    first = player.think(START)
    second = player.think(GAME.next_state(START, first.action))
    assert second.simulations == 200
    assert second.visits.sum() == visits_of(first, first.action) - 1 + 200


@both_kinds
def test_a_kept_subtree_changes_sides(game):
    player = qw.Player(game, Hashed(GAME), simulations=200)
    first = player.think(START)
    second = player.think(GAME.next_state(START, first.action), simulations=0)
    _, (own,) = player.evaluator.outputs(GAME.observation(GAME.next_state(START, first.action)))
    mean = (own + second.visits @ second.q) / (1 + second.visits.sum())
    assert mean == pytest.approx(-first.value, abs=1e-5)


@both_kinds
@pytest.mark.parametrize("depth", [0, 2, 3])
def test_a_state_is_found_further_down_the_tree(game, depth):
    player = qw.Player(game, Hashed(GAME), simulations=500)
    line = player.think(START).line
    assert kept_visits(player, play(GAME, line[:depth])) > 0


@both_kinds
def test_an_unrelated_state_and_a_reset_start_afresh(game):
    player = qw.Player(game, Hashed(GAME), simulations=50)
    player.think(play(GAME, [3, 3]))
    assert plain([player.think(START)]) == plain(
        qw.search(game, [START], Hashed(GAME), simulations=50)
    )
    player.reset()
    assert kept_visits(player, START) == 0


def test_a_tree_is_kept_across_chance():
    game = Altered(
        Endless(),
        current_player=lambda state: qw.CHANCE if len(state) % 3 else 0,
        chance_outcomes=lambda state: [(0, 0.5), (1, 0.5)],
    )
    player = qw.Player(game, uniform, seed=0)
    action = player.act(())
    assert kept_visits(player, (action, 1, 0)) > 20


@pytest.mark.parametrize("seed", range(12))
def test_kept_trees_stay_exact_through_a_game(seed):
    game = RandomTree(seed, players=3, payoffs="general", depth=5, chance=0.3, discount=0.9)
    player = qw.Player(game, algorithm=qw.UCT(c=100), seed=0)
    state, simulations = (), 30
    while not game.is_terminal(state):
        seat = game.current_player(state)
        if seat != qw.CHANCE:
            proven = player.think(state, simulations=simulations).proven
            assert not state or proven == pytest.approx(exact_value(game, state)[seat], abs=1e-6)
            simulations = 10**5
        state = game.next_state(state, game.legal_actions(state)[0])


class Opaque:
    def __init__(self, moves):
        self.moves = moves


@dataclasses.dataclass
class Record:
    moves: list
    rules: object = None


class Holding(Endless):
    """Its states hold their moves in a list, inside whatever `wrap` makes."""

    observation = None

    def __init__(self, wrap, unwrap):
        self.wrap, self.unwrap = wrap, unwrap

    def current_player(self, state):
        return 0

    def next_state(self, state, action):
        return self.wrap([*self.unwrap(state), action])


PLAIN = {
    "list": Holding(list, lambda state: state),
    "dict": Holding(lambda moves: {"moves": moves, "seen": {1, 2}}, lambda state: state["moves"]),
    "array": Holding(np.array, lambda state: state),
    "dataclass": Holding(Record, lambda state: state.moves),
}
OPAQUE = Holding(Opaque, lambda state: state.moves)
KEYED = Altered(OPAQUE, state_key=lambda state: tuple(state.moves))


@pytest.mark.parametrize("game", [*PLAIN.values(), KEYED], ids=[*PLAIN, "state_key"])
class TestMatchedStates:
    def test_an_equal_state_finds_the_tree(self, game):
        player = qw.Player(game, uniform, simulations=100)
        first = player.think(game.wrap([1]))
        assert kept_visits(player, game.wrap([1, 2])) == visits_of(first, 2) - 1

    def test_a_state_changed_in_place_is_another_state(self, game):
        player = qw.Player(game, uniform, simulations=100)
        state = game.wrap([1])
        player.think(state)
        game.unwrap(state)[0] = 2
        assert kept_visits(player, state) == 0


def test_a_move_made_in_place_finds_its_subtree():
    player = qw.Player(PLAIN["list"], uniform, simulations=100)
    state = [1]
    first = player.think(state)
    state.append(0)
    assert kept_visits(player, state) == visits_of(first, 0) - 1


@pytest.mark.parametrize(
    "game", [OPAQUE, Holding(lambda moves: Record(moves, Record), lambda state: state.moves)]
)
def test_an_opaque_state_gets_a_fresh_tree(game):
    player = qw.Player(game, uniform, simulations=100)
    state = game.wrap([1])
    player.think(state)
    assert kept_visits(player, state) == 0


def test_a_deeply_nested_state_is_searched_on_a_small_stack():
    printed = run_program("""
        import threading
        import quickwood as qw
        from sample_evaluators import uniform
        from sample_games import Altered, Corridor

        def work():
            game = Altered(Corridor(5), next_state=lambda state, action: (state, action))
            player, state = qw.Player(game, uniform, simulations=5), ()
            for moves in range(1, 3001):
                state = game.next_state(state, 0)
                if moves in (50, 100, 3000):
                    print(player.think(state).nodes, player.think(state).nodes, end=" ")

        threading.stack_size(256 << 10)
        threading.Thread(target=work).start()
    """)
    assert printed == "6 11 6 11 6 6"


def test_a_key_that_could_change_in_place_is_refused():
    game = Altered(OPAQUE, state_key=lambda state: state.moves)
    with pytest.raises(qw.GameError, match=r"state_key.*hashable"):
        qw.Player(game, uniform).think(Opaque([1]))


@both_kinds
def test_noise_is_fresh_each_time_and_leaves_the_prior_alone(game):
    algorithm = qw.PUCT(dirichlet_fraction=1, dirichlet_alpha=0.01)
    player = qw.Player(game, uniform, algorithm=algorithm, solve=False, simulations=20, seed=0)
    analyses = [player.think(START) for _ in range(12)]
    added = np.diff([analysis.visits for analysis in analyses], axis=0)
    assert len(set(added.argmax(axis=1))) > 3
    assert analyses[-1].prior == pytest.approx([1 / 7] * 7)


@pytest.mark.parametrize("temperature", [0.5, 1, 100])
def test_moves_are_drawn_from_the_tempered_policy(temperature):
    def evaluator(batch):
        return np.tile(np.log([0.6, 0.3, 0.1]), (len(batch), 1)), np.zeros(len(batch))

    player = qw.Player(Endless(), evaluator, temperature=temperature, seed=0)
    weights = player.think(()).policy ** (1 / temperature)
    moves = [player.act((), simulations=0) for _ in range(3000)]
    assert np.bincount(moves) / 3000 == pytest.approx(weights / weights.sum(), abs=0.03)


def test_a_seed_repeats_a_whole_game():
    def moves():
        player, line = qw.Player(GAME, temperature=1, simulations=100, seed=3), []
        while not GAME.is_terminal(play(GAME, line)):
            line.append(player.act(play(GAME, line)))
        return line

    assert moves() == moves()


def test_a_limit_in_the_call_replaces_the_players_own():
    player = qw.Player(GAME, simulations=5)
    assert player.think(START, seconds=0.05).stopped_by == "seconds"
    assert player.think(START).simulations == 5


@both_kinds
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_stop_ends_the_search_with_nothing_in_flight(game, algorithm, evaluator):
    player, stop = qw.Player(game, evaluator, algorithm=algorithm), threading.Event()
    threading.Timer(0.05, stop.set).start()
    first = player.think(START, seconds=60, stop=stop)
    assert first.stopped_by == "stop"
    assert first.visits.sum() == first.simulations
    assert player.think(START, stop=stop).simulations == 0
    assert player.think(START, simulations=50).visits.sum() == first.simulations + 50


@both_kinds
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_threads_may_share_a_player(game, evaluator):
    player = qw.Player(game, evaluator, simulations=100)

    def work(column):
        for _ in range(5):
            assert player.act(play(GAME, [column, (column + 1) % 7] * 3)) == column
            assert player.think(START).simulations == 100
            player.reset()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(7)))


@both_kinds
@pytest.mark.parametrize("use", [lambda player: player.act(START), qw.Player.reset])
def test_a_player_refuses_a_call_from_its_own_evaluator(game, use):
    uses = [use]

    def evaluator(batch):
        if len(batch) > 1 and uses:
            uses.pop()(player)
        return uniform(batch)

    player = qw.Player(game, evaluator, simulations=100)
    with pytest.raises(RuntimeError, match="middle of a search"):
        player.think(START)
    assert player.think(START).simulations == 100


@both_kinds
def test_an_evaluator_may_run_another_search(game):
    def evaluator(batch):
        return None, [analysis.value for analysis in qw.search(game, batch.states, simulations=5)]

    assert qw.Player(game, evaluator, simulations=30).think(START).simulations == 30


def test_ctrl_c_returns_within_a_second_and_leaves_the_player_usable():
    printed = run_program("""
        import signal, threading, time
        import quickwood as qw
        from sample_evaluators import uniform
        from sample_games import Altered

        signal.signal(signal.SIGINT, signal.default_int_handler)
        built_in = qw.load_game("connect-four")
        start = built_in.initial_state()

        def delay_of(work):
            timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
            started = time.monotonic()
            timer.start()
            try:
                work()
            except KeyboardInterrupt:
                return time.monotonic() - started - 0.1

        delays = []
        for game in (built_in, Altered(built_in)):
            for evaluator in (None, uniform):
                player = qw.Player(game, evaluator, simulations=10**9)
                delays.append(delay_of(lambda: player.think(start)))
                assert player.think(start, simulations=20).simulations == 20
                options = {"simulations": 10**9, "threads": 3}
                delays.append(delay_of(lambda: qw.search(game, [start] * 8, evaluator, **options)))
        print(max(delays))
    """)
    assert float(printed) < 1


def test_the_interpreter_exits_cleanly_while_daemon_threads_search():
    run_program("""
        import threading, time
        import quickwood as qw
        from sample_evaluators import uniform
        from sample_games import Altered

        def search_for_ever(game, evaluator, simulations):
            while True:
                qw.search(game, [game.initial_state()] * 2, evaluator, simulations=simulations)

        built_in = qw.load_game("connect-four")
        for game in (built_in, Altered(built_in)):
            for evaluator in (None, uniform):
                for simulations in (5, 10**9):
                    arguments = game, evaluator, simulations
                    threading.Thread(target=search_for_ever, args=arguments, daemon=True).start()
        time.sleep(0.3)
    """)
