"""Chooses a device and a precision, from the hardware and the module and never from timing."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

# Multiplications a position, below which conversions cost what reduced precision saves.
_LEAST_WORK = 100_000
# How often a convolution is taken to use each weight: the cells of a small board.
_CELLS = 32


def choose_device(device: str | torch.device, module: nn.Module) -> torch.device:
    """Resolve `"auto"`, and refuse a device that cannot be used."""
    if device == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        device = next((weight.device for weight in module.parameters() if weight.is_cuda), "cuda")
    try:
        return torch.empty(1, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(
            f"device={device!r} cannot be used with torch {torch.__version__}: {cause}. "
            'Pass device="cpu", or "auto" for a CUDA card where there is one'
        ) from error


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


def keep_activations_mapped() -> None:
    """Stop glibc from returning the activations' pages to the system after every batch.

    Freeing a large block raises its thresholds for doing so (see mallopt(3)), as the first large
    tensor of any program does. The block is never touched, so it costs no memory.
    """
    torch.empty(16 << 20, dtype=torch.uint8, device="cpu")
