"""What this installation has, and what it will run on."""

import platform
import re
from collections.abc import Iterator
from importlib import metadata

import psutil
import torch

import quickwood as qw
from quickwood.nn import ResNet
from quickwood.nn.diagnosis import find_driver, why_unusable
from quickwood.options import cores

_EXTRA = re.compile(r"([\w-]+).*extra == ['\"](?!dev)(\w+)")
_VECTOR_INSTRUCTIONS = {
    "AVX2": torch.cpu._is_avx2_supported,
    "AVX-512": torch.cpu._is_avx512_supported,
    "AVX-512 BF16": torch.cpu._is_avx512_bf16_supported,
    "AMX": torch.cpu._is_amx_tile_supported,
}


def findings() -> Iterator[tuple[str, str]]:
    """Each is yielded as it is found, so that a crash in a later one leaves the earlier ones."""
    yield "quickwood", qw.__version__
    yield "Python", f"{platform.python_version()} on {platform.platform(terse=True)}"
    build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    yield "torch", f"{torch.__version__}, built {build}"
    yield "NumPy", metadata.version("numpy")
    yield from _extras()
    memory = psutil.virtual_memory().total / 2**30
    yield "CPU", f"{platform.machine()}, {cores()} cores to use, {memory:.0f} GiB of memory"
    found = [name for name, supported in _VECTOR_INSTRUCTIONS.items() if supported()]
    yield "vectors", ", ".join(found) or torch.backends.cpu.get_cpu_capability()
    driver = find_driver()
    yield "driver", "none from NVIDIA" if driver is None else "for CUDA {}.{}".format(*driver.cuda)
    for index in range(max(1, torch.cuda.device_count())):
        cause = why_unusable(f"cuda:{index}")
        yield ("cuda", f"cannot be used: {cause}") if cause else (f"cuda:{index}", _card(index))
    yield '"auto"', _trial()


def _extras() -> Iterator[tuple[str, str]]:
    installed = {
        package.name.lower().replace("_", "-"): package for package in metadata.distributions()
    }
    extras: dict[str, list[str]] = {}
    for requirement in metadata.requires("quickwood") or []:
        if match := _EXTRA.match(requirement):
            extras.setdefault(match[2], []).append(match[1].replace("_", "-"))
    for extra, names in extras.items():
        if installed.keys() >= set(names):
            yield f"[{extra}]", ", ".join(f"{name} {installed[name].version}" for name in names)
        else:
            yield f"[{extra}]", f'not installed: pip install "quickwood[{extra}]"'


def _card(index: int) -> str:
    free, total = torch.cuda.mem_get_info(index)
    major, minor = torch.cuda.get_device_capability(index)
    memory = f"{free / 2**30:.1f} of {total / 2**30:.1f} GiB free"
    return f"{torch.cuda.get_device_name(index)}, compute capability {major}.{minor}, {memory}"


def _trial() -> str:
    """A real search, so that a broken cuDNN or extension shows here."""
    game = qw.load_game("connect-four")
    evaluator = qw.TorchEvaluator(ResNet((2, 6, 7), game.num_actions, channels=32, blocks=2))
    qw.search(game, [game.initial_state()], evaluator, simulations=200)
    return f"{evaluator.device}, where a trial search ran in {evaluator.precision}"
