"""The tutorial's code runs, and prints what the page shows."""

import re
import runpy
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/own-game.md"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE.read_text("utf-8"), re.S | re.M)


def test_the_tutorial_runs_from_the_mistake_to_the_match(tmp_path, monkeypatch, capsys):
    """As one file, since compiling a game needs its source."""
    script = "\n".join(blocks("python")).replace("minutes=2", "minutes=0.02")
    script = script.replace("qw.check(game)", "qw.check(game, seconds=0.3)")
    script = script.replace("games=20", "games=2")
    (tmp_path / "tutorial.py").write_text(script, "utf-8")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(tmp_path / "tutorial.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.startswith(blocks("text")[0])
    assert printed.splitlines()[-1].startswith("2 games")
