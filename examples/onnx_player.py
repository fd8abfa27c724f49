"""Plays from an exported network through onnxruntime. It never imports torch.

quickwood export runs/c4
python examples/onnx_player.py connect-four runs/c4/network.onnx
"""

import argparse
import os
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads it on import

import onnxruntime

import quickwood as qw


class OnnxEvaluator:
    version = 0  # the weights never change, so the search may cache the outputs

    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def __call__(self, batch: qw.Batch) -> tuple[Any, Any]:
        observations = batch.observations
        inputs = observations if isinstance(observations, dict) else {"observation": observations}
        logits, values = self.session.run(None, inputs)
        return logits, values


def main() -> None:
    parser = argparse.ArgumentParser(description="Play an ONNX file against rollout search.")
    parser.add_argument("game", help='"connect-four", or your own as "my_game.py:MyGame"')
    parser.add_argument("file", help="what `quickwood export` wrote")
    parser.add_argument("--simulations", type=int, default=100, help="for each move, on all sides")
    parser.add_argument("--games", type=int, default=24)
    arguments = parser.parse_args()

    game = qw.load_game(arguments.game)
    player = qw.Player(game, OnnxEvaluator(arguments.file), simulations=arguments.simulations)
    others = [qw.Player(game, simulations=arguments.simulations)] * (game.num_players - 1)
    print(qw.match(game, [player, *others], games=arguments.games, seed=0))


if __name__ == "__main__":
    main()
