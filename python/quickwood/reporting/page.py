"""Puts a run's charts, settings and findings on one page."""

import json
import math
import os
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from quickwood import __version__
from quickwood.destinations import deliver, destination
from quickwood.reporting.findings import Finding, findings_of
from quickwood.reporting.history import History
from quickwood.reporting.panels import sections_of
from quickwood.reporting.strength import ladder_of
from quickwood.training.folder import describe_network
from quickwood.training.settings import Settings


@dataclass(frozen=True)
class RunReport:
    """The page that was written, and what it says looks wrong."""

    path: Path
    findings: list[Finding]

    def __str__(self) -> str:
        return "\n".join([f"wrote {self.path}", *(f"- {finding}" for finding in self.findings)])


def report(run_dir: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> RunReport:
    """Writes one self-contained HTML page on a run, which may still be in progress.

    Args:
        run_dir: the run's folder.
        out: the file, or a folder for `report.html`. By default, the run's folder.
    """
    folder = Path(run_dir).expanduser()
    run = History(folder)
    path = destination(folder, out, "report.html")
    ladder = ladder_of(run)
    findings = findings_of(run, ladder)
    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = template.render(
        run=run,
        folder=folder.resolve().name,
        totals=_totals(run),
        sections=sections_of(run, ladder),
        settings=_settings(run),
        findings=findings,
        written=f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        version=__version__,
    )
    # A name that is not valid Unicode, such as a folder's, shows its escapes.
    deliver(path, page.encode(errors="backslashreplace"))
    return RunReport(path, findings)


def _totals(run: History) -> dict[str, str]:
    if not run.reports:
        return {}
    totals = {"trained for": str(timedelta(seconds=round(min(run.last("seconds"), 1e12))))}
    # A budget of games ends with less than a batch left to learn from.
    spent = run.last("games") >= (run.settings.games or math.inf)
    figures = {
        "of its budget": (1.0 if spent else run.last("progress"), ".0%"),
        "games": (run.last("games"), ",.0f"),
        "positions": (run.last("positions"), ",.0f"),
        "learning steps": (run.last("steps"), ",.0f"),
    }
    return totals | {
        label: format(value, form) for label, (value, form) in figures.items() if value >= 0
    }


def _settings(run: History) -> list[tuple[str, str, str, bool]]:
    """Each one's name, value and meaning, and whether it is other than the general default."""
    stored, network = run.manifest["settings"], run.manifest["network"]
    rows = []
    for name, field in Settings.model_fields.items():
        meaning = (field.description or "").replace("`", "")
        if name == "network":
            rows.append((name, describe_network(network), "As it was built", False))
        elif name in stored:
            rows.append((name, _text(stored[name]), meaning, stored[name] != field.default))
        elif field.default is None:
            rows.append(
                (name, "not set" if name in ("minutes", "games") else "auto", meaning, False)
            )
    rows += [
        (name, _text(stored[name]), "", True)
        for name in stored
        if name not in Settings.model_fields
    ]
    return [*rows, ("seed", str(run.manifest["seed"]), "Of the first weights and the games", False)]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
