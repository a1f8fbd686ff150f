// The problem, and its division into tiles of D. Sizes are arguments, so one binary serves every shape.
// Types, layouts and tile sizes are macros, which program.py defines.
#pragma once
#include "elements.h"

extern __shared__ __attribute__((aligned(1024))) unsigned char shared_memory[];

namespace gemm {

using Accumulator = ACCUMULATOR_TYPE;

constexpr unsigned THREADS = WAVES_M * WAVES_N * WAVE_SIZE;
constexpr unsigned SUMS_PER_THREAD = TILE_M * TILE_N / THREADS;

// A thread's part of a tile of D. The matrix unit decides which part.
using Sums = Accumulator[SUMS_PER_THREAD];

template <class T>
struct Matrix {
    T* data;
    i64 ld, stride;  // in elements
};

// Mirrored by Program.launch in program.py.
struct Problem {
    Matrix<const A_TYPE> a;
    Matrix<const B_TYPE> b;
    Matrix<const C_TYPE> c;
    Matrix<D_TYPE> d;
    Accumulator* partials;  // a tile of sums per slot
    unsigned* arrivals;     // a counter per slot, zero between launches
    double alpha, beta;
    int m, n, k, batch;
};

struct Position {
    unsigned row, column;
};

struct Tile {
    int batch, row, column;
};

template <class T>
__host__ __device__ constexpr T smaller(T a, T b) {
    return a < b ? a : b;
}

DEVICE int pieces(int length, int piece) { return (length - 1) / piece + 1; }

DEVICE void clear(Sums& sums) {
#pragma unroll
    for (unsigned i = 0; i < SUMS_PER_THREAD; ++i) sums[i] = Accumulator(0);
}

// Tiles are numbered column by column within bands of rows. Those that run together then cover a
// near square of D, and share their inputs in the L2 cache.
DEVICE Tile locate_tile(const Problem& problem, int index) {
    constexpr int BAND = 2048 / TILE_M;
    int rows = pieces(problem.m, TILE_M), columns = pieces(problem.n, TILE_N);
    int batch = index / (rows * columns), within_batch = index % (rows * columns);
    int band_row = within_batch / columns / BAND * BAND, within_band = within_batch - band_row * columns;
    int height = smaller(BAND, rows - band_row);
    return {batch, (band_row + within_band % height) * TILE_M, within_band / height * TILE_N};
}

}  // namespace gemm
