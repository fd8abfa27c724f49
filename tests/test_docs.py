"""The manual's code runs, and so does the example that it points to."""

import json
import re
import runpy
from pathlib import Path

import pytest

import quickwood as qw

ROOT = Path(__file__).parent.parent
ALL_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [page for page in ALL_PAGES if PYTHON_BLOCK.search(page.read_text(encoding="utf-8"))]
PAGES.remove(ROOT / "docs/own-game.md")  # checking/test_tutorial.py runs it
LOCAL_LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_blocks_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    text = re.sub(r"minutes=[\d.]+", "minutes=0.02", text)
    namespace = {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # a traceback shows the page's lines
        exec(compile(padding + block[1], page, "exec"), namespace)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*ALL_PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for name, anchor in LOCAL_LINK.findall(prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in qw.__all__ if not re.search(rf"`{name}\b", text)] == []


def test_the_nim_example_plays_perfectly(capsys):
    runpy.run_path(str(ROOT / "examples/own_game.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    # The winner of Nim leaves a multiple of four.
    assert lines[0] == "15 left: player 0 takes 3 (proven value +1.00)"
    assert lines[-1] == "player 0 wins"


def test_the_manual_lists_every_setting_with_its_default():
    text = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `(\w+)` \| `(.+?)` \|", text, re.MULTILINE))
    for name, field in qw.Settings.model_fields.items():
        assert f"| `{name}` |" in text
        assert field.default is None or json.loads(listed[name]) == field.default


def test_the_example_loop_lowers_its_loss():
    losses = runpy.run_path(str(ROOT / "examples/own_loop.py"))["learn"](rounds=8)
    assert losses[-1] < 0.9 * losses[0]
