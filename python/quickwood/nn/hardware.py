"""Chooses a device and a precision, from the hardware and the module and never from timing."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import nn

from quickwood.nn.diagnosis import has_idle_card, why_unusable

_log = logging.getLogger("quickwood")

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

# Multiplications a position, below which conversions cost what reduced precision saves.
_LEAST_WORK = 100_000
# How often a convolution is taken to use each weight: the cells of a small board.
_CELLS = 32


def choose_device(device: str | torch.device, module: nn.Module) -> torch.device:
    """Resolve `"auto"`, and refuse a device that cannot be used."""
    if device == "auto":
        chosen = _automatic_device()
        if chosen == "cpu":
            return torch.device("cpu")
        device = next((weight.device for weight in module.parameters() if weight.is_cuda), chosen)
    if (cause := why_unusable(device)) is not None:
        raise ValueError(f'device={device!r} cannot be used: {cause} Or pass device="cpu".')
    return torch.empty(0, device=device).device


@cache
def _automatic_device() -> str:
    """Said once in a process, and as a warning if that leaves a card idle."""
    cause = why_unusable("cuda")
    if cause is None:
        _log.info(f'device "auto" is cuda: {torch.cuda.get_device_name()}')
    elif has_idle_card():
        _log.warning(f'device "auto" is cpu, though there is a card: {cause}')
    else:
        _log.info('device "auto" is cpu')
    return "cpu" if cause else "cuda"


def multiprocessors(device: torch.device) -> int:
    """A card's size, and 0 for any other device."""
    if device.type != "cuda":
        return 0
    count: int = torch.cuda.get_device_properties(device).multi_processor_count
    return count


def multiplications(module: nn.Module) -> int:
    """About how many a position takes."""
    return sum(
        weight.numel() * (_CELLS if weight.dim() > 2 else 1)
        for layer in module.modules()
        if not isinstance(layer, nn.Embedding)
        for weight in layer.parameters(recurse=False)
    )


def choose_reduced_dtype(device: torch.device, module: nn.Module) -> torch.dtype | None:
    """The 16-bit type that runs `module` faster than float32 does, if there is one."""
    if multiplications(module) < _LEAST_WORK:
        return None
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (7, 0):
        return torch.float16  # as fast as bfloat16 on tensor cores, with three more bits
    if has_onednn(device, torch.bfloat16) and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


def has_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether oneDNN's fused kernels take `dtype` on `device`."""
    if device.type != "cpu" or not (torch._C._has_mkldnn and torch._C._get_mkldnn_enabled()):
        return False
    if dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype == torch.float32


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)


@cache
def survive_forks() -> None:
    """A forked child has none of OpenMP's threads, and torch would wait for them for ever."""
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def keep_activations_mapped() -> None:
    """Stop glibc from returning the activations' pages to the system after every batch.

    Freeing a large block raises its thresholds for doing so (see mallopt(3)), as the first large
    tensor of any program does. The block is never touched, so it costs no memory.
    """
    torch.empty(16 << 20, dtype=torch.uint8, device="cpu")
