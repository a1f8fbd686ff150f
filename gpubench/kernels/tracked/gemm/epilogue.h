// D = alpha * sums + beta * C. The sums pass through shared memory, so that neighbouring threads write
// neighbouring elements whatever the unit's layout and D's.
#pragma once
#include "unit.h"

namespace gemm::epilogue {

// A line is a column of a column-major D, or a row of a row-major one.
constexpr unsigned LINES = D_COLUMN_MAJOR ? TILE_N : TILE_M, LENGTH = D_COLUMN_MAJOR ? TILE_M : TILE_N;
constexpr unsigned PITCH = LENGTH + 4;  // starts neighbouring lines in different banks
constexpr unsigned WIDTH = D_ALIGNED ? 4 : 1;

__device__ constexpr unsigned lines_that_fit(unsigned lines) {
    return lines * PITCH * sizeof(Accumulator) <= SHARED_BYTES ? lines : lines_that_fit(lines / 2);
}
constexpr unsigned PASS_LINES = lines_that_fit(LINES);

DEVICE Accumulator* staged(unsigned line, unsigned position) {
    return reinterpret_cast<Accumulator*>(shared_memory) + line * PITCH + position;
}

DEVICE void stage(const Sums& sums, unsigned pass) {
    Position origin = unit::wave_origin();
#pragma unroll
    for (unsigned i = 0; i < SUMS_PER_THREAD; ++i) {
        Position at = unit::position_of_sum(i);
        unsigned row = origin.row + at.row, column = origin.column + at.column;
        unsigned line = (D_COLUMN_MAJOR ? column : row) - pass * PASS_LINES;
        if (PASS_LINES == LINES || line < PASS_LINES) *staged(line, D_COLUMN_MAJOR ? row : column) = sums[i];
    }
}

template <class T>
DEVICE T* address(Matrix<T> matrix, int batch, int line, int position) {
    return matrix.data + batch * matrix.stride + line * matrix.ld + position;
}

DEVICE void write(const Problem& problem, int batch, int line, int position, const Accumulator* staged) {
    auto sums = *reinterpret_cast<const Vector<Accumulator, WIDTH>*>(staged);
    Vector<C_TYPE, WIDTH> c;
    Vector<D_TYPE, WIDTH> d;
    if (READS_C) c = *reinterpret_cast<const Vector<C_TYPE, WIDTH>*>(address(problem.c, batch, line, position));
#pragma unroll
    for (unsigned i = 0; i < WIDTH; ++i) {
        Accumulator value = Accumulator(problem.alpha) * sums.values[i];
        if (READS_C) value = value + Accumulator(problem.beta) * convert<Accumulator>(c.values[i]);
        d.values[i] = convert<D_TYPE>(value);
    }
    *reinterpret_cast<Vector<D_TYPE, WIDTH>*>(address(problem.d, batch, line, position)) = d;
}

DEVICE void write_tile(const Sums& sums, const Problem& problem, Tile tile) {
    int first_line = D_COLUMN_MAJOR ? tile.column : tile.row, lines = D_COLUMN_MAJOR ? problem.n : problem.m;
    int first_position = D_COLUMN_MAJOR ? tile.row : tile.column, length = D_COLUMN_MAJOR ? problem.m : problem.n;
#pragma unroll 1
    for (unsigned pass = 0; pass < LINES / PASS_LINES; ++pass, first_line += PASS_LINES) {
        stage(sums, pass);
        __syncthreads();
#pragma unroll 4
        for (unsigned i = threadIdx.x * WIDTH; i < PASS_LINES * LENGTH; i += THREADS * WIDTH) {
            int line = first_line + i / LENGTH, position = first_position + i % LENGTH;
            if (line < lines && position < length)
                write(problem, tile.batch, line, position, staged(i / LENGTH, i % LENGTH));
        }
        __syncthreads();
    }
}

}  // namespace gemm::epilogue
