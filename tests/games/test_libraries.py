"""Games in C++, compiled as a user compiles them."""

import copy
import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import quickwood as qw
from programs import run_program
from sample_games import play

EXAMPLE = Path(__file__).parents[2] / "examples/cpp_game"
HEADER = "#include <quickwood/game.hpp>\n"


def compiled(folder, source, *flags):
    (folder / "game.cpp").write_text(source)
    line = ["c++", "-std=c++20", "-shared", "-fPIC", *flags, f"-I{qw.get_include()}", "game.cpp"]
    result = subprocess.run([*line, "-o", "game.so"], cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise SyntaxError(result.stderr)
    return folder / "game.so"


@pytest.fixture(scope="module")
def libhex(tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("my games (c++)") / "hex")
    for arguments in (
        ["-B", "build", f"-DPython_EXECUTABLE={sys.executable}"],
        ["--build", "build"],
    ):
        subprocess.run(["cmake", *arguments], cwd=folder, check=True)
    return folder / "build/libhex.so"


@pytest.fixture(scope="module")
def picks(tmp_path_factory):
    source = Path(__file__).with_name("faulty_games.cpp").read_text()
    return f"{compiled(tmp_path_factory.mktemp('picks'), source)}:picks"


def test_the_example_has_the_known_openings_of_small_hex(libhex):
    game = qw.load_game(f"{libhex}:hex(size=3)")
    states = [play(game, [cell]) for cell in range(9)]
    analyses = qw.search(game, states, simulations=10**6, threads=2)
    wins = [game.action_name(states[0], cell) for cell in range(9) if analyses[cell].proven == -1]
    # The short diagonal and the middle row win, and the other four cells lose.
    assert wins == ["c1", "a2", "b2", "c2", "a3"]
    assert game.render(play(game, [2, 3])) == ". . X\n O . .\n  . . ."


def test_the_manual_builds_its_game_with_one_line(tmp_path):
    page = (EXAMPLE.parents[1] / "docs/games.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE))
    (tmp_path / "nim.cpp").write_text(blocks["cpp"])
    script = blocks["sh"].replace("python ", f"{shlex.quote(sys.executable)} ")
    subprocess.run(["sh", "-e"], input=script, text=True, cwd=tmp_path, check=True)
    game = qw.load_game(f"{tmp_path}/libnim.so:nim(stones=7)")
    # The winner leaves a multiple of four.
    assert qw.Player(game).act(game.initial_state()) + 1 == 3
    with pytest.raises(qw.GameError, match="no observation"):
        game.observation(game.initial_state())


def test_a_game_is_named_by_its_library_and_pickles_to_another_process(libhex, monkeypatch):
    monkeypatch.chdir(libhex.parent)
    game = qw.load_game("libhex.so:hex(size=5)")
    assert game.name == qw.load_game(game.name).name == f"{libhex}:hex(size=5)"
    assert not game.built_in
    monkeypatch.chdir("..")
    source = f"""
        import pickle
        game, state = pickle.loads({pickle.dumps((game, play(game, [0, 1, 2])))})
        print(game.legal_actions(state)[0], game.current_player(state))
    """
    assert run_program(source) == "3 1"


def test_each_library_has_its_own_games(libhex, picks):
    game = qw.load_game(picks)
    with pytest.raises(ValueError, match=r"no game 'picks'; it registers \['hex'\]"):
        qw.load_game(f"{libhex}:picks")
    with pytest.raises(ValueError, match=r"names no game.*libhex.so:hex"):
        qw.load_game(str(libhex))
    with pytest.raises(ValueError, match="unknown game 'hex'"):
        qw.load_game("hex")
    with pytest.raises(ValueError, match="size must be an integer from 2 to 7, got 8"):
        qw.load_game(f"{libhex}:hex(size=8)")
    with pytest.raises(qw.GameError, match="state of"):
        game.legal_actions(qw.load_game(f"{libhex}:hex").initial_state())


def test_states_on_the_heap_are_searched_hashed_and_copied(picks):
    game = qw.load_game(f"{picks}(patient=False, fault='none')")
    assert game.name == f"{picks}(patient=False)"
    assert qw.Player(game).think(play(game, [0, 1, 0])).proven == 1.75
    assert {play(game, [0, 1]), copy.deepcopy(play(game, [0, 1]))} == {play(game, [0, 1])}
    with pytest.raises(qw.GameError, match=r"serialize\(\) and deserialize\(\)"):
        pickle.dumps(game.initial_state())


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("rule", qw.GameError, r"a broken rule \(after the moves \[., ., ., .\]"),
        ("standard", IndexError, "off the board"),
        ("stuck", qw.GameError, r"legal_actions\(\) is empty"),
    ],
)
def test_what_the_rules_throw_is_raised(picks, fault, error, message, threads):
    game = qw.load_game(f"{picks}({fault=})")
    with pytest.raises(error, match=message):
        qw.search(game, [game.initial_state()] * 64, threads=threads)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("bytes", "gives 2 bytes to an array of int32 .* takes 8"),
        ("blind", "both or neither"),
        ("symmetry", "actions of a symmetry"),
        ("players", "num_players"),
    ],
)
def test_wrong_terms_are_refused_at_load(picks, fault, message):
    with pytest.raises(qw.GameError, match=message):
        qw.load_game(f"{picks}({fault=})")


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("int answer() { return 42; }", [], "not a game's library"),
        ('extern "C" int quickwood_interface_version() { return 0; }', [], "built for version 0"),
        (HEADER, [], "registers no game"),
        (HEADER, ["-D_GLIBCXX_DEBUG"], "built with .*_GLIBCXX_DEBUG"),
        pytest.param(
            HEADER,
            ["-D_GLIBCXX_USE_CXX11_ABI=0"],
            "built with .*CXX11_ABI=0",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs libstdc++"),
        ),
    ],
    ids=["other", "version", "empty", "debug", "strings"],
)
def test_a_library_that_does_not_fit_is_refused(tmp_path, source, flags, message):
    with pytest.raises(qw.GameError, match=message):
        qw.load_game(f"{compiled(tmp_path, source, *flags)}:hex")


