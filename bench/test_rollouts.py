"""UCT with one rollout a leaf, on one thread with the solver off, a root at a time."""

import subprocess
from pathlib import Path

import pytest

import quickwood as qw
from bench import ours
from bench.openings import openings
from bench.peers import openspiel
from bench.scoreboard import Row
from bench.timing import Work

WORKLOADS = pytest.mark.parametrize(
    ("row", "roots", "simulations"),
    [
        pytest.param(Row("UCT 1 x 1,000, rollouts", "sims/s", 15), 64, 1_000, id="1000"),
        pytest.param(Row("UCT 1 x 50,000, rollouts", "sims/s", 10), 2, 50_000, id="50000"),
    ],
)


def our_search(spec, roots, simulations):
    options = {"simulations": simulations, "algorithm": qw.UCT(), "solve": False, "threads": 1}
    searchers = [ours.Searcher([moves], game=qw.load_game(spec), **options) for moves in roots]
    return lambda: Work(sum(searcher.run().simulations for searcher in searchers))


@WORKLOADS
def test_uct_ours(measure, row, roots, simulations):
    measure(row, our_search("connect-four", openings(roots), simulations))


@WORKLOADS
def test_uct_peer(measure, row, roots, simulations):
    searcher = openspiel.Searcher(openings(roots), simulations=simulations)
    measure(row, searcher.run, peer="OpenSpiel")


@pytest.mark.parametrize(
    ("spec", "theirs", "roots", "target"),
    [
        ("othello", "othello", 2, 30),
        ("kalah", "mancala", 32, 5),
        ("nine-mens-morris", "nine_mens_morris", 4, 5),
        ("2048", "2048", 4, 5),
        ("go(size=9)", "go(board_size=9)", 4, 5),
        ("go(size=19)", "go(board_size=19)", 1, 5),
    ],
)
@pytest.mark.parametrize("peer", [None, "OpenSpiel"])
def test_built_in_games(measure, peer, spec, theirs, roots, target):
    row = Row(f"UCT 1 x 1,000, {spec}", "sims/s", target)
    roots = openspiel.random_openings(theirs, roots)
    if not peer:
        if spec == "kalah":  # OpenSpiel numbers the pits around the board
            roots = [tuple((pit - 1) % 7 for pit in moves) for moves in roots]
        search = our_search(spec, roots, 1000)
    elif spec == "2048":
        peer = "OpenSpiel, playouts alone"
        search = openspiel.Playouts(roots, simulations=1000, game=theirs).run
    else:
        search = openspiel.Searcher(roots, simulations=1000, game=theirs).run
    measure(row, search, peer=peer)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Connect Four's own source, built with the manual's line."""
    sources = Path(__file__).parent.parent / "cpp"
    path = tmp_path_factory.mktemp("library") / "libgame.so"
    line = ["c++", "-std=c++20", "-O3", "-shared", "-fPIC", "-fvisibility=hidden"]
    includes = [f"-I{qw.get_include()}", f"-I{sources}"]
    subprocess.run([*line, *includes, sources / "games/connect_four.cpp", "-o", path], check=True)
    return path


@pytest.mark.parametrize("peer", [None, "built in"])
def test_a_game_from_a_library(measure, library, peer):
    row = Row("UCT 1 x 1,000, Connect Four from a library", "sims/s", 0.9)
    spec = "connect-four" if peer else f"{library}:connect-four"
    measure(row, our_search(spec, openings(64), 1000), peer=peer, rounds=25)
