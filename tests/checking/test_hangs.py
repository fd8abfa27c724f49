"""A method that never returns is reported, and the caller goes on."""

import ctypes
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from planted import Words, only_fault, with_fault

import quickwood as qw
from programs import run_program
from sample_games import Altered


def spin(*_):
    while True:
        pass


def spin_and_catch(*_):
    while True:
        try:  # noqa: SIM105
            sum(range(100))
        except Exception:
            pass


def spin_lazily(*_):
    yield from (action for action in itertools.count() if action < 0)


def checkers():
    return [thread for thread in threading.enumerate() if thread.name == "quickwood-check"]


@pytest.mark.parametrize(
    ("method", "hang"),
    [
        ("next_state", spin),
        ("is_terminal", spin_and_catch),
        ("legal_actions", spin_lazily),
        ("observation", spin),
    ],
)
def test_a_loop_is_reported_with_its_line_and_ended(method, hang):
    earlier = checkers()
    game = with_fault(method, lambda state: state.count(1) >= 4, hang)
    fault = only_fault(game, patience=0.1)
    assert str(fault).startswith(f"{method}() had not returned")
    assert f"{__file__}, line" in str(fault)
    assert fault.moves.count(1) >= 4
    assert len(fault.moves) <= 6
    for thread in set(checkers()) - set(earlier):
        thread.join(5)
        assert not thread.is_alive()


def test_a_wait_is_reported_to_another_thread():
    never = threading.Event()
    game = Altered(Words(), initial_state=never.wait)
    with ThreadPoolExecutor() as pool:
        (problem,) = pool.submit(qw.check, game, seconds=0.1, patience=0.1).result(60).problems
    never.set()
    assert (problem.method, problem.moves) == ("initial_state", [])


def test_a_loop_that_holds_the_gil_is_reported_and_the_program_ends():
    program = """
        import itertools, time
        import quickwood as qw
        from sample_games import Altered, Corridor

        for hang in lambda: sum(itertools.count()), lambda: time.sleep(1e6):
            game = Altered(Corridor(9), legal_actions=lambda state: hang() if state == 3 else [0])
            (problem,) = qw.check(game, seconds=2, patience=0.2).problems
            print(problem.method, problem.moves)
    """
    assert run_program(program).splitlines() == ["legal_actions [0, 0, 0]"] * 2


def test_a_crash_in_a_native_game_is_reported():
    native = qw.load_game("tic-tac-toe")

    def crash(state, action):
        return ctypes.string_at(0) if action == 4 else native.next_state(state, action)

    (problem,) = qw.check(Altered(native, _native_form=native, next_state=crash)).problems
    assert problem.startswith("next_state() crashed the process with SIGSEGV")
    assert problem.moves[-1] == 4
