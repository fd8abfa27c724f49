"""Run folders whose figures are made up, so that a test can set what went wrong."""

import json
from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "training/format_1"
ALONE = {"num_players": 1, "payoffs": "general"}


def shares(**large):
    return dict.fromkeys(("game", "tree", "network", "learning", "saving"), 0.05) | large


def ladder(number, games=32, error=0.1, **modes):
    """A report's fields for match `number` on every rung."""
    match = {"number": number, "games": games, "error": error}
    return {
        "ladder": modes,
        "matches": {mode: dict.fromkeys(results, match) for mode, results in modes.items()},
    }


def healthy(number, part):
    """Report `number` of a run that learns well, at `part` of its way."""
    return {
        "seconds": 10.0 * number,
        "games": 2000 * number,
        "positions": 40_000 * number,
        "steps": 300 * number,
        "progress": part,
        "positions_per_second": 4000.0,
        "simulations_per_second": 250_000.0,
        "batch": 200.0,
        "policy_loss": 1.9 - part,
        "value_loss": 0.1,
        "game_length": 20.0,
        "truncated": 0.0,
        "returns": [0.1, -0.1],
        "time": shares(network=0.5, learning=0.35),
        "memory": 600 << 20,
    } | ladder(number, network={"rollouts-100": 0.1 + 0.8 * part})


def write_run(folder, change=lambda number, part: {}, reports=40, settings=(), terms=(), **game):
    manifest = json.loads((FORMAT_1 / "run.json").read_text())
    manifest["settings"] = {"minutes": 10.0} | dict(settings)
    manifest["game"] |= game
    manifest["game"]["terms"] |= dict(terms)
    folder.mkdir(exist_ok=True)
    (folder / "run.json").write_text(json.dumps(manifest))
    with (folder / "metrics.jsonl").open("w") as file:
        for number in range(1, reports + 1):
            report = healthy(number, number / reports) | change(number, number / reports)
            print(json.dumps({key: it for key, it in report.items() if it is not ...}), file=file)
    return folder
