"""A Triton matmul. Operands arrive as tensors without a copy, and the timed stream is already current."""

import torch  # noqa: F401  (Triton launches on PyTorch's current stream)
import triton
import triton.language as tl

import gpubench


@triton.jit
def matmul(a, b, d, k, a_row, a_column, b_row, b_column, d_row, d_column, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    depth = tl.arange(0, 64)
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, k, 64):
        left = tl.load(a + rows * a_row + (first + depth[None, :]) * a_column)
        right = tl.load(b + (first + depth[:, None]) * b_row + columns * b_column)
        total = tl.dot(left, right, total)
    tl.store(d + rows * d_row + columns * d_column, total.to(d.dtype.element_ty))


def kernel(context):
    problem, tile = context.problem, context.params["TILE"]
    if problem.m % tile or problem.n % tile or problem.k % 64:
        raise gpubench.Unsupported("this kernel takes only whole tiles")

    def launch(operands):
        a, b, d = operands.a.torch(), operands.b.torch(), operands.d.torch()
        grid = (problem.m // tile, problem.n // tile)
        matmul[grid](a, b, d, problem.k, *a.stride(), *b.stride(), *d.stride(), TILE=tile)

    return launch
