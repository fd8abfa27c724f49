"""The README's chart shows what the benchmark tables say."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
chart = runpy.run_path(str(ROOT / "bench/chart.py"))


def test_the_chart_is_up_to_date():
    drawn = chart["draw"]((ROOT / "docs/benchmarks.md").read_text(encoding="utf-8"))
    assert chart["CHART"].read_text(encoding="utf-8") == drawn, "run python bench/chart.py"


def test_a_bar_picks_exactly_one_ratio():
    page = "| a | ratio | b |\n|---|---|---|\n| one | 3.5 | 9 |\n| two | 2, 4 | 9 |\n"
    page += "\n| a | b |\n|---|---|\n| one | 8 |\n"
    assert chart["ratio_of"]("one", page) == "3.5"
    for row in ("two", "three", "9"):
        with pytest.raises(ValueError, match="must pick one row"):
            chart["ratio_of"](row, page)
