"""Do our kernels and vendor calls reach the speed of the driver's copy and of PyTorch?

Needs a GPU and PyTorch. Both sides run under one timer, in one process, in turns.
"""

import statistics
from pathlib import Path

from gpubench.measure.worker import Setup, Worker, survey
from gpubench.model.case import Case, KernelRef
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Memory
from gpubench.model.units import format_seconds

ROOT = Path(__file__).resolve().parents[1]
MIB = 1 << 20
TURNS = 2
STREAM, BLAS, MEMCPY = KernelRef("gpubench/kernels/tracked/stream.py"), KernelRef("blas"), KernelRef("memcpy")


def pairs():
    def against_pytorch(problem, ours, entry):
        return Case("ours", problem, ours), Case(entry, problem, KernelRef("tools/peers/pytorch.py", entry))

    driver_copy = Case("memcpy", Memory("copy", 512 * MIB), MEMCPY)
    for operation in ("copy", "triad"):
        yield Case("ours", Memory(operation, 512 * MIB), STREAM), driver_copy
    for size in (4096, 8192):
        shape = (size, size, size)
        for dtype in ("f16", "bf16"):
            yield against_pytorch(Gemm(*shape, dtype=dtype, trans="NT", layout="RRR"), BLAS, "matmul")
        fp8 = Gemm(*shape, dtype="fp8", d_type="bf16", trans="NT", layout="RRR", scales="ab")
        yield against_pytorch(fp8, BLAS, "scaled_mm")
    for end in ("source", "destination"):
        yield against_pytorch(Memory("copy", 256 * MIB, **{end: "pinned"}), MEMCPY, "transfer")


def main():
    info = survey(["hip", "cuda"])[0]
    print(f"{info.name}\n{'case':66} {'ours':>10} {'peer':>10} {'':10} of the peer's rate")
    with Worker(Setup(info.backend, ROOT, ROOT)) as worker:
        for ours, peer in pairs():
            taken = {ours: [], peer: []}
            for case in (ours, peer, peer, ours) * TURNS:
                taken[case].append(worker.measure(case, verify=not taken[case]))
            if failed := [m for side in taken.values() for m in side if m.status != "ok"]:
                print(f"{failed[0].case}: {failed[0].status}: {failed[0].reason}")
                continue
            ours_s, peer_s = (statistics.median(m.time_s for m in side) for side in taken.values())
            share = ours.problem.traffic_bytes / ours_s / (peer.problem.traffic_bytes / peer_s)
            times = f"{format_seconds(ours_s):>10} {format_seconds(peer_s):>10}"
            print(f"{ours.problem.label:66} {times} {peer.benchmark:10} {share:.1%}")


if __name__ == "__main__":
    main()
