"""Tables and drawings of a search."""

import copy
import dataclasses
import pickle
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.cells import cell_len

import quickwood as qw
from awkward_games import Lottery, Named, Opaque
from quickwood.showing import draw_tree, explain, read_moves
from quickwood.showing.tables import as_text
from reference_search import exact_q
from sample_games import Altered, Corridor, Drawn, RandomTree

C4 = qw.load_game("connect-four")
OTHELLO = qw.load_game("othello")
SVG = "{http://www.w3.org/2000/svg}"


def boxes(svg):
    return [
        {text.get("class"): text.text for text in group.iter(f"{SVG}text")}
        for group in ElementTree.fromstring(svg).iter(f"{SVG}g")
    ]


def unwatched(_):
    pass


@pytest.mark.parametrize("bounds", [(-1, 1), None])
def test_proofs_are_called_by_their_results(bounds):
    found = explain(Drawn([[-1, 1], [0, 1], [[0, -1]]], bounds), (), seed=0)
    assert {move.action: move.proof for move in found.moves} == {0: "loss", 1: "draw", 2: "draw"}
    assert (found.moves[-1].action, found.moves[-1].line) == (0, ["0", "0"])
    assert "a proven win" in str(explain(Drawn([-1, [1, 1]], bounds), ()))


def test_an_even_gamble_is_not_a_draw():
    game = Altered(
        Drawn([[1, -1]]),
        current_player=lambda state: qw.CHANCE if state else 0,
        chance_outcomes=lambda _: [(0, 0.5), (1, 0.5)],
    )
    (move,) = explain(game, ()).moves
    assert (move.value, move.proof) == (0, "exact")
    assert move.line[1] in ("[0]", "[1]")


def test_the_evaluators_own_opinion_stands_beside_the_searchs():
    def likes_the_edge(batch):
        return 3.0 * (batch.actions == 6), np.full(len(batch), -0.25)

    found = explain(C4, read_moves(C4, "010101").state, likes_the_edge, seed=0)
    assert found.as_dict()["network"] == {"action": 6, "name": "6", "value": -0.25}
    assert (found.moves[0].name, found.moves[0].proof) == ("0", "win")
    assert "network plays 6, value -0.250" in str(found)


@pytest.mark.parametrize("game", [C4, Opaque()], ids=["native", "opaque"])
def test_a_watched_search_keeps_one_tree(game):
    found = explain(game, game.initial_state(), simulations=700, seed=0, watch=unwatched)
    assert found.analysis.simulations == sum(move.visits for move in found.moves) == 700
    assert found.analysis.stopped_by == "simulations"


def test_a_watcher_sees_the_search_grow_and_can_stop_it():
    stop, seen = threading.Event(), []

    def watch(so_far):
        seen.append(so_far.analysis.simulations)
        if len(seen) == 2:
            stop.set()

    found = explain(OTHELLO, OTHELLO.initial_state(), seconds=60, watch=watch, stop=stop)
    assert 0 < seen[0] < seen[1] <= found.analysis.simulations
    assert found.analysis.stopped_by == "stop"
    timed = explain(OTHELLO, OTHELLO.initial_state(), seconds=0.02, watch=unwatched)
    assert timed.analysis.stopped_by == "seconds"


@pytest.mark.parametrize("width", [30, 45, 60, 80, 200])
def test_a_table_fits_its_terminal(width):
    game = Named(["漢字" * 30, "b", "c" * 9])
    table = (
        as_text(explain(game, (), simulations=300, seed=0), width)
        .plain.split("\n\n")[1]
        .splitlines()
    )
    assert max(map(cell_len, table)) <= width
    assert {"move", "visits", "value"} <= set(table[0].split())


def test_an_analysis_shows_the_games_names_as_text():
    (analysis,) = qw.search(Named(), [()], simulations=50, seed=0)
    assert "[bold]x[/]" in str(analysis)
    assert "\x1b" not in str(analysis)
    page = ElementTree.fromstring(analysis._repr_html_().replace("<br>", "<br/>"))
    names = {row[0].text for row in page.find("table/tbody")}
    assert names == {"[bold]x[/]", "evil", "<b>&amp;</b>", "♞ 漢字"}
    assert repr(analysis).startswith(f"<Analysis: action {analysis.action}, value +")


def test_an_analysis_travels_without_its_game():
    analysis = qw.Player(Altered(OTHELLO, lock=threading.Lock())).think(OTHELLO.initial_state())
    assert "\nd3 " in str(analysis)
    assert len(dataclasses.asdict(analysis)) == 12
    for twin in (pickle.loads(pickle.dumps(analysis)), copy.deepcopy(analysis)):
        assert twin.line == analysis.line
        assert "\n19 " in str(twin)


def test_an_analysis_outlives_a_state_that_is_changed_in_place():
    game = Altered(Named(length=2), next_state=lambda state, action: [*state, action])
    state = []
    analysis = qw.Player(game).think(state)
    state += [0, 0]
    assert "plays 3," in str(analysis)
    game.copy_state, state = list, []
    analysis = qw.Player(game).think(state)
    state += [0, 0]
    assert "plays ♞ 漢字," in str(analysis)


@pytest.mark.parametrize("seed", range(6))
def test_drawn_values_are_the_exact_ones_for_the_mover_at_the_root(seed):
    game = RandomTree(seed, players=3, payoffs="general", chance=0.3, discount=0.8, bounded=False)
    seat = game.current_player(())
    drawn = boxes(draw_tree(game, explain(game, (), simulations=5000).tree, nodes=500))
    pairs = [(box["name"], float(box["value"])) for box in drawn]
    for action in game.legal_actions(()):
        assert (str(action), pytest.approx(exact_q(game, (), action)[seat], abs=1e-3)) in pairs


def test_a_drawing_agrees_with_the_table_and_keeps_to_its_size():
    found = explain(C4, read_moves(C4, "3").state, simulations=3000, seed=0)
    drawn = boxes(draw_tree(C4, found.tree, nodes=25))
    best = found.moves[0]
    assert len(drawn) == 25
    assert {
        "name": best.name,
        "note": "seat 1",
        "visits": f"{best.visits:,}",
        "value": f"{best.value:+.3f}",
    } in drawn


def test_a_drawing_is_sound_xml_for_any_names_luck_or_depth():
    names = {box["name"] for box in boxes(explain(Named(), (), seed=0).tree._repr_svg_())}
    assert {"<b>&amp;</b>", "evil"} <= names
    lucky = explain(Lottery(), (5,), seed=0).tree
    assert any(box["name"].startswith("[#") for box in boxes(draw_tree(Lottery(), lucky.best)))
    corridor = Corridor(1500)
    deep = explain(
        corridor, 0, lambda batch: (None, np.zeros(len(batch))), simulations=1200, batch_size=1
    )
    assert len(boxes(draw_tree(corridor, deep.tree, nodes=1100))) == 1100
