"""An operation that is neither a GEMM nor a copy, with its own inputs and reference, and a timed reset."""

from pathlib import Path

import numpy as np

import gpubench


def kernel(context):
    rows, columns = context.problem["rows"], context.problem["columns"]
    row_norms = context.compile(Path(__file__).with_suffix(".hip")).function("row_norms")
    grid = (rows, -(-columns // 256))
    return gpubench.Plan(
        lambda o: row_norms(grid, 256, o.norms, o.x, columns),
        reset=lambda o: context.zero(o.norms),
        operation=gpubench.Operation(
            inputs={"x": np.random.default_rng(0).standard_normal((rows, columns), np.float32)},
            outputs={"norms": ((rows,), np.float32)},
            reference=lambda x: {"norms": (x * x).sum(axis=1)},
            flops=2 * rows * columns,
        ),
    )
