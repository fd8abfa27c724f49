import gc
import sys
import weakref

import numpy as np
import pytest

import quickwood as qw
from programs import run_program
from reference_search import exact_value
from sample_evaluators import Hashed, uniform
from sample_games import Altered, Corridor, Endless, RandomTree, play

GAME = qw.load_game("connect-four")
START = GAME.initial_state()
ALGORITHMS = [qw.UCT(), qw.PUCT(), qw.Gumbel()]


class Heavy(Endless):
    """Its states take 10 KB each, and it knows how many are alive."""

    class State:
        def __init__(self, moves, ballast):
            self.moves, self.ballast = moves, ballast

    def __init__(self, ballast=lambda: bytearray(10_000)):
        self.ballast, self.alive, self.most_alive = ballast, weakref.WeakSet(), 0

    def make(self, moves):
        state = self.State(moves, self.ballast())
        self.alive.add(state)
        self.most_alive = max(self.most_alive, len(self.alive))
        return state

    def initial_state(self):
        return self.make(())

    def current_player(self, state):
        return len(state.moves) % 2

    def next_state(self, state, action):
        return self.make((*state.moves, action))

    def is_terminal(self, state):
        return state.moves[-3:] == (2, 2, 2)

    def observation(self, state):
        return super().observation(state.moves)

    def state_key(self, state):
        return state.moves


BALLASTS = {
    "bytes": lambda: bytearray(10_000),
    "array": lambda: np.zeros(10_000, np.uint8),
    "view": lambda: np.zeros(10_000, np.uint8).reshape(100, 100),
    "lists": lambda: [[0] * 125 for _ in range(10)],
}


@pytest.mark.parametrize("ballast", BALLASTS)
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_the_cap_holds_for_large_python_states(ballast, evaluator):
    game = Heavy(BALLASTS[ballast])
    analysis = qw.Player(game, evaluator, memory="1MB", simulations=1500).think(game.make(()))
    assert analysis.simulations == 1500
    assert 50 < game.most_alive <= 100


@pytest.mark.parametrize("budget", [{"simulations": 60}, {"simulations": 60, "seconds": 60}])
def test_the_cap_is_on_all_trees_together(budget):
    game = Heavy()
    analyses = qw.search(game, [game.initial_state()] * 100, uniform, memory="12MB", **budget)
    assert {analysis.simulations for analysis in analyses} == {60}
    assert game.most_alive <= 1200


def test_the_cap_follows_states_that_grow_through_a_game():
    class Growing(Heavy):
        most_bytes = 0

        def next_state(self, state, action):
            self.ballast = lambda: bytearray(500 * len(state.moves))
            self.most_bytes = max(self.most_bytes, sum(len(s.ballast) for s in self.alive))
            return super().next_state(state, action)

    game = Growing(bytearray)
    player = qw.Player(game, uniform, memory="1MB", simulations=200)
    for moves in range(30):
        player.think(game.make((0,) * moves))
    assert 5e5 < game.most_bytes <= 1e6


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak size from /proc")
def test_resident_memory_keeps_to_the_cap():
    printed = run_program("""
        import re
        from pathlib import Path
        import quickwood as qw

        def peak():
            status = Path("/proc/self/status").read_text()
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status)[1])

        game = qw.load_game("connect-four")
        qw.search(game, [game.initial_state()])
        before = peak()
        qw.search(game, [game.initial_state()] * 2, simulations=500_000, memory="8MB", threads=1)
        print(peak() - before)
    """)
    assert 4e6 < int(printed) < 9e6


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("evaluator", [None, uniform])
def test_a_full_tree_is_recycled_and_the_search_goes_on(algorithm, evaluator):
    player = qw.Player(GAME, evaluator, algorithm=algorithm, memory="32KiB", seed=0)
    analysis = player.think(START, simulations=20_000)
    assert analysis.simulations == analysis.visits.sum() == 20_000
    assert analysis.nodes < 32 * 1024 / 16
    assert player.act(play(GAME, [5, 0, 5, 0, 5]), simulations=5000) == 5


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("rollouts", [True, False])
def test_proofs_stay_exact_through_recycling(seed, rollouts):
    game = RandomTree(seed, depth=6, chance=0.2, discount=0.9)
    evaluator = None if rollouts else Hashed(game, version=1)
    options = {"algorithm": qw.UCT(c=3), "memory": "48KiB", "simulations": 30_000, "seed": 0}
    (analysis,) = qw.search(game, [()], evaluator, **options)
    expected = exact_value(game, ())[game.current_player(())]
    assert analysis.proven == pytest.approx(expected, abs=1e-6)


def test_a_line_longer_than_the_memory_is_searched_to_the_budget():
    player = qw.Player(Corridor(10**6), uniform, memory="32KiB", simulations=3000)
    assert player.think(0).simulations == 3000


@pytest.mark.parametrize("game", [GAME, Heavy()], ids=["built-in", "python"])
@pytest.mark.parametrize("memory", [0, 100])
def test_too_little_memory_is_an_error(game, memory):
    with pytest.raises(ValueError, match="memory"):
        qw.Player(game, memory=memory).think(game.initial_state())


@pytest.mark.parametrize("evaluator", [None, uniform])
class TestStatesAreReleased:
    def test_after_a_search(self, evaluator):
        game = Heavy()
        qw.search(game, [game.initial_state()] * 3, evaluator, simulations=100)
        assert len(game.alive) == 0

    def test_on_a_move_a_reset_and_deletion(self, evaluator):
        game = Heavy()
        player = qw.Player(game, evaluator, simulations=100)
        player.think(game.initial_state())
        player.think(game.make((1,)))
        assert {state.moves[0] for state in game.alive} == {1}
        player.reset()
        assert len(game.alive) == 0
        player.think(game.initial_state())
        del player
        assert len(game.alive) == 0

    @pytest.mark.parametrize(
        "method", ["next_state", "is_terminal", "legal_actions", "returns", "observation"]
    )
    def test_after_an_error(self, evaluator, method):
        game = Heavy()
        if method == "observation" and evaluator is None:
            method = "current_player"
        for allowed in (0, 1, 2, 50):
            calls = iter(range(allowed))

            def failing(*arguments, calls=calls):
                if next(calls, None) is None:
                    raise KeyError
                return getattr(game, method)(*arguments)

            player = qw.Player(Altered(game, **{method: failing}), evaluator)
            with pytest.raises(KeyError):
                player.think(game.initial_state())
            player.reset()
            gc.collect(1)
            assert len(game.alive) == 0


def test_a_game_that_holds_its_own_player_is_collected():
    game = Endless()
    game.opponent = qw.Player(game, uniform, simulations=10)
    game.opponent.think(())
    alive = weakref.ref(game)
    del game
    gc.collect()
    assert alive() is None


def test_a_player_that_its_states_lead_back_to_is_collected():
    class Referee(Endless):
        def next_state(self, state, action):
            return (*state, (self, action))

        def observation(self, state):
            return np.zeros(1)

    game = Referee()
    game.opponent = qw.Player(game, uniform, simulations=10)
    state = game.next_state((), game.opponent.act(()))
    gc.collect()
    assert game.opponent.think(state).simulations == 10
    alive = weakref.ref(game)
    del game, state
    gc.collect()
    assert alive() is None
