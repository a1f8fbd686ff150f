"""A team's own benchmark program. It times NumPy's GEMM and prints Google Benchmark's JSON."""

import json
import timeit

import numpy as np


def repetitions(size):
    a, b = np.random.default_rng(0).random((2, size, size), dtype=np.float32)
    for elapsed_s in timeit.repeat(lambda: a @ b, number=20, repeat=5):
        yield {"name": f"sgemm/{size}", "real_time": elapsed_s / 20, "time_unit": "s"}


print(json.dumps({"benchmarks": [row for size in (128, 256) for row in repetitions(size)]}))
