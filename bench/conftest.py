"""Options, fixtures and the closing table."""

from collections.abc import Callable
from pathlib import Path

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.scoreboard import Row, Scoreboard
from bench.timing import Search, median_figure, time_round

_SCOREBOARD = pytest.StashKey[Scoreboard]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="train each game for a few minutes")
    parser.addoption("--pons", type=Path, metavar="DIR", help="folder of Pons's Test_*.tsv sets")
    parser.addoption("--azg", type=Path, metavar="DIR", help="a checkout of alpha-zero-general")
    parser.addoption("--device", default="cuda", help="of the benchmarks that are made for a card")
    parser.addoption("--mctx", type=Path, metavar="DIR", help="folder of mctx's golden trees")
    parser.addoption("--minutes", type=int, choices=[10, 60], help="train Connect Four this long")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SCOREBOARD] = Scoreboard()


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(
    terminalreporter: pytest.TerminalReporter, config: pytest.Config
) -> None:
    if lines := config.stash[_SCOREBOARD].lines():
        terminalreporter.section("quickwood and its peers")
        terminalreporter.write_line("\n".join(lines))


@pytest.fixture
def scoreboard(pytestconfig: pytest.Config) -> Scoreboard:
    return pytestconfig.stash[_SCOREBOARD]


@pytest.fixture
def long(pytestconfig: pytest.Config) -> None:
    if not pytestconfig.getoption("long"):
        pytest.skip("needs --long")


@pytest.fixture
def pons_folder(pytestconfig: pytest.Config) -> Path:
    folder: Path | None = pytestconfig.getoption("pons")
    if folder is None:
        pytest.skip("needs --pons DIR")
    return folder


@pytest.fixture
def measure(benchmark: BenchmarkFixture, scoreboard: Scoreboard) -> Callable[..., None]:
    """Time a search and put its median speed in a row: as the named peer's, or else as ours.

    One untimed run comes first, to leave compilation out. `warm_up` replaces it where it is slow.
    """

    def measure(
        rows: Row | list[Row],
        search: Search,
        *,
        peer: str | None = None,
        rounds: int = 5,
        warm_up: Search | None = None,
        evaluator_aside: bool = False,
    ) -> None:
        (warm_up or search)()
        rows = rows if isinstance(rows, list) else [rows]
        row, timed = rows[0], []
        benchmark.group = row.workload
        benchmark.pedantic(lambda: timed.append(time_round(search)), rounds=rounds)
        figure = median_figure([each.speed(evaluator_aside=evaluator_aside) for each in timed])
        benchmark.extra_info[row.unit] = figure.value
        for row in rows:
            scoreboard.record(row, figure, peer=peer)

    return measure
