// The portable unit: plain multiply-adds in the accumulator's type, on any chip.
#pragma once
#include "synchronous.h"

namespace gemm::unit {

constexpr unsigned DEPTH = TileA::CHUNK;

constexpr unsigned LANES_M = 8, LANES_N = WAVE_SIZE / LANES_M;
constexpr unsigned THREAD_ROWS = ROWS / LANES_M, THREAD_COLUMNS = COLUMNS / LANES_N;

// A lane's i-th row or column. They come in runs where those are neighbours in shared memory, so
// that a read takes a whole chunk in either orientation.
template <class Shared, unsigned LANES, unsigned COUNT>
DEVICE unsigned spread(unsigned lane, unsigned i) {
    constexpr unsigned RUN = Shared::K_MAJOR ? 1 : smaller(Shared::CHUNK, COUNT);
    return (i / RUN * LANES + lane) * RUN + i % RUN;
}

DEVICE unsigned row_of(unsigned i) { return spread<TileA, LANES_M, THREAD_ROWS>(lane() % LANES_M, i); }

DEVICE unsigned column_of(unsigned j) { return spread<TileB, LANES_N, THREAD_COLUMNS>(lane() / LANES_M, j); }

DEVICE void multiply(Sums& sums, TileA a, TileB b, unsigned k, Position origin) {
    Accumulator rows[THREAD_ROWS][DEPTH], columns[THREAD_COLUMNS][DEPTH];
#pragma unroll
    for (unsigned d = 0; d < DEPTH; ++d) {
#pragma unroll
        for (unsigned i = 0; i < THREAD_ROWS; ++i) rows[i][d] = a.at(origin.row + row_of(i), k + d);
#pragma unroll
        for (unsigned j = 0; j < THREAD_COLUMNS; ++j) columns[j][d] = b.at(origin.column + column_of(j), k + d);
    }
#pragma unroll
    for (unsigned d = 0; d < DEPTH; ++d)
#pragma unroll
        for (unsigned i = 0; i < SUMS_PER_THREAD; ++i)
            sums[i] += rows[i / THREAD_COLUMNS][d] * columns[i % THREAD_COLUMNS][d];
}

DEVICE Position position_of_sum(unsigned i) { return {row_of(i / THREAD_COLUMNS), column_of(i % THREAD_COLUMNS)}; }

}  // namespace gemm::unit
