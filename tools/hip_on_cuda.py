"""The HIP back end on an NVIDIA card, through the stand-in library: does it conform, and do its times agree?

Needs an NVIDIA GPU, the CUDA toolkit's headers, g++ and both extras. It says nothing about AMD's timings.
"""

import argparse
import os
import statistics
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from gpubench.measure.worker import Setup, Worker  # noqa: E402
from gpubench.model.case import Case, KernelRef, Method  # noqa: E402
from gpubench.model.gemm import Gemm  # noqa: E402
from gpubench.model.problems import Memory  # noqa: E402
from gpubench.model.results import CaseFailed  # noqa: E402
from tests.support import standin  # noqa: E402

TARGET = 0.02
STREAM = KernelRef("gpubench/kernels/tracked/stream.py")
CASES = [
    Case("stream", Memory("copy", 8 << 20), STREAM),
    Case("stream", Memory("triad", 64 << 20), STREAM),
    Case("memcpy", Memory("copy", 32 << 20, source="pinned"), KernelRef("memcpy")),
    Case("blas", Gemm(1024, 1024, 1024, dtype="f16", trans="TN"), KernelRef("blas")),
    Case("blas", Gemm(4096, 16, 4096, dtype="f16", trans="TN"), KernelRef("blas")),
    Case("blas", Gemm(4096, 4096, 4096, dtype="f16", trans="TN"), KernelRef("blas")),
    Case("blaslt", Gemm(4096, 4096, 4096, dtype="fp8", trans="TN", scales="ab"), KernelRef("blaslt")),
]


def conforms(targets):
    """Runs one pytest per target, all at once."""
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-rf", "-p", "no:cacheprovider"]
    runs = [
        subprocess.Popen(
            [*command, "tests/devices/conformance", "-k", target], cwd=ROOT, stdout=subprocess.PIPE, text=True
        )
        for target in targets
    ]
    outputs = [run.communicate()[0] for run in runs]
    for target, output in zip(targets, outputs, strict=True):
        print(f"Conformance, {target}:\n{output[-3500:]}")
    return all(run.returncode == 0 for run in runs) and all(" passed" in output for output in outputs)


def one_pair(hip, cuda, case):
    """Seconds on each back end, and the median ratio of turns taken in ABBA order."""
    times = {hip: [], cuda: []}
    for worker in times:
        worker.prepare(case, verify=False)
    for turn in range(8):
        for worker in (hip, cuda) if turn % 2 else (cuda, hip):
            times[worker].append(statistics.median(worker.sample(3)))
    ratios = [ours / theirs for ours, theirs in zip(times[hip], times[cuda], strict=True)]
    return statistics.median(times[hip]), statistics.median(times[cuda]), statistics.median(ratios)


def agrees(pairs, timers, backends=("hip", "cuda")):
    cases = [replace(case, method=Method(timer=timer)) for timer in timers for case in CASES]
    results = {case: [] for case in cases}
    for _ in range(pairs):
        with Worker(Setup(backends[0], ROOT, ROOT)) as hip, Worker(Setup(backends[1], ROOT, ROOT)) as cuda:
            device = cuda.info.name
            for case in cases:
                try:
                    results[case].append(one_pair(hip, cuda, case))
                except CaseFailed as failure:
                    print(f"{case.id}: {failure}")
    print(f"{device}, medians of {pairs} pairs of processes\n{'HIP µs':>10}{'CUDA µs':>10}{'ratio':>8}  case")
    distances = []
    for case, rows in results.items():
        if rows:
            hip_s, cuda_s, ratio = map(statistics.median, zip(*rows, strict=True))
            distances.append(abs(ratio - 1))
            print(f"{hip_s * 1e6:10.2f}{cuda_s * 1e6:10.2f}{ratio:8.4f}  {case.id}")
    print(f"Largest distance {max(distances, default=1):.2%}; the target is {TARGET:.0%}.")
    return len(distances) == len(cases) and max(distances) <= TARGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3, help="pairs of processes to time; 0 times nothing")
    parser.add_argument("--timers", nargs="+", default=["graph", "batch"])
    parser.add_argument("--conform", nargs="*", default=["forwarded", "nvidia"], metavar="TARGET")
    arguments = parser.parse_args()
    os.environ.update(standin.forwarding_environment())
    results = [conforms(arguments.conform), not arguments.pairs or agrees(arguments.pairs, arguments.timers)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
