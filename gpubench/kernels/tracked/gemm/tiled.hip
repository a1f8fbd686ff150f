// One block per tile of D, or `splits` blocks that each take an equal part of K.
#include "epilogue.h"
#include "main_loop.h"
#include "reduction.h"

using namespace gemm;

extern "C" __global__ void __launch_bounds__(THREADS) tiled(Problem problem, int tiles, int splits) {
    int index = blockIdx.x % tiles, split = blockIdx.x / tiles;
    Tile tile = locate_tile(problem, index);
    i64 steps = pieces(problem.k, TILE_K);
    Sums sums;
    multiply_tile(sums, problem, tile, steps * split / splits, steps * (split + 1) / splits);
    // The block that starts last is likely to end last, and number 0 is the cheapest to end with.
    if (reduction::REDUCTION(sums, problem, {index * splits, splits - 1 - split, splits}))
        epilogue::write_tile(sums, problem, tile);
}
