"""The report, the tiny real run, and the quick part that training runs."""

import pickle

import numpy as np
import pytest
from planted import Heaps, Words, examine, with_fault

import quickwood as qw
from programs import run_program
from quickwood.checking import require_sound
from quickwood.checking.report import Figures
from sample_games import Altered, Corridor, Endless, Nim, play


def figures_of(game, positions=1500):
    examine(game, positions, optional=()).census.fill(figures := Figures())
    return figures


def test_a_sound_game_is_measured_searched_and_learnt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = qw.check(Heaps(), seconds=1)
    assert (report.ok, report.problems, report.warnings) == (True, [], [])
    figures = report.figures
    assert (set(figures.lengths), set(figures.widths)) == ({12}, {3})
    assert 100 < figures.position_bytes < 1000
    assert 32 << 20 < figures.training_bytes < 1 << 30
    assert figures.stages["self-play"] == "played 4 games, 48 positions"
    assert " steps on " in figures.stages["learning"]
    for text in "12.0 moves on average", "seat 1: mean return -", "next_state", "OK: 0 problems":
        assert text in str(report)
    assert not any(tmp_path.iterdir())


def test_random_games_give_the_known_results_of_tic_tac_toe():
    first = np.array(figures_of(qw.load_game("tic-tac-toe"), 5000).returns)[:, 0]
    assert [np.mean(first == each) for each in (1, 0, -1)] == pytest.approx(
        [737 / 1260, 8 / 63, 121 / 420], abs=0.1
    )


def test_repeats_and_cuts_are_counted():
    figures = figures_of(Altered(Endless(), next_state=lambda state, _: (0,) * (1 - len(state))))
    assert figures.cut == figures.repeating == len(figures.lengths) > 0
    assert len(figures.repeat) == 2
    figures = figures_of(Nim())
    assert (figures.cut, figures.repeating) == (0, 0)


def test_games_that_are_often_cut_get_a_warning():
    assert any("max_moves (4)" in warning for warning in examine(Endless()).census.warnings())


@pytest.mark.parametrize(
    ("members", "text"),
    [
        ({"legal_actions": lambda state: [0, 1][: 1 + state % 2]}, "legal actions differ"),
        ({"current_player": lambda state: state % 2}, "player to move differs"),
    ],
)
def test_one_observation_for_unlike_states_is_a_warning(members, text):
    game = Altered(
        Corridor(6),
        num_actions=2,
        num_players=2,
        returns=lambda state: (0, 0),
        observation=lambda state: np.array([min(state, 3)]),
        **members,
    )
    examination = examine(game)
    (warning,) = examination.census.warnings()
    assert examination.faults == []
    assert text in warning
    assert "the same as after the moves [0, " in warning.message
    assert (warning.method, len(warning.moves)) == ("observation", 4)


def test_a_problem_is_text_with_its_method_and_moves():
    game = with_fault("legal_actions", (2, 1, 7).__eq__, lambda _: [])
    report = pickle.loads(pickle.dumps(qw.check(game, seconds=0.5)))
    (problem,) = report.problems
    assert not report.ok
    assert (problem.method, problem.moves) == ("legal_actions", [2, 1, 7])
    assert problem.endswith("add a pass (after the moves [2, 1, 7])")
    assert str(report).endswith("moves: [2, 1, 7]\n\nFAILED: 1 problem, 0 warnings")


@pytest.mark.parametrize("wrong", [lambda _: [], lambda _: 1 / 0])
def test_a_fault_that_only_the_real_run_meets_has_its_moves(wrong, monkeypatch):
    monkeypatch.setattr("quickwood.checking.full_check._POSITIONS_A_SECOND", 0)
    game = with_fault("legal_actions", lambda state: state.count(1) == 9, wrong)
    (problem,) = qw.check(game, seconds=0.5).problems
    assert problem.method == "legal_actions"
    assert play(Words(), problem.moves).count(1) == 9


def test_what_is_not_a_game_is_a_problem():
    (problem,) = qw.check(Altered(Nim(), returns=None)).problems
    assert "it has no returns()" in problem
    assert "pass Nim()" in qw.check(Nim).problems[0]


@pytest.mark.parametrize(
    ("option", "text"),
    [({"seconds": 0}, "seconds"), ({"patience": -1}, "patience"), ({"compiling": True}, "try")],
)
def test_a_bad_option_is_named(option, text):
    with pytest.raises(ValueError, match=text):
        qw.check(Nim(), **option)


def test_the_quick_part_raises_with_the_moves_and_the_cause():
    game = with_fault("returns", lambda state: len(state) == 25, lambda _: 1 / 0)
    with pytest.raises(qw.GameError, match=r"returns\(\) raised ZeroDivisionError") as caught:
        require_sound(game)
    assert len(caught.value.moves) == 25
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_the_quick_part_loads_neither_torch_nor_training():
    program = """
        import sys
        from quickwood import load_game
        from quickwood.checking import require_sound
        from sample_games import Nim

        require_sound(Nim())
        require_sound(load_game("connect-four"))
        print({"torch", "numba", "quickwood.training"} & set(sys.modules))
    """
    assert run_program(program) == "set()"
