"""Gumbel MuZero learns CartPole on `qw.search_model`. It needs `pip install "quickwood[gym]"`.

python examples/muzero.py [SEED]
"""

import sys
import time
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn
from torch.nn import functional

import quickwood as qw

ACTIONS = 2
RANGES = torch.tensor([1.0, 1.0, 0.1, 1.0])  # of the four observations, roughly
ENVIRONMENTS = 64
SIMULATIONS = 8
DISCOUNT = 0.99
REWARD_SCALE = 0.05  # keeps values below 5
WIDTH = 64
HIDDEN = 32
UNROLL = 5  # steps of the model in each sample
HORIZON = 10  # rewards in a value target, before it bootstraps
REPLAY = 400  # steps of each environment
BATCH = 128
GOAL = 475


def mlp(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class MuZero(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.representation = mlp(len(RANGES), HIDDEN)
        self.dynamics = mlp(HIDDEN + ACTIONS, 2 + HIDDEN)
        self.prediction = mlp(HIDDEN, ACTIONS + 1)

    def represent(self, observations: Tensor) -> Tensor:
        return torch.tanh(self.representation(observations / RANGES))

    def move(self, hidden: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The reward, the discount and the next state. The discount falls to 0 at a likely end."""
        outputs = self.dynamics(torch.cat([hidden, functional.one_hot(actions, ACTIONS)], 1))
        rewards, goes_on, change = outputs.split([1, 1, HIDDEN], 1)
        return rewards.ravel(), DISCOUNT * goes_on.ravel().sigmoid(), hidden + change

    def predict(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.prediction(hidden)
        return outputs[..., :-1], outputs[..., -1]

    def step(self, hidden: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        rewards, discounts, hidden = self.move(hidden, actions)
        return rewards, discounts, *self.predict(hidden), hidden

    @torch.no_grad()
    def search(self, observations: Tensor, noise: float) -> qw.ModelResult:
        hidden = self.represent(observations)
        logits, values = self.predict(hidden)
        # Rescaling would make the least gap between two actions' values look decisive.
        algorithm = qw.Gumbel(gumbel_scale=noise, rescale_values=False, value_scale=0.3)
        seed = int(torch.randint(2**31, ()))
        return qw.search_model(
            logits,
            values,
            hidden,
            self.step,
            simulations=SIMULATIONS,
            algorithm=algorithm,
            seed=seed,
        )


def loss_of(net: MuZero, sample: dict[str, Tensor]) -> Tensor:
    """Each entry of `sample` is [UNROLL + HORIZON, BATCH, ...]: steps that follow each other."""
    discounts = DISCOUNT * ~sample["terminated"]
    targets = sample["value"].clone()
    for k in reversed(range(len(targets) - 1)):
        onward = sample["reward"][k] + discounts[k] * targets[k + 1]
        targets[k] = torch.where(sample["truncated"][k], targets[k], onward)

    seen = net.represent(sample["observation"][: UNROLL + 1])
    hidden, moves = [seen[0]], []
    for actions in sample["action"][:UNROLL]:
        moves.append(net.move(hidden[-1], actions))
        hidden.append(moves[-1][2])
    rewards, onwards, reached = map(torch.stack, zip(*moves, strict=True))
    logits, values = net.predict(torch.stack(hidden[:-1]))

    ends = (sample["terminated"] | sample["truncated"])[:UNROLL]
    loss: Tensor = (
        -(sample["policy"][:UNROLL] * logits.log_softmax(-1)).sum(-1)
        + (values - targets[:UNROLL]) ** 2
        + (rewards - sample["reward"][:UNROLL]) ** 2
        + (onwards - discounts[:UNROLL]) ** 2
        # As in EfficientZero, a step should lead to the hidden state of what was seen next.
        + ~ends * ((reached - seen[1:].detach()) ** 2).mean(-1)
    )
    same_episode = ends.cumsum(0) == ends
    return (same_episode * loss).mean()


def start(count: int) -> tuple[gym.vector.VectorEnv[Any, Any, Any], Any]:
    """Environments that begin a new episode in the step that ends one, and their observations."""
    options = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    environments = gym.make_vec("CartPole-v1", count, "sync", options)
    return environments, environments.reset(seed=int(torch.randint(2**31, ())))[0]


def evaluate(net: MuZero, episodes: int = 100) -> float:
    """The mean return with no noise."""
    environments, observations = start(episodes)
    returns, live = torch.zeros(episodes), torch.ones(episodes, dtype=torch.bool)
    while live.any():
        actions = net.search(torch.tensor(observations), noise=0).action
        observations, rewards, terminated, truncated, _ = environments.step(actions.numpy())
        returns += live * torch.tensor(rewards)
        live &= ~torch.tensor(terminated | truncated)
    return float(returns.mean())


def learn(seed: int = 0, steps: int = 30_000, steps_per_test: int = 400) -> float:
    """Trains until the mean return of 100 episodes reaches the goal, and returns the last mean."""
    torch.manual_seed(seed)
    environments, observations = start(ENVIRONMENTS)
    net = MuZero()
    optimiser = torch.optim.AdamW(net.parameters(), lr=3e-3, fused=True)
    replay: dict[str, Tensor] = {}  # rings of [REPLAY, ENVIRONMENTS, ...]
    span, score, began = UNROLL + HORIZON, 0.0, time.monotonic()

    for step in range(1, steps + 1):
        seen = torch.tensor(observations)
        result = net.search(seen, noise=1)
        observations, rewards, terminated, truncated, _ = environments.step(result.action.numpy())
        row = {
            "observation": seen,
            "action": result.action,
            "policy": result.policy,
            "value": result.value,
            "reward": REWARD_SCALE * torch.tensor(rewards).float(),
            "terminated": torch.tensor(terminated),
            "truncated": torch.tensor(truncated),
        }
        replay = replay or {name: x.new_empty(REPLAY, *x.shape) for name, x in row.items()}
        for name, ring in replay.items():
            ring[step % REPLAY] = row[name]

        if step > span:
            firsts = torch.randint(max(0, step - REPLAY) + 1, step + 2 - span, (BATCH,))
            times = (firsts + torch.arange(span)[:, None]) % REPLAY
            columns = torch.randint(ENVIRONMENTS, (BATCH,))
            loss = loss_of(net, {name: ring[times, columns] for name, ring in replay.items()})
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimiser.step()

        if step % steps_per_test == 0:
            score = evaluate(net)
            seconds = time.monotonic() - began
            print(f"{seconds:4.0f} s, {step * ENVIRONMENTS:7,} steps: mean return {score:.1f}")
            if score >= GOAL:
                break
    return score


if __name__ == "__main__":
    torch.set_num_threads(1)  # the network is too small to share out
    learn(int(sys.argv[1]) if sys.argv[1:] else 0)
