"""Three things beside its code that move a kernel's time, each without and with the method's remedy.

    python tools/modes.py [order] [placement] [clearing]

order      where the card starts dealing out blocks, which the last large kernel decides
placement  where in the card's memory the buffers lie
clearing   the wiping of memory that an earlier case freed

The cases are cuBLAS GEMMs, bf16, TN. It needs an NVIDIA card with 40 GB free.
"""

import math
import statistics
import sys
from pathlib import Path
from unittest.mock import patch

from gpubench.devices.memory import Arena, await_clearing
from gpubench.measure import timers
from gpubench.measure.harness import harness_function
from gpubench.measure.rig import Rig
from gpubench.measure.worker_setup import Setup
from gpubench.model.case import Case, KernelRef
from gpubench.model.gemm import Gemm

ROOT = Path(__file__).resolve().parents[1]
SKINNY = (14336, 16, 4096)
SHAPES = [SKINNY, (4096, 16, 4096), (1024, 256, 4096), (2048, 256, 4096), (3072, 256, 4096)]
FREED_BYTES = 32 << 30


def case(shape):
    return Case("blas", Gemm(*shape, dtype="bf16", trans="TN"), KernelRef("blas"))


def without_and_with(remedy, stand_in, label, measure):
    with patch(remedy, stand_in):
        before = measure()
    summaries = []
    for times_s in (before, measure()):
        middle_s = statistics.median(times_s)
        moves = [time_s / middle_s - 1 for time_s in times_s]
        spread = f"SD {statistics.stdev(moves):.2%}, {min(moves):+.1%} to {max(moves):+.1%}"
        summaries.append(f"{middle_s * 1e6:.2f} µs, {spread}, {sum(move > 0.02 for move in moves)} over +2%")
    print(f"  {label}, {len(before)} times: {' → '.join(summaries)}", flush=True)


def order(rig):
    remedy = "gpubench.measure.sampler.block_order_reset", lambda _: lambda: None
    empty = harness_function(rig.device, timers.SOURCE, "profile_mark")

    def after_empty_kernels(shape):
        """On the same buffers throughout, so memory is not the cause."""
        rig.prepare(case(shape), False, 0)
        return [empty(1000 + extra, 1024) or statistics.median(rig.sample(3)) for extra in range(96)]

    def rounds():
        return [rig.measure(case(SKINNY), False, seed).time_s for seed in range(96)]

    for shape in SHAPES:
        without_and_with(*remedy, f"{shape} after an empty kernel", lambda at=shape: after_empty_kernels(at))
    without_and_with(*remedy, f"{SKINNY} in whole rounds", rounds)


def placement(rig):
    def moved_on(shape):
        times_s = []
        with Arena(rig.device) as ballast:
            for seed in range(24):
                rig.prepare(case(shape), False, seed)
                times_s.append(statistics.median(rig.sample(5)))
                rig.release()
                await_clearing(rig.device)
                ballast.allocate((500 + seed) << 21)  # takes the place of the buffers
        return times_s

    for shape in SHAPES:
        remedy = "gpubench.measure.rig.spread", lambda schedule, *_: schedule
        without_and_with(*remedy, f"{shape} at new places", lambda at=shape: moved_on(at))


def clearing(rig):
    def free_much():
        with Arena(rig.device) as arena:
            arena.allocate(FREED_BYTES)

    def rounds():
        return [free_much() or rig.measure(case(SKINNY), False, seed).time_s for seed in range(8)]

    remedy = "gpubench.devices.memory._CLEARED_BYTES_PER_S", math.inf
    without_and_with(*remedy, f"{SKINNY} after {FREED_BYTES >> 30} GiB are freed", rounds)
    rig.prepare(case(SKINNY), False, 0)
    usual_s = statistics.median(rig.sample(5))
    with patch(*remedy):
        free_much()
    started_s = rig.device.clock_s()
    while min(rig.sample(2)) > 1.02 * usual_s and rig.device.clock_s() < started_s + 1:
        pass
    print(f"  Samples stay slow for {(rig.device.clock_s() - started_s) * 1e3:.0f} ms.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (order, placement, clearing)}
    rig = Rig(Setup("cuda", ROOT, ROOT))
    for name in sys.argv[1:] or parts:
        print(f"{name}, on an {rig.device.info.name}: without the remedy → with it")
        parts[name](rig)
