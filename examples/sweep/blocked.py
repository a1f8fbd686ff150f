"""A blocked matrix product for the CPU, so that the example runs anywhere."""

import numpy as np

import gpubench


def kernel(context):
    problem = context.problem
    if problem.alpha != 1 or problem.beta != 0 or problem.bias or problem.activation:
        raise gpubench.Unsupported("only D = A·B")
    tile_m, tile_n = context.params["TILE"]
    tiles = [
        (slice(row, row + tile_m), slice(column, column + tile_n))
        for row in range(0, problem.m, tile_m)
        for column in range(0, problem.n, tile_n)
    ]
    if context.params["ORDER"] == "columns":
        tiles.sort(key=lambda tile: tile[1].start)

    def launch(operands):
        a, b, d = operands.a.numpy(), operands.b.numpy(), operands.d.numpy()
        for rows, columns in tiles:
            np.matmul(a[..., rows, :], b[..., columns], out=d[..., rows, columns])

    return launch
