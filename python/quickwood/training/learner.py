"""Fits the network to self-play, and keeps the average of its weights that is played with."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from quickwood.errors import RunError
from quickwood.nn.copying import private_copy
from quickwood.nn.forms import to_tensor
from quickwood.nn.halving import Halving
from quickwood.nn.hardware import choose_reduced_dtype
from quickwood.nn.networks import ResNet, ValueScale
from quickwood.training.plan import Plan
from quickwood.training.sampler import Examples
from quickwood.training.settings import Settings

_WARM_UP_STEPS = 50
_DECAY_FROM = 0.4  # of the budget; the rate then falls in a line
_FINAL_RATE = 0.02
_AVERAGE_EVERY = 4  # steps
_AVERAGE_SHARE = 0.005  # of the steps so far
_SCALE_STEPS = 100


class Learner:
    def __init__(
        self, network: nn.Module, settings: Settings, plan: Plan, reward_size: float
    ) -> None:
        device = plan.device
        self._rate = plan.learning_rate
        self.network = network.to(device).train()
        if device.type == "cuda" and type(network) is ResNet:  # tensor cores need this layout
            network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._halving = Halving("a learning step", least=2)  # a batch norm needs two
        self.steps = self.samples = 0
        self._settings = settings
        self._device = device
        self._average = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        # A constant may be an infinite mask, which has no average.
        self._averaged = {
            name
            for name, tensor in self._average.items()
            if tensor.is_floating_point() and tensor.isfinite().all()
        }
        self._scale = 1.0
        self._scalers = [part for part in network.modules() if isinstance(part, ValueScale)]
        self._set_scale(reward_size or 1.0)
        self._update_average(1.0)
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        if not weights:
            raise RunError(f"{type(network).__qualname__} has no parameters to learn")
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in weights if weight.dim() > 1]},
            {"params": [weight for weight in weights if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.99), weight_decay=settings.weight_decay, fused=True
        )
        gains = choose_reduced_dtype(device, network) is not None
        self._mixed = (
            settings.mixed_precision
            and gains
            and (device.type == "cpu" or torch.cuda.is_bf16_supported(False))
        )

    def step(self, examples: Examples, progress: float) -> tuple[float, float]:
        """Returns the policy loss and the value loss. `progress` goes from 0 to 1 over the run."""
        size = float(abs(examples.values).max())
        if size > 0:
            self._set_scale(self._scale + (size - self._scale) / _SCALE_STEPS)
        losses = self._halving.run(len(examples.values), partial(self._differentiate, examples))
        if not math.isfinite(sum(losses)):
            raise _diverged(f"the loss is {sum(losses)} at step {self.steps + 1}")
        self.steps += 1
        self.samples += len(examples.values)
        decay = min(1.0, max(_FINAL_RATE, (1 - progress) / (1 - _DECAY_FROM)))
        for group in self._optimiser.param_groups:
            group["lr"] = self._rate * min(decay, self.steps / _WARM_UP_STEPS)
        self._optimiser.step()
        if self.steps % _AVERAGE_EVERY == 0:
            self._update_average(min(1.0, _AVERAGE_EVERY / (_AVERAGE_SHARE * self.steps)))
        return losses

    def weights(self) -> dict[str, Tensor]:
        """The averaged weights. They change with later steps."""
        self._require_finite(self._average, self._averaged)
        return self._average

    def averaged_network(self) -> nn.Module:
        """A copy that nothing will change."""
        self.network.zero_grad()
        network = private_copy(self.network, self._device)
        network.load_state_dict(self.weights())
        return network

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """What a checkpoint needs beyond `weights`."""
        tensors = {f"network/{name}": tensor for name, tensor in self.network.state_dict().items()}
        for name, weight in self.network.named_parameters():
            for key, tensor in self._optimiser.state.get(weight, {}).items():
                tensors[f"optimiser/{name}/{key}"] = tensor
        self._require_finite(tensors, {f"network/{name}" for name in self._averaged})
        return {"steps": self.steps, "samples": self.samples, "value_scale": self._scale}, tensors

    def restore(
        self, counters: dict[str, Any], tensors: dict[str, Tensor], weights: dict[str, Tensor]
    ) -> None:
        self.steps, self.samples, self._scale = (
            counters["steps"],
            counters["samples"],
            counters["value_scale"],
        )
        self.network.load_state_dict({name: tensors[f"network/{name}"] for name in weights})
        for name, tensor in self._average.items():
            tensor.copy_(weights[name])
        parameters = dict(self.network.named_parameters())
        for path, tensor in tensors.items():
            name, _, key = path.removeprefix("optimiser/").rpartition("/")
            if path.startswith("optimiser/"):
                # A fused optimiser needs its moments laid out as their weight is.
                like = (
                    torch.empty_like(parameters[name]) if tensor.dim() else tensor.to(self._device)
                )
                self._optimiser.state[parameters[name]][key] = like.copy_(tensor)

    def _differentiate(self, examples: Examples, parts: list[slice]) -> tuple[float, float]:
        """Adds up the parts' gradients, and returns the losses of the whole."""
        self.network.zero_grad()
        totals = []
        for rows in parts:
            share = (rows.stop - rows.start) / len(examples.values)
            losses = torch.stack(self._losses(examples.part(rows))) * share
            (losses[0] + self._settings.value_weight * losses[1]).backward()
            totals.append(losses.detach())
        policy_loss, value_loss = torch.stack(totals).sum(0).tolist()
        return policy_loss, value_loss

    def _losses(self, examples: Examples) -> tuple[Tensor, Tensor]:
        inputs = {
            name: to_tensor(array, self._device, torch.float32)
            for name, array in examples.fields.items()
        }
        legal, real, policies, targets = (
            torch.from_numpy(array).to(self._device)
            for array in (examples.legal, examples.real, examples.policies, examples.values)
        )
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._mixed):
            logits, values = self.network(inputs.get("", inputs))
        values = values.float().reshape(len(targets), -1)[:, : targets.shape[1]]
        value_loss = ((values - targets) / self._scale).square().mean()
        if logits is None:
            return value_loss.new_zeros(()), value_loss
        # Along a short last axis, a softmax is several times slower than along the first.
        logits = logits.gather(1, legal).float().masked_fill(~real, -math.inf).T.contiguous()
        shares = (policies.float() * real).T
        surprise = -logits.log_softmax(0).masked_fill(shares == 0, 0)
        return (shares * surprise).sum() / len(targets), value_loss

    def _set_scale(self, scale: float) -> None:
        self._scale = scale
        for scaler in self._scalers:
            scaler.scale.fill_(scale)

    def _update_average(self, share: float) -> None:
        for name, tensor in self.network.state_dict().items():
            if name in self._averaged:
                self._average[name].lerp_(tensor, share)
            else:
                self._average[name].copy_(tensor)

    def _require_finite(self, tensors: dict[str, Tensor], names: set[str]) -> None:
        for name in sorted(names):
            if not tensors[name].isfinite().all():
                raise _diverged(f"{name} is NaN or infinite after step {self.steps}")


def _diverged(what: str) -> RunError:
    return RunError(
        f"{what}. The last good checkpoint is kept: look for NaN in the network or the "
        "observations, or resume with a lower learning_rate"
    )
