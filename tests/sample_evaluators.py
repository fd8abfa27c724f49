"""Repeatable evaluators, and a way to compare the searches that use them."""

import dataclasses
import zlib

import numpy as np


def uniform(batch):
    return None, np.zeros(len(batch))


class Hashed:
    """Arbitrary outputs that depend on the observation alone. It notes what it was asked."""

    def __init__(self, game, *, version=None, scale=1.0):
        self.num_actions = game.num_actions
        self.num_values = game.num_players if getattr(game, "payoffs", None) == "general" else 1
        self.version, self.scale = version, scale
        self.batches = []

    @property
    def seen(self):
        return [key for batch in self.batches for key in batch]

    def outputs(self, observation):
        rng = np.random.default_rng([zlib.crc32(observation.tobytes()), self.version or 0])
        logits = rng.normal(size=self.num_actions).astype(np.float32)
        return logits, self.scale * rng.uniform(-0.4, 0.4, self.num_values)

    def __call__(self, batch):
        self.batches.append([row.tobytes() for row in batch.observations])
        logits, values = zip(*map(self.outputs, batch.observations), strict=True)
        return np.array(logits), np.array(values)


def plain(analyses):
    """Every field of each analysis, in a form that `==` compares."""
    return [
        {name: np.asarray(value).tolist() for name, value in dataclasses.asdict(analysis).items()}
        for analysis in analyses
    ]
