"""Devices for tests, each in a process of its own: hip-python binds one ROCm for a process's whole life."""

import importlib
import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import wraps
from unittest import mock

import pytest

from gpubench.devices import driver
from tests.support import standin

_device = None

# "standin" is the HIP back end on the CPU, and "forwarded" the HIP back end on an NVIDIA card.
TARGETS = [
    "cpu",
    pytest.param("standin", marks=pytest.mark.hip),
    pytest.param("forwarded", marks=[pytest.mark.hip, pytest.mark.gpu]),
    pytest.param("nvidia", marks=pytest.mark.gpu),
    pytest.param("amd", marks=pytest.mark.gpu),
]


def locate(target):
    """The back end of a target, and the variables that lead to it. Skips if this machine lacks it."""
    if target in ("forwarded", "nvidia") and not shutil.which("nvidia-smi"):
        pytest.skip("no NVIDIA GPU")
    if target == "amd" and not os.access("/dev/kfd", os.W_OK):
        pytest.skip("no AMD GPU")
    if target == "forwarded":
        return "hip", standin.forwarding_environment()
    if target == "standin":
        return "hip", standin.environment()
    return {"cpu": "cpu", "nvidia": "cuda", "amd": "hip"}[target], {}


class Isolated(ProcessPoolExecutor):
    """One new process with more environment variables."""

    def __init__(self, environment):
        super().__init__(1, multiprocessing.get_context("spawn"))
        with mock.patch.dict(os.environ, environment):
            self.submit(os.getpid)  # the first task starts the process

    def call(self, function, *arguments):
        return self.submit(function, *arguments).result()

    def hold(self, make_device, *arguments):
        self.call(_hold, make_device, arguments)
        return self


def open_first(backend):
    return driver(backend).open_device(None)


def on_device(test):
    """The test's `device` fixture is an Isolated; its body runs there, with the device that it holds."""

    @wraps(test)
    def outside(device, **parameters):
        if reason := device.call(_run, test.__module__, test.__name__, parameters):
            pytest.skip(reason)

    return outside


def _hold(make_device, arguments):
    global _device
    _device = make_device(*arguments)


def _run(module, name, parameters):
    try:
        getattr(importlib.import_module(module), name).__wrapped__(_device, **parameters)
    # pytest's own exceptions cannot be pickled.
    except pytest.skip.Exception as skip:
        return skip.msg
    except pytest.fail.Exception as failure:
        raise AssertionError(failure.msg) from failure
