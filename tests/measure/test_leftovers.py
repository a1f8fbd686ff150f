"""What earlier work leaves on a card must not move a time."""

import json
from dataclasses import replace

import numpy as np
import pytest

from gpubench.devices.cpu import CpuDevice, list_devices
from gpubench.devices.memory import Arena, await_clearing, download
from gpubench.kernels.program import Program
from gpubench.measure.sampler import block_order_reset
from tests.support.device_process import Isolated, locate, on_device, open_first
from tests.support.projects import ScratchProject

WHERE = """extern "C" __global__ void empty() {}
extern "C" __global__ void where(unsigned* units) {
  unsigned unit;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
  units[blockIdx.x] = unit;
}"""


class Card(CpuDevice):
    """It holds no memory, and only pauses move its clock."""

    now_s = 100.0

    def allocate(self, size_bytes, kind):
        return 0

    def free(self, address, kind):
        pass

    def clock_s(self):
        return self.now_s

    def pause(self, duration_s):
        self.now_s += duration_s


@pytest.mark.parametrize(
    ("backend", "kind", "since_s", "waited_s"),
    [
        ("cuda", "device", 0, 0.1),
        ("cuda", "device", 0.06, 0.04),
        ("cuda", "device", 1, 0),
        ("cuda", "pinned", 0, 0),
        ("cpu", "device", 0, 0),
    ],
)
def test_the_wait_for_freed_memory_is_what_remains_of_its_clearing(backend, kind, since_s, waited_s):
    card = Card(replace(list_devices()[0], backend=backend))
    with Arena(card) as arena:
        for _ in range(2):
            arena.allocate(10**10, kind)
    card.pause(since_s)
    started_s = card.now_s
    for _ in range(2):
        await_clearing(card)
    assert card.now_s - started_s == pytest.approx(waited_s)


@pytest.fixture(params=[pytest.param("nvidia", marks=pytest.mark.gpu)])
def device(request):
    backend, environment = locate(request.param)
    with Isolated(environment) as process:
        yield process.hold(open_first, backend)


@on_device
def test_after_a_reset_blocks_are_dealt_alike_whatever_ran_before(device):
    binary = device.compiler.compile(WHERE, "where", device.info.architecture, [])
    empty, where = map(Program(device, "where", binary).function, ("empty", "where"))
    blocks = device.info.compute_units
    address = device.allocate(4 * blocks, "device")

    def middle_units(reset):
        """The first few blocks go to the units that no group has room for, in an order of their own."""
        for extra in range(40):
            empty(8 * blocks + extra, 1024)
            reset()
            where(blocks, 1, np.uint64(address))
            yield int(download(device, address, 4 * blocks).view(np.uint32)[blocks // 2])

    assert len(set(middle_units(lambda: None))) > 1
    assert len(set(middle_units(block_order_reset(device)))) == 1


HOLDS = """
import gc, weakref
import gpubench, numpy as np

gc.disable()
made = []

@gpubench.benchmark(cases={"how": ["a_right", "b_wrong", "c_right", "d_wrong", "e_right"]})
def negate(how):
    assert all(array() is None for owner, array in made if owner != how)
    x = np.random.random(1 << 16)
    made.append((how, weakref.ref(x)))
    return gpubench.Call(np.positive if "wrong" in how else np.negative, (x,), reference=np.negative)
"""


def test_a_case_frees_its_arrays_without_a_garbage_collection_even_if_it_fails(tmp_path):
    project = ScratchProject(tmp_path, "backends: [cpu]\n")
    project.commit(files={"benchmarks/holds.py": HOLDS})
    cases = json.loads(project.gpubench("run", "--rounds", 1, "--json").stdout)["commits"][0]["cases"]
    assert sorted(case["status"] for case in cases) == ["ok"] * 3 + ["wrong"] * 2
