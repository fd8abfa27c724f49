"""`quickwood analyze`, and how commands open a run."""

import json
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from small_runs import Linear, train

import quickwood as qw
from command_line import quickwood, start
from quickwood.showing import read_moves
from sample_games import Altered

TESTS = Path(__file__).parents[1]
RUN = TESTS / "training/format_1"


def analysis(*arguments):
    code, out, err = quickwood("analyze", *arguments, "--json")
    assert (code, err) == (0, "")
    return json.loads(out, parse_constant=pytest.fail)


def test_the_table_shows_a_proof_and_its_line(tmp_path):
    drawing = tmp_path / "tree.svg"
    code, out, _ = quickwood(
        "analyze",
        "connect-four",
        "--moves=2233",
        "--seed=0",
        "--tree",
        drawing,
        "--simulations=50000",
    )
    best = out.split("line\n")[1].splitlines()[0].split()
    assert code == 0
    assert best[0] in ("1", "4")  # three in a row, open at both ends
    assert best[best.index("+1.000") :][:3] == ["+1.000", "win", best[0]]
    assert "seat 0 wins" in ElementTree.parse(drawing).getroot().itertext()


def test_json_has_every_move_and_repeats_under_a_seed():
    first, second = (
        analysis("go(size=5)", "--moves=C3", "--simulations=10", "--seed=1") for _ in "ab"
    )
    assert first | {"seconds": 0} == second | {"seconds": 0}
    assert first["played"] == [{"player": 0, "action": 12, "name": "c3"}]
    assert (first["player"], first["network"], first["simulations"]) == (1, None, 10)
    assert len(first["moves"]) == 25
    assert sum(move["value"] is None for move in first["moves"]) == 15


def test_chance_that_is_due_is_drawn_and_shown():
    played = analysis("2048", "--seed=0", "--simulations=5")["played"]
    assert [step["player"] for step in played] == [qw.CHANCE] * 2
    assert "drawn at random" in quickwood("analyze", "2048", "--simulations=5").out


def test_a_runs_network_gives_its_own_opinion():
    player = qw.load_player(RUN)
    alone = player.think(read_moves(player.game, "40").state, simulations=0)
    found = analysis(RUN, "--moves=40", "--simulations=200")
    assert found["network"]["action"] == alone.action
    assert found["network"]["value"] == pytest.approx(alone.value, abs=0.02)
    priors = [move["prior"] for move in sorted(found["moves"], key=lambda move: move["action"])]
    assert priors == pytest.approx(alone.prior, abs=0.02)


def test_a_built_in_name_is_the_game_even_beside_a_run_of_that_name(tmp_path, monkeypatch, caplog):
    shutil.copytree(RUN, tmp_path / "othello")
    monkeypatch.chdir(tmp_path)
    assert analysis("othello", "--simulations=1")["game"] == "othello"
    assert "write ./othello" in caplog.text
    assert analysis("./othello", "--simulations=1")["game"] == "tic-tac-toe"


def own_game():
    return Altered(qw.load_game("tic-tac-toe"))


def test_every_command_asks_for_and_takes_a_users_game_and_network(tmp_path):
    train(own_game(), tmp_path, games=20, network=Linear())
    game = f"--game={__file__}:own_game"
    network = f"--network={TESTS}/training/small_runs.py:Linear"
    for command in (
        ["play", tmp_path],
        ["analyze", tmp_path],
        ["match", tmp_path, RUN, "--games=2"],
    ):
        command.append("--simulations=4")
        assert "or --game" in quickwood(*command).err
        assert "or --network" in quickwood(*command, game).err
        assert quickwood(*command, game, network).code == 0


def test_ctrl_c_ends_the_search_with_its_result(tmp_path):
    (tmp_path / "noisy.py").write_text(
        "import quickwood as qw\n"
        "class Game:\n"
        "    go = qw.load_game('go(size=5)')\n"
        "    def __getattr__(self, name): return getattr(self.go, name)\n"
        "    def next_state(self, state, action):\n"
        "        if not vars(self): self.said = print('searching', flush=True)\n"
        "        return self.go.next_state(state, action)\n"
    )
    with start("analyze", f"{tmp_path}/noisy.py:Game", "--seconds=inf", "--json") as process:
        assert process.stdout.readline() == "searching\n"
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, err) == (130, "")
    assert json.loads(out)["stopped_by"] == "stop"
