// The product for one tile, over a range of steps of TILE_K. Shared memory is a ring of STAGES steps.
#pragma once
#include "tile_copy.h"
#include "unit.h"

namespace gemm {

DEVICE void multiply_tile(Sums& sums, const Problem& problem, Tile tile, int first_step, int end_step) {
    // A stage is refilled only when the unit has finished reading it.
    constexpr int AHEAD = STAGES - 1 - unit::IN_FLIGHT;
    int k = first_step * TILE_K, k_end = smaller(end_step * TILE_K, problem.k);
    CopyA a(problem.a, tile.batch, tile.row, problem.m, k, k_end);
    CopyB b(problem.b, tile.batch, tile.column, problem.n, k, k_end);
    Position origin = unit::wave_origin();
    clear(sums);

#pragma unroll 1
    for (int stage = 0; stage < AHEAD; ++stage) {
        a.start(stage_of_a(stage));
        b.start(stage_of_b(stage));
        a.finish(stage_of_a(stage));
        b.finish(stage_of_b(stage));
        close_copy_group();
    }

    unsigned reading = 0, filling = AHEAD;
#pragma unroll 1
    for (int step = first_step; step < end_step; ++step) {
        await_copy_groups<AHEAD - 1>();
        unit::release_writes();
        __syncthreads();
        a.start(stage_of_a(filling));
        b.start(stage_of_b(filling));
#pragma unroll
        for (unsigned k = 0; k < TILE_K; k += unit::DEPTH)
            unit::multiply(sums, stage_of_a(reading), stage_of_b(reading), k, origin);
        a.finish(stage_of_a(filling));
        b.finish(stage_of_b(filling));
        close_copy_group();
        unit::await_products<unit::IN_FLIGHT>(sums);
        reading = reading + 1 == STAGES ? 0 : reading + 1;
        filling = filling + 1 == STAGES ? 0 : filling + 1;
    }

    unit::await_products<0>(sums);
    await_copy_groups<0>();
    __syncthreads();
}

}  // namespace gemm
