"""Says why a device cannot be used, and what to do about it."""

import ctypes
import os
from dataclasses import dataclass

import torch

_DRIVER_LIBRARY = "libcuda.so.1"
_INSTALL = "https://pytorch.org/get-started/locally"
# Results of cuInit, from cuda.h.
_STUB, _NO_DEVICE, _INVALID_DEVICE, _MISMATCH = 34, 100, 101, 803
# The oldest drivers of CUDA's major versions, from NVIDIA's release notes.
_FIRST_DRIVERS = {11: 450, 12: 525, 13: 580}


@dataclass(frozen=True)
class Driver:
    cuda: tuple[int, int]  # the newest version that it runs
    status: int


def find_driver() -> Driver | None:
    """Asks NVIDIA's driver itself, since a torch without CUDA cannot."""
    try:
        library = ctypes.CDLL(_DRIVER_LIBRARY)
    except OSError:
        return None
    version = ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    status = library.cuInit(0)
    cuda = version.value // 1000, version.value % 1000 // 10
    return None if status == _STUB else Driver(cuda, status)


def has_idle_card() -> bool:
    """Where CUDA cannot be used: whether a card seems to be there, and not hidden on purpose."""
    driver = find_driver()
    return driver is not None and driver.status not in (_NO_DEVICE, _INVALID_DEVICE)


def why_unusable(device: str | torch.device) -> str | None:
    """The cause and its fix, or None if a kernel runs on `device`."""
    try:
        parsed = torch.device(device)
    except (RuntimeError, TypeError):
        return 'it is no name of a torch device, such as "cpu", "cuda" or "cuda:1".'
    if parsed.type == "cuda" and not torch.cuda.is_available():
        return _why_no_cuda()
    if parsed.type == "cuda" and (parsed.index or 0) >= (count := torch.cuda.device_count()):
        return f"the cards are numbered 0 to {count - 1}{_visibility()}."
    try:
        torch.ones(1, device=parsed).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if "no kernel image" in cause:
            cause += f". This torch was not built for this card: choose another at {_INSTALL}"
        return f"torch {torch.__version__} says: {cause}."
    return None


def _why_no_cuda() -> str:
    driver, needed = find_driver(), torch.version.cuda
    if needed is None and torch.version.hip is not None:
        return "this ROCm build of torch finds no AMD card. Check that `rocm-smi` lists one."
    if needed is None:
        cause = f"torch {torch.__version__} is built for the CPU only."
        if driver is None:
            return f"{cause} Install NVIDIA's driver, and a CUDA build of torch from {_INSTALL}."
        return f"{cause} Install a build for CUDA {driver.cuda[0]} from {_INSTALL}."
    if driver is None:
        return (
            f"there is no NVIDIA driver ({_DRIVER_LIBRARY}). Install it, so that `nvidia-smi` "
            "works; a container must be started with `--gpus all`."
        )
    if driver.cuda[0] < (major := int(needed.partition(".")[0])):
        newer = f"{_FIRST_DRIVERS[major]} or newer" if major in _FIRST_DRIVERS else "a newer one"
        return (
            f"the NVIDIA driver is too old: it runs CUDA {driver.cuda[0]}.{driver.cuda[1]}, and "
            f"this torch needs {needed}. Update the driver to {newer}, or install a torch for "
            f"CUDA {driver.cuda[0]} from {_INSTALL}."
        )
    if driver.status in (_NO_DEVICE, _INVALID_DEVICE) and _visibility():
        return f"every card is hidden{_visibility()}. Unset that, or give it a card's number."
    if driver.status == _NO_DEVICE:
        return (
            "the NVIDIA driver finds no card. See what `nvidia-smi` lists; a container or a job "
            "must be given one."
        )
    if driver.status == _MISMATCH:
        return "the NVIDIA driver's library and its kernel module differ in version. Reboot."
    return (
        f"torch cannot start CUDA (the driver's status is {driver.status}). See what `nvidia-smi` "
        'says. A process that is forked after CUDA has started cannot use it: start it by "spawn".'
    )


def _visibility() -> str:
    value = os.environ.get("CUDA_VISIBLE_DEVICES")
    return "" if value is None else f" by CUDA_VISIBLE_DEVICES={value!r}"
