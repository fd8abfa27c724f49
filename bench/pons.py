"""Mistakes on Pascal Pons's solved Connect Four positions (blog.gamesolver.org).

A set is a file `Test_<name>.tsv`. Its column `moves` lists columns from 1 to 7, and `c1` to `c7`
hold the mover's exact score after each move: positive wins, 0 draws, blank is a full column.
"""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import quickwood as qw
from bench.openings import play
from bench.scoreboard import Figure

Chooser = Callable[[list[Any]], Sequence[int]]


def mistake_rates(folder: Path, game: Any, choose: Chooser) -> dict[str, float]:
    """For each set, the % of positions where `choose` gives up a win or a draw.

    `choose` maps states of `game` to actions. It is not asked where all moves have one result.
    """
    paths = sorted(folder.glob("Test_*.tsv"))
    if not paths:
        raise FileNotFoundError(f"no Test_*.tsv in {folder}: give the folder of Pons's sets")
    return {path.stem.removeprefix("Test_"): _mistake_rate(path, game, choose) for path in paths}


def mean_figure(rates: dict[str, float]) -> Figure:
    by_set = ", ".join(f"{name} {rate:.1f}" for name, rate in rates.items())
    return Figure(fmean(rates.values()), note=by_set)


def _mistake_rate(path: Path, game: Any, choose: Chooser) -> float:
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    states, best_actions = [], []
    for row in rows:
        scores = {action: int(text) for action in range(7) if (text := row[f"c{action + 1}"])}
        results = {action: (score > 0) - (score < 0) for action, score in scores.items()}
        best = {action for action, result in results.items() if result == max(results.values())}
        if len(best) < len(results):
            states.append(play(game, (int(digit) - 1 for digit in row["moves"])))
            best_actions.append(best)
    choices = zip(choose(states), best_actions, strict=True)
    return 100 * sum(action not in best for action, best in choices) / len(rows)


def mistakes_of_run(run: Path, pons_folder: Path) -> Figure:
    player = qw.load_player(run)

    def choose(states):
        return [
            each.action
            for each in qw.search(player.game, states, player.evaluator, simulations=600)
        ]

    return mean_figure(mistake_rates(pons_folder, player.game, choose))
