"""The usual Triton matmul, with tiles numbered in bands for the L2 cache and every size open to tuning."""

import torch  # noqa: F401  (Triton launches on PyTorch's current stream)
import triton
import triton.language as tl

import gpubench


@triton.jit
def matmul(
    a, b, d, m, n, k, a_row, a_column, b_row, b_column, d_row, d_column,
    TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr, BAND: tl.constexpr,
):  # fmt: skip
    per_band = BAND * (n // TILE_N)
    band_row, within = tl.program_id(0) // per_band * BAND, tl.program_id(0) % per_band
    height = tl.minimum(BAND, m // TILE_M - band_row)
    rows = (band_row + within % height) * TILE_M + tl.arange(0, TILE_M)[:, None]
    columns = within // height * TILE_N + tl.arange(0, TILE_N)[None, :]
    left = a + rows * a_row + tl.arange(0, TILE_K)[None, :] * a_column
    right = b + tl.arange(0, TILE_K)[:, None] * b_row + columns * b_column
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for _ in range(k // TILE_K):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += TILE_K * a_column
        right += TILE_K * b_row
    tl.store(d + rows * d_row + columns * d_column, total.to(d.dtype.element_ty))


def kernel(context):
    problem, params = context.problem, context.params
    sizes, tile = (problem.m, problem.n, problem.k), (params["TILE_M"], params["TILE_N"], 64)
    if any(size % side for size, side in zip(sizes, tile, strict=True)):
        raise gpubench.Unsupported("this kernel takes only whole tiles")
    grid = (problem.m // tile[0] * (problem.n // tile[1]),)

    def launch(operands):
        a, b, d = operands.a.torch(), operands.b.torch(), operands.d.torch()
        strides = (*a.stride(), *b.stride(), *d.stride())
        matmul[grid](a, b, d, *sizes, *strides, *tile, 16, num_warps=8, num_stages=params["STAGES"])

    return launch
