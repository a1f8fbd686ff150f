"""The harness's own device code, compiled and loaded once per process."""

from functools import cache
from pathlib import Path

from gpubench.devices.protocol import Device, Gpu
from gpubench.kernels.compiling import Source
from gpubench.kernels.loader import build
from gpubench.kernels.program import GpuFunction, Program


@cache
def harness_function(device: Device, path: Path, name: str) -> GpuFunction:
    assert isinstance(device, Gpu)
    return Program(device, path.name, build(device, Source(path))).function(name)
