"""Learns Connect Four from nothing in two minutes, then plays it against rollout search."""

import tempfile

import quickwood as qw

MINUTES = 2
SIMULATIONS = 200
GAMES = 100


def main() -> None:
    game = qw.load_game("connect-four")
    with tempfile.TemporaryDirectory() as run:
        qw.train(game, run, minutes=MINUTES)
        player = qw.load_player(run, simulations=SIMULATIONS)

    print(f"\nThe network with {SIMULATIONS} simulations a move, against search with rollouts:")
    for simulations in (SIMULATIONS, 10 * SIMULATIONS, 100 * SIMULATIONS):
        result = qw.match(game, [player, qw.Player(game, simulations=simulations)], games=GAMES)
        print(f"{simulations:>8,} simulations, {result}")
    print("\nTo keep a run: quickwood train connect-four --run runs/c4")


if __name__ == "__main__":
    main()