def test_a_file_that_is_no_library_is_refused_until_it_is_one(tmp_path, libhex):
    path = tmp_path / "game.so"
    with pytest.raises(FileNotFoundError, match=r"game\.so"):
        qw.load_game(f"{path}:hex")
    path.write_text("text")
    with pytest.raises(qw.GameError, match="cannot load"):
        qw.load_game(f"{path}:hex")
    shutil.copy(libhex, path)
    assert qw.load_game(f"{path}:hex").num_actions == 49
    os.utime(path, (0, 0))
    with pytest.raises(qw.GameError, match=r"has changed.*restart"):
        qw.load_game(f"{path}:hex")


def test_the_compiler_names_each_member_that_is_missing_or_wrong(tmp_path):
    source = (EXAMPLE / "hex.cpp").read_text().replace("bool is_terminal", "bool finished")
    source = source.replace("play(State& state", "play(State state")
    with pytest.raises(SyntaxError) as error:
        compiled(tmp_path, source, "-fsyntax-only")
    messages = re.findall("error: (.*)", str(error.value))
    assert len(messages) == 2
    assert "needs the public member: bool is_terminal(const State&) const" in messages[0]
    assert "play() must take its State by reference" in messages[1]


@pytest.mark.parametrize("claims_built_in", [False, True])
def test_opening_a_run_never_loads_the_library_that_it_names(tmp_path, libhex, claims_built_in):
    unloaded = shutil.copy(libhex, tmp_path / "unloaded.so")
    run = shutil.copytree(Path(__file__).parents[1] / "training/format_1", tmp_path / "run")
    manifest = json.loads((run / "run.json").read_text())
    manifest["game"] |= {"name": f"{unloaded}:hex", "built_in": claims_built_in}
    (run / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(qw.RunError, match="pass it as game="):
        qw.load_player(run)
    assert not qw._core.is_loaded(str(unloaded))
