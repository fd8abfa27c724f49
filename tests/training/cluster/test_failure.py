import pickle

import quickwood as qw
from quickwood.cli import mistakes
from quickwood.training.cluster.failure import Failure


def carried(error, cause=None):
    try:
        raise error from cause
    except Exception as caught:
        return pickle.loads(pickle.dumps(Failure.of(caught))).error()


def test_an_error_keeps_its_attributes_and_its_cause():
    error = carried(qw.GameError("no legal action", [3, 1]), KeyError("board"))
    assert (type(error), error.moves) == (qw.GameError, [3, 1])
    assert repr(error.__cause__) == "KeyError('board')"


def test_an_error_that_cannot_be_unpickled_keeps_its_name_and_message():
    class OffBoard(Exception):
        def __init__(self, row, column):
            super().__init__(f"at {row}, {column}")

    assert str(carried(OffBoard(9, 2))).endswith("OffBoard: at 9, 2")


def test_the_command_line_shows_the_line_of_the_users_code(capsys):
    mistakes.report(carried(ValueError("mine")))
    assert "in carried\n    raise error from cause\nValueError: mine" in capsys.readouterr().err
