"""Shows a run's progress: live on a terminal, and as plain lines elsewhere."""

from datetime import timedelta
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

_TICK = 0.5  # seconds
_PLAIN_EVERY = 9.0  # seconds, at the least


class Display:
    def __init__(self, rivals: bool, quiet: bool) -> None:
        self._console = Console(quiet=quiet, markup=False, highlight=False, emoji=False)
        self._rivals = rivals
        self._live = Live(console=self._console, auto_refresh=False)
        self._shown: dict[str, str] = {}
        self._next_line = self._next_tick = 0.0

    def __enter__(self) -> "Display":
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._live.stop()

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    def tick(self, progress: float, seconds: float) -> None:
        """Moves the bar on, between reports."""
        if self._console.is_interactive and seconds >= self._next_tick:
            self._next_tick = seconds + _TICK
            bar, table = Table.grid(padding=(0, 2)), Table.grid(padding=(0, 2))
            bar.add_row(ProgressBar(1, progress, width=40), _clock(progress, seconds))
            for label, text in self._shown.items():
                table.add_row(Text(label, "bold"), Text(text))
            self._live.update(Group(bar, table), refresh=True)

    def show(self, report: dict[str, Any], last: bool) -> None:
        progress, seconds = report["progress"], report["seconds"]
        self._shown = self._rows(report)
        self._next_tick = 0.0
        self.tick(progress, seconds)
        if not self._console.is_interactive and (last or seconds >= self._next_line):
            self._next_line = seconds + max(_PLAIN_EVERY, seconds / 10)
            parts = [f"{label}: {text}" for label, text in self._shown.items()]
            self.say(" | ".join([_clock(progress, seconds), *parts]))

    def _rows(self, report: dict[str, Any]) -> dict[str, str]:
        shares = [f"{name} {share:.0%}" for name, share in report["time"].items() if share >= 0.005]
        rows = {
            "self-play": f"{report['games']:,} games, {report['games_per_second']:,.0f} games/s, "
            f"{report['positions_per_second']:,.0f} positions/s",
            "time": ", ".join(shares),
            "memory": f"{report['memory'] / 2**20:,.0f} MiB",
        }
        if "workers" in report:
            rows["workers"] = str(report["workers"])
        if report["policy_loss"] is not None:
            rows["loss"] = f"policy {report['policy_loss']:.3f}, value {report['value_loss']:.3f}"
        for mode, results in report["ladder"].items():
            if results:
                label = "network alone" if mode == "network" else "with search"
                rows[label] = ", ".join(self._result(*item) for item in results.items())
        return rows

    def _result(self, opponent: str, result: float) -> str:
        if opponent == "none":
            return f"mean return {result:.4g}"
        return (
            f"{result:.0%} vs {opponent}" if self._rivals else f"return {result:.3g} vs {opponent}"
        )


def _clock(progress: float, seconds: float) -> str:
    return f"{progress:4.0%} {timedelta(seconds=round(seconds))}"
