"""Search in a learned model: the same small MLP on every side, with each side's default noise."""

import pytest

import quickwood as qw
from bench.models import Mlp, TorchMlp
from bench.peers import lightzero, mctx_model
from bench.scoreboard import Row

MOST_BYTES = 6 << 30  # of a peer's trees

pytestmark = [
    pytest.mark.parametrize("actions", [18, 362]),
    pytest.mark.parametrize("simulations", [50, 800]),
    pytest.mark.parametrize("trees", [1, 64, 1024]),
]


RULES = pytest.mark.parametrize("rule", mctx_model.POLICIES)


class Cell:
    def __init__(self, trees, simulations, actions):
        self.mlp, self.simulations = Mlp.random(trees, actions), simulations
        self.edges = trees * simulations * actions
        self.name = f"{trees} x {simulations}, {actions} actions"
        self.long = self.edges * simulations > 5e8  # mctx's time grows about so

    def row(self, rule):
        return Row(f"model, {rule} {self.name}", "sims/s", 2)

    def lightzero_row(self):
        return Row(f"model, PUCT {self.name}", "sims/s", 5)

    def timing(self):
        """A long search is timed once, and nothing in it is compiled on first use."""
        return {"rounds": 1, "warm_up": lambda: None} if self.long else {}

    def require_memory(self, bytes_an_edge):
        if (needed := bytes_an_edge * self.edges) > MOST_BYTES:
            pytest.skip(f"the peer's trees would take {needed / 2**30:.1f} GiB")


@pytest.fixture
def cell(trees, simulations, actions):
    return Cell(trees, simulations, actions)


@RULES
def test_ours(measure, cell, rule):
    model = TorchMlp(cell.mlp)
    options = {"algorithm": getattr(qw, rule)(), "simulations": cell.simulations, "seed": 0}
    rows = [cell.row(rule), cell.lightzero_row()] if rule == "PUCT" else cell.row(rule)
    measure(rows, lambda: model.run(**options), **cell.timing())


@RULES
def test_mctx(request, measure, cell, rule):
    cell.require_memory(mctx_model.BYTES_AN_EDGE)
    if cell.long:
        request.getfixturevalue("long")
    searcher = mctx_model.Searcher(cell.mlp, rule, cell.simulations)
    measure(cell.row(rule), searcher.run, peer="mctx", **cell.timing())


def test_lightzero(request, measure, cell):
    cell.require_memory(lightzero.BYTES_AN_EDGE)
    if cell.long:
        request.getfixturevalue("long")
    searcher = lightzero.Searcher(TorchMlp(cell.mlp), cell.simulations)
    measure(cell.lightzero_row(), searcher.run, peer="LightZero", **cell.timing())


def test_model_alone(measure, cell):
    model = TorchMlp(cell.mlp)
    row = Row(f"model, step alone {cell.name}", "sims/s", 0, relative=False)
    measure(row, lambda: model.run_alone(cell.simulations), **cell.timing())
