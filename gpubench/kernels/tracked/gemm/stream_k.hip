// Stream-K (Osama and others, 2023): tiles that would leave the last wave part empty are laid end to
// end, and their steps along K are cut into equal runs, one per block.
#include "epilogue.h"
#include "main_loop.h"
#include "reduction.h"

using namespace gemm;

// The jobs are `whole_tiles` tiles, then `runs` runs through the `streamed_tiles` that follow them.
struct Schedule {
    int whole_tiles, streamed_tiles, runs, steps;  // steps in one tile

    DEVICE i64 streamed_steps() const { return i64(streamed_tiles) * steps; }

    // Where a job starts, counted in steps through all tiles.
    DEVICE i64 start_of(int job) const {
        if (job <= whole_tiles) return i64(job) * steps;
        return i64(whole_tiles) * steps + streamed_steps() * (job - whole_tiles) / runs;
    }

    DEVICE int run_holding(i64 streamed_step) const { return ((streamed_step + 1) * runs - 1) / streamed_steps(); }

    // Each run goes on from the tile where the last one stopped, so tile + run numbers a slot of its own.
    DEVICE reduction::Share share_of(int tile, int job) const {
        i64 start = i64(tile - whole_tiles) * steps;
        int first = run_holding(start), last = run_holding(start + steps - 1);
        return {tile - whole_tiles + first, last - (job - whole_tiles), last - first + 1};
    }
};

// With a block per job the loop runs once. A persistent grid has fewer blocks, which go round it.
extern "C" __global__ void __launch_bounds__(THREADS)
    stream_k(Problem problem, int whole_tiles, int streamed_tiles, int runs) {
    Schedule schedule{whole_tiles, streamed_tiles, runs, pieces(problem.k, TILE_K)};
    for (int job = blockIdx.x; job < whole_tiles + runs; job += gridDim.x) {
        i64 start = schedule.start_of(job), end = schedule.start_of(job + 1);
        // Last tile first: all blocks then begin at k = 0 and end at k = K, and stay close enough in
        // between to share their inputs in the L2 cache.
        while (start < end) {
            int index = (end - 1) / schedule.steps;
            i64 tile_start = i64(index) * schedule.steps;
            int first_step = start > tile_start ? start - tile_start : 0, end_step = end - tile_start;
            Tile tile = locate_tile(problem, index);
            Sums sums;
            multiply_tile(sums, problem, tile, first_step, end_step);
            bool is_whole = end_step - first_step == schedule.steps;
            if (is_whole || reduction::REDUCTION(sums, problem, schedule.share_of(index, job)))
                epilogue::write_tile(sums, problem, tile);
            end = tile_start;
        }
    }
}
