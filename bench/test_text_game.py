"""The share of the text game's quests that its LSTM finishes with no search, after training."""

import runpy
from pathlib import Path

import pytest

import quickwood as qw
from bench.scoreboard import Figure, Row

MINUTES = 5
QUESTS = 2000


@pytest.mark.usefixtures("long")
def test_text_game_ours(scoreboard, tmp_path):
    example = runpy.run_path(str(Path(__file__).parent.parent / "examples/text_game.py"))
    game, network = example["House"](), example["Reader"]
    player = qw.train(game, tmp_path, network=network, minutes=MINUTES, seed=0, quiet=True)
    share = example["finished_share"](player, QUESTS)
    row = Row(f"text game, {MINUTES} minutes, network alone", "% finished", 95, relative=False)
    scoreboard.record(row, Figure(100 * share, note=f"{QUESTS:,} quests"))
