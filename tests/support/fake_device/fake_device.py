"""A device whose clock moves only when a kernel calls `spend`, so that tests can expect exact figures.

FAKE_CARDS   how many cards there are (1; 0 is a machine with none)
FAKE_NOISE   the SD of a factor drawn once per process (0); set FAKE_SEED to a counter file to repeat draws
FAKE_SLEEP   if set, spent time also passes for real
FAKE_DRIVER  the driver's version
FAKE_FREE    the bytes of memory that are free
FAKE_LOG     a file that gets one line per call
"""

import fcntl
import os
import random
import time
from dataclasses import replace

from gpubench.devices import cpu
from gpubench.model.datasheets import Datasheet
from gpubench.model.errors import CannotMeasure
from gpubench.model.trace import Operation, Trace

FLOPS_PER_S, BYTES_PER_S = 1e12, 1e11
# Peaks far above what the built-in kernels reach, and a cache that keeps rotations short.
CARD = Datasheet(
    cache_bytes=1024, bytes_per_s=1e12, flops_per_s=dict.fromkeys(["f64", "f32", "f16", "bf16"], 1e14)
)
current = None


def spend(seconds):
    """Called by a kernel's launch function: the launch takes this long."""
    log("kernel")
    current.now_s += seconds * current.factor
    current.owed_s += seconds


def launches(*kernels, gaps=()):
    """Called by a kernel's set-up: its trace has these, each a name or a mapping of an Operation's fields."""
    fields = ({"name": kernel} if isinstance(kernel, str) else kernel for kernel in kernels)
    current.scripted_trace = Trace(tuple(Operation(**one) for one in fields), tuple(gaps))


def log(event):
    if path := os.environ.get("FAKE_LOG"):
        with open(path, "a") as file:  # noqa: PTH123
            print(event, file=file)


def list_devices():
    count = int(os.environ.get("FAKE_CARDS", 1))
    if not count:
        raise CannotMeasure("no fake card")
    real = cpu.list_devices()[0]
    return [replace(real, name="Fake", uuid=f"fake-{index}", card=CARD) for index in range(count)]


def open_device(uuid, peer_uuid=None):
    global current
    current = FakeDevice(next(info for info in list_devices() if uuid in (None, info.uuid)))
    return current


class FakeDevice(cpu.CpuDevice):
    def __init__(self, info):
        super().__init__(info)
        self.now_s = self.owed_s = 0.0
        self.scripted_trace = None
        noise = float(os.environ.get("FAKE_NOISE", 0))
        self.factor = random.Random(_next_seed()).lognormvariate(0, noise) if noise else 1.0

    def copy(self, destination, source, size_bytes, *, blocking=False):
        log("copy")
        super().copy(destination, source, size_bytes)
        self.now_s += size_bytes / BYTES_PER_S * self.factor

    def memset(self, address, value, bits, count, *, blocking=False):
        log("memset")
        super().memset(address, value, bits, count)
        self.now_s += count * bits / 8 / BYTES_PER_S * self.factor

    def plan_gemm(self, problem, library, candidate=0):
        gemm = super().plan_gemm(problem, library, candidate)

        def launch(addresses):
            gemm.launch(addresses)
            spend(problem.flops / FLOPS_PER_S)

        return replace(gemm, launch=launch)

    def free_bytes(self):
        return int(os.environ.get("FAKE_FREE", 0)) or super().free_bytes()

    def wait_all(self):
        log("wait")
        if os.environ.get("FAKE_SLEEP"):
            time.sleep(self.owed_s)
        self.owed_s = 0.0

    def clock_s(self):
        log("clock")
        return self.now_s

    def pause(self, duration_s):
        self.now_s += duration_s

    def trace(self, enqueue, capture=None):
        return self.scripted_trace

    def telemetry(self):
        return {"driver": os.environ.get("FAKE_DRIVER", "1.0"), "clock_mhz": 1000}


def _next_seed():
    if "FAKE_SEED" not in os.environ:
        return None
    with open(os.environ["FAKE_SEED"], "ab") as counter:  # noqa: PTH123
        fcntl.flock(counter, fcntl.LOCK_EX)
        counter.write(b".")
        counter.flush()
        return counter.tell()
