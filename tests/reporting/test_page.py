"""The report's page, on runs in every state."""

import json
import re
import shutil
from html.parser import HTMLParser

import matplotlib
import pytest
from small_runs import contents, train
from typer.testing import CliRunner
from written_runs import ALONE, FORMAT_1, healthy, ladder, write_run

import quickwood as qw
from programs import run_program
from quickwood.cli.app import app
from quickwood.reporting import history
from quickwood.reporting.history import History


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_page_shows_each_subject_with_its_figures_and_loads_nothing(tmp_path):
    run = write_run(tmp_path, lambda number, part: {"truncated": 0.9}, settings={"reuse": 7.0})
    result = CliRunner().invoke(app, ["report", str(run)])
    assert result.output.startswith(f"wrote {run / 'report.html'}\n- Most games are cut short. 90%")
    page = Page(run / "report.html")
    for words in (
        "Against rollout search, 100 simulations",
        "Policy loss",
        "Value loss",
        "Game length",
        "seat 1: -0.1",
        "lately: 250k",
        "network: 50%",
        "lately: 600",
        "80,000",
        "reuse7.0",
        "Raise the game's own max_moves",
    ):
        assert words in page.text
    assert page.tags.count("svg") == 11
    assert not {"script", "link", "img", "image", "iframe", "object"} & set(page.tags)
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    links += re.findall(r"url\((.*?)\)", (run / "report.html").read_text())
    assert {link[0] for link in links} == {"#"}


def test_names_stay_text_whatever_matplotlib_is_set_to(tmp_path):
    name = "</title></svg><script>x</script> $\\frac{$ {{ 7 * 7 }} &amp; 围棋"

    def change(number, part):
        return ladder(number, network={name: 0.5}) | {"time": {name: 1.0}}

    folder = tmp_path / "<img src=x>"
    run = write_run(folder, change, settings={name: name}, name=name, built_in=False)
    with matplotlib.rc_context({"text.usetex": True}):
        page = Page(qw.report(run).path)
        assert matplotlib.rcParams["text.usetex"]
    assert page.text.count(name) == 6
    assert folder.name in page.text
    assert not {"script", "img"} & set(page.tags)


def test_a_released_run_gets_a_page_and_is_otherwise_unchanged(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    before = contents(run)
    text = Page(path := qw.report(run).path).text
    assert contents(run) == before | {path: path.read_bytes()}
    assert "tic-tac-toe" in text
    assert "of its budget100%" in text
    assert "lately: 3.15" in text


@pytest.mark.parametrize("log", [None, "", '{"seconds": 2.0, "gam'])
def test_a_run_with_no_report_yet_shows_its_settings(tmp_path, log):
    run = write_run(tmp_path, reports=0)
    (run / "metrics.jsonl").unlink() if log is None else (run / "metrics.jsonl").write_text(log)
    text = Page(qw.report(run).path).text
    assert "no figures yet" in text
    assert "learning_rate" in text
    assert "cannot be read" not in text


@pytest.mark.filterwarnings("error")
def test_damaged_lines_and_missing_figures_are_left_out(tmp_path):
    nothing = dict.fromkeys(("policy_loss", "value_loss", "game_length", "returns", "ladder"))
    run = write_run(tmp_path, lambda number, part: nothing, reports=1, terms=ALONE)
    odd = {
        "seconds": 20,
        "memory": "much",
        "time": [],
        "games": float("inf"),
        "ladder": {"search": 1},
    }
    with (run / "metrics.jsonl").open("ab") as file:
        file.write(b"\xff\x00\n[1]\n" + json.dumps(odd).encode() + b'\n{"seconds": 3')
    text = Page(qw.report(run).path).text
    assert "are left out: 2." in text
    assert "No match has ended yet" in text
    assert "Policy loss" not in text
    assert not re.search(r"\b(nan|inf)\b", text)


def test_work_that_a_resumed_run_lost_is_dropped(tmp_path):
    run = write_run(tmp_path, reports=5)
    with (run / "metrics.jsonl").open("a") as file:
        print(json.dumps(healthy(4, 0.5) | {"seconds": 35.0}), file=file)
    assert History(run).seconds.tolist() == [10, 20, 30, 35]


def test_a_long_log_is_sampled_up_to_its_last_whole_line(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_BYTES_READ", 200_000)
    run = write_run(tmp_path, reports=4000)
    with (run / "metrics.jsonl").open("a") as file:
        file.write('{"seconds": 10')
    read = History(run)
    assert len(read.reports) < 1000
    assert read.last("games") == 8_000_000
    assert read.mean("policy_loss") == pytest.approx(1.4, abs=0.01)
    assert qw.report(run).path.stat().st_size < 200_000


@pytest.mark.parametrize(
    "out", ["run.json", "metrics.jsonl", "checkpoints", "replay/page.html", "../link", "../peer"]
)
def test_no_file_of_a_run_is_written_over(tmp_path, out):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    (tmp_path / "link").symlink_to(run / "metrics.jsonl")
    (tmp_path / "peer").symlink_to(write_run(tmp_path / "other") / "run.json")
    before = contents(tmp_path)
    with pytest.raises(qw.RunError, match="belongs to the run in"):
        qw.report(run, run / out)
    assert contents(tmp_path) == before


def test_out_may_be_a_file_or_a_folder_and_need_not_exist(tmp_path):
    run = write_run(tmp_path / "run", reports=0)
    for out, path in {"a/b.html": "a/b.html", "a": "a/report.html", "c/": "c/report.html"}.items():
        assert qw.report(run, f"{tmp_path}/{out}").path == tmp_path / path
        assert (tmp_path / path).is_file()
    with pytest.raises(qw.RunError, match=r"cannot write .*Name another file"):
        qw.report(run, tmp_path / "a/b.html/c.html")


def test_a_folder_that_holds_no_whole_run_is_refused(tmp_path):
    with pytest.raises(qw.RunError, match="holds no run"):
        qw.report(tmp_path)
    with pytest.raises(qw.RunError, match=r"run\.json is damaged: reuse"):
        qw.report(write_run(tmp_path, settings={"reuse": "often"}))


def test_a_report_never_imports_torch(tmp_path):
    source = f"""
        import sys, quickwood
        quickwood.report({str(write_run(tmp_path))!r})
        print("torch" in sys.modules)
    """
    assert run_program(source) == "False"


def test_a_run_records_the_size_of_its_batches(tmp_path):
    train("connect-four", tmp_path, games=12, parallel_games=4)
    assert 1 < History(tmp_path).mean("batch") <= 4
