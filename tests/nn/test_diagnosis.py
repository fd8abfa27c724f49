"""Each way in which CUDA can be missing, with a stand-in for the driver's library."""

import logging
import subprocess

import pytest
import torch
from sample_modules import mlp

from quickwood.doctor import findings
from quickwood.nn import TorchEvaluator, diagnosis, hardware

DRIVER = """
#include <stdlib.h>
int cuDriverGetVersion(int* version) { *version = atoi(getenv("DRIVER_VERSION")); return 0; }
int cuInit(unsigned flags) { return atoi(getenv("DRIVER_STATUS")); }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=DRIVER, text=True, check=True)
    return path


@pytest.fixture
def machine(monkeypatch, library):
    def set_up(build, driver=None, status=0, visible=None):
        monkeypatch.setattr(torch.version, "cuda", build)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        path = library if driver else library.with_name("missing")
        monkeypatch.setattr(diagnosis, "_DRIVER_LIBRARY", str(path))
        monkeypatch.setenv("DRIVER_VERSION", str(driver))
        monkeypatch.setenv("DRIVER_STATUS", str(status))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    hardware._automatic_device.cache_clear()
    yield set_up
    hardware._automatic_device.cache_clear()


@pytest.mark.parametrize(
    ("facts", "words", "idle"),
    [
        ((None,), "CPU only. Install NVIDIA's driver, and a CUDA build", False),
        ((None, 12080), "CPU only. Install a build for CUDA 12", True),
        (("13.0",), "no NVIDIA driver.*--gpus all", False),
        (("13.0", 13000, 34), "no NVIDIA driver", False),
        (("13.0", 12040), "too old: it runs CUDA 12.4, and this torch needs 13.0.*580", True),
        (("12.8", 12040, 100, ""), "hidden by CUDA_VISIBLE_DEVICES=''. Unset", False),
        (("12.8", 13000, 101, "7"), "hidden by CUDA_VISIBLE_DEVICES='7'", False),
        (("12.8", 13000, 100), "finds no card", False),
        (("12.8", 13000, 803), "Reboot", True),
        (("12.8", 13000, 3), "status is 3.*spawn", True),
    ],
)
def test_cuda_is_refused_with_its_cause_and_auto_warns_of_an_idle_card(
    machine, caplog, facts, words, idle
):
    machine(*facts)
    with pytest.raises(ValueError, match=f"device='cuda' cannot be used: .*{words}"):
        TorchEvaluator(mlp(), "cuda")
    with caplog.at_level(logging.INFO, "quickwood"):
        assert TorchEvaluator(mlp()).device == TorchEvaluator(mlp()).device == torch.device("cpu")
    (said,) = caplog.records
    assert said.message.startswith('device "auto" is cpu')
    assert said.levelno == (logging.WARNING if idle else logging.INFO)


def test_the_doctor_gives_versions_the_cause_and_a_trial(machine):
    machine("13.0", 12040)
    found = dict(findings())
    assert found["torch"] == f"{torch.__version__}, built for CUDA 13.0"
    assert found["driver"] == "for CUDA 12.4"
    assert "too old" in found["cuda"]
    assert found['"auto"'].startswith("cpu, where a trial search ran in")
    assert "[dev]" not in found


@pytest.mark.gpu
def test_the_doctor_names_the_card():
    found = dict(findings())
    assert found["cuda:0"].startswith(torch.cuda.get_device_name(0))
    assert found['"auto"'].startswith("cuda:0")
