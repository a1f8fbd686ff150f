"""Our tiled and stream-K GEMMs beside the vendor's BLAS and a Triton matmul, and the time that tuning takes.

    python tools/gemm_targets.py

Needs an H100 or H200, PyTorch and Triton. Every kernel is verified and tuned on each shape; the best of each
are then measured side by side in fresh processes. It takes about two minutes, and exits with 1 if a target
is missed.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from gpubench.measure.worker import Setup, Worker
from gpubench.suite import load_suite

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 3
SQUARE = "4096x4096x4096"
# In tiles of 128 x 256 on 132 compute units: one wave and four tiles, at two depths; a seventh of a wave.
BADLY_FILLED = ("2176x2048x8192", "2176x2048x16384", "768x768x16384")

SIDE_BY_SIDE = """\
defaults:
  gemm:
    dtype: f16
    trans: TN
    sizes: [[4096, 4096, 4096], [2176, 2048, 8192], [2176, 2048, 16384], [768, 768, 16384]]
benchmarks:
  - {name: blas, kernel: blas}
  - name: triton
    kernel: tools/peers/triton_tiled.py
    groups:
      - - {TILE_M: 128, TILE_N: 256, STAGES: [3, 4]}
        - {TILE_M: 256, TILE_N: 128, STAGES: 4}
        - {TILE_M: 128, TILE_N: 128, STAGES: [3, 5]}
        - {TILE_M: 128, TILE_N: 64, STAGES: 8}
  - name: tiled
    kernel: gpubench/kernels/tracked/tiled.py
    fork: {TILE_M: [64, 128, 256], TILE_N: [32, 64, 128, 256], TILE_K: [64, 128], STAGES: [3, 4, 6, 8]}
  - {name: tiled.default, kernel: gpubench/kernels/tracked/tiled.py}
  - {name: tiled.mma, kernel: gpubench/kernels/tracked/tiled.py, params: {UNIT: mma}}
  - name: stream_k
    kernel: gpubench/kernels/tracked/stream_k.py
    fork: {TILE_M: 128, TILE_N: [128, 256], REDUCTION: [linear, tree, atomic]}
  - {name: stream_k.default, kernel: gpubench/kernels/tracked/stream_k.py}
"""

HUNDRED = """\
benchmarks:
  - name: tiled
    kernel: tracked/tiled.py
    gemm: {dtype: f16, trans: TN, sizes: [4096, 4096, 4096]}
    fork: {UNIT: [wgmma, mma], TILE_K: [16, 32], STAGES: [2, 3, 4, 5, 6]}
    groups:
      - - {TILE_M: 64, TILE_N: 128}
        - {TILE_M: 128, TILE_N: [64, 128, 256]}
        - {TILE_M: 256, TILE_N: 128}
"""


def side_by_side(folder):
    """Seconds by shape and benchmark."""
    (folder / "suite.yaml").write_text(SIDE_BY_SIDE)
    cases = sorted(load_suite(folder / "suite.yaml", ROOT).cases(), key=lambda case: case.problem.label)
    screened, rounds = defaultdict(dict), defaultdict(list)
    for case, time_s in measure(cases):
        screened[case.problem, case.benchmark][case] = time_s
    best = [min(times, key=times.get) for times in screened.values()]
    for number in range(ROUNDS):
        for case, time_s in measure(best[:: -1 if number % 2 else 1]):
            rounds[case].append(time_s)
    times = {}
    for case, rounds_s in rounds.items():
        shape = f"{case.problem.m}x{case.problem.n}x{case.problem.k}"
        time_s = times[shape, case.benchmark] = statistics.median(rounds_s)
        rate, share = case.problem.flops / time_s / 1e12, times[shape, "blas"] / time_s
        print(f"{time_s * 1e6:8.1f} µs {rate:6.0f} TFLOP/s {share:6.1%} of BLAS  {case.id}")
    return times


def measure(cases):
    with Worker(Setup("cuda", ROOT, ROOT), share_inputs=True) as worker:
        worker.compile_ahead(cases)
        for case in cases:
            measurement = worker.measure(case)
            if measurement.status == "ok":
                yield case, measurement.time_s
            elif measurement.status != "unsupported":
                sys.exit(f"{case.id} is {measurement.status}: {measurement.reason}")


def tuning_times(folder):
    """Seconds for the real command, with empty caches and then again."""
    project = folder / "project"
    shutil.copytree(ROOT / "gpubench/kernels/tracked", project / "tracked")
    (project / "benchmarks").mkdir()
    (project / "benchmarks/suite.yaml").write_text(HUNDRED)
    (project / "asv.conf.json").write_text('{"version": 1, "repo": "."}')
    identity = ("-c", "user.name=gpubench", "-c", "user.email=gpubench@example.invalid")
    for arguments in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Add the kernels")):
        subprocess.run(["git", *arguments], cwd=project, check=True)
    caches = {"XDG_CACHE_HOME": str(folder / "cache"), "CUDA_CACHE_PATH": str(folder / "cuda")}
    for state in ("empty", "filled"):
        start = time.perf_counter()
        command = [sys.executable, "-m", "gpubench", "tune", "--json"]
        output = subprocess.check_output(command, cwd=project, env=os.environ | caches)
        elapsed_s, found = time.perf_counter() - start, json.loads(output)
        passed = sum(candidate["verified"] for candidate in found["problems"][0]["head"])
        print(f"{passed} configurations tuned in {elapsed_s:.1f} s with the cache {state}")
        print(f"  on {found['device']} with {os.cpu_count()} cores; best: {found['problems'][0]['best']}")
        yield elapsed_s if passed == 100 else float("inf")


def main():
    with tempfile.TemporaryDirectory() as folder:
        times = side_by_side(Path(folder))
        first_s, _ = tuning_times(Path(folder))
    gains = {shape: times[shape, "tiled"] / times[shape, "stream_k"] for shape in BADLY_FILLED}
    for shape, gain in gains.items():
        print(f"stream-K is {gain:.3f} times as fast as the best unsplit tiled kernel at {shape}")
    blas_s, tiled_s, stream_k_s = (times[SQUARE, name] for name in ("blas", "tiled", "stream_k"))
    targets = [
        (f"tiled's share of BLAS at {SQUARE}", blas_s / tiled_s, ">=", 0.6),
        ("stream-K's speed-up on the best of those shapes", max(gains.values()), ">=", 1.4),
        (f"stream-K's time over tiled's at {SQUARE}", stream_k_s / tiled_s, "<=", 1.1),
        ("seconds to tune 100 configurations", first_s, "<=", 60),
    ]
    missed = False
    for name, value, relation, bound in targets:
        holds = value >= bound if relation == ">=" else value <= bound
        missed |= not holds
        print(f"{'holds ' if holds else 'MISSED'} {name}: {value:.3g} {relation} {bound}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
