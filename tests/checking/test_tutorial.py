"""The tutorial shows what the check really prints. tests/test_docs.py runs all of its code."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/own-game.md"


def test_the_mistake_gives_the_report_that_the_page_shows(capsys):
    blocks = re.findall(r"^```\w+\n(.*?)^```$", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    game, mistake, shown = blocks[:3]
    exec(game + mistake, {})
    assert capsys.readouterr().out == shown
