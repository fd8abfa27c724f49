"""Searches a few hundred Connect Four positions through one PyTorch network."""

import random
import time
from typing import Any

import torch

import quickwood as qw
from quickwood.nn import ResNet

POSITIONS = 256
SIMULATIONS = 200
SHOWN = 8


def openings(game: qw.Game, count: int) -> dict[str, Any]:
    """Unfinished positions from random play, by the columns that were played."""
    rng = random.Random(0)
    states: dict[str, Any] = {}
    while len(states) < count:
        state, columns = game.initial_state(), ""
        length = rng.randint(4, 16)
        while len(columns) < length and not game.is_terminal(state):
            column = rng.choice(game.legal_actions(state))
            state, columns = game.next_state(state, column), f"{columns}{column}"
        if not game.is_terminal(state):
            states[columns] = state
    return states


def main() -> None:
    torch.manual_seed(0)
    game = qw.load_game("connect-four")
    evaluator = qw.TorchEvaluator(ResNet((2, 6, 7), game.num_actions))
    states = openings(game, POSITIONS)

    qw.search(game, states.values(), evaluator, simulations=4)  # prepares the network, untimed
    started = time.perf_counter()
    analyses = qw.search(game, states.values(), evaluator, simulations=SIMULATIONS, seed=0)
    seconds = time.perf_counter() - started

    print("Connect Four, with an untrained ResNet: only the proven values mean anything.\n")
    print(f"{'columns played':<18}{'move':>4}{'value':>8}  {'proven':<8}main line")
    for columns, analysis in zip(list(states)[:SHOWN], analyses, strict=False):
        proven = "no" if analysis.proven is None else "yes"
        line = " ".join(map(str, analysis.line))
        print(f"{columns:<18}{analysis.action:>4}{analysis.value:>+8.2f}  {proven:<8}{line}")

    simulations = sum(analysis.simulations for analysis in analyses)
    proofs = sum(analysis.proven is not None for analysis in analyses)
    print(f"\n{POSITIONS} positions, up to {SIMULATIONS} simulations each, {proofs} proven")
    print(
        f"{simulations:,} simulations in {seconds:.2f} s: {simulations / seconds:,.0f} a second "
        f"({evaluator.device}, {evaluator.precision})"
    )


if __name__ == "__main__":
    main()
