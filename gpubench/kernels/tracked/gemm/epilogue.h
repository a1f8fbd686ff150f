// D = alpha * sums + beta * C. The sums pass through shared memory, so that neighbouring threads write
// neighbouring elements whatever the unit's layout and D's.
#pragma once
#include "unit.h"

namespace gemm::epilogue {

// A line is a column of a column-major D, or a row of a row-major one.
constexpr unsigned LINES = D_COLUMN_MAJOR ? TILE_N : TILE_M, LENGTH = D_COLUMN_MAJOR ? TILE_M : TILE_N;
constexpr unsigned PITCH = LENGTH + 4;  // starts neighbouring lines in different banks
constexpr unsigned WIDTH = D_ALIGNED ? 4 : 1;

__host__ __device__ constexpr unsigned lines_that_fit(unsigned lines) {
    return lines * PITCH * sizeof(Accumulator) <= SHARED_BYTES ? lines : lines_that_fit(lines / 2);
}
constexpr unsigned PASS_LINES = lines_that_fit(LINES);
constexpr unsigned PER_LINE = LENGTH / WIDTH, VECTORS = PASS_LINES * PER_LINE;
constexpr unsigned PER_THREAD = (VECTORS + THREADS - 1) / THREADS, GROUP = smaller(PER_THREAD, 16u);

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

// A thread's vectors of one pass. The first is at (line, position) of D, and the rest at fixed distances.
struct Cursor {
    int batch, line, position, lines_left, positions_left;

    static DEVICE int line_of(unsigned i) { return i * THREADS / PER_LINE; }
    static DEVICE int position_of(unsigned i) { return i * THREADS % PER_LINE * WIDTH; }

    DEVICE bool is_inside(unsigned i) const { return line_of(i) < lines_left && position_of(i) < positions_left; }

    template <class T>
    DEVICE T* address(Matrix<T> matrix, unsigned i) const {
        T* first = matrix.data + batch * matrix.stride + line * matrix.ld + position;
        return first + line_of(i) * matrix.ld + position_of(i);
    }
};

// All of C's loads come first: C may be D, so the compiler cannot move one above a store.
DEVICE void write_group(const Problem& problem, Cursor at, const Accumulator* staged_sums, unsigned first) {
    Vector<C_TYPE, WIDTH> c[GROUP];
    if constexpr (READS_C) {
#pragma unroll
        for (unsigned i = 0; i < GROUP; ++i) {
            auto from = reinterpret_cast<const Vector<C_TYPE, WIDTH>*>(at.address(problem.c, first + i));
            c[i] = read_or_zero(from, at.is_inside(first + i));
        }
    }
#pragma unroll
    for (unsigned i = 0; i < GROUP; ++i) {
        const Accumulator* from = staged_sums + at.line_of(first + i) * PITCH + at.position_of(first + i);
        auto sums = *reinterpret_cast<const Vector<Accumulator, WIDTH>*>(from);
        Vector<D_TYPE, WIDTH> d;
#pragma unroll
        for (unsigned j = 0; j < WIDTH; ++j) {
            Accumulator value = Accumulator(problem.alpha) * sums.values[j];
            if constexpr (READS_C) value += Accumulator(problem.beta) * convert<Accumulator>(c[i].values[j]);
            d.values[j] = convert<D_TYPE>(value);
        }
        if (at.is_inside(first + i)) *reinterpret_cast<Vector<D_TYPE, WIDTH>*>(at.address(problem.d, first + i)) = d;
    }
}

DEVICE void write_tile(const Sums& sums, const Problem& problem, Tile tile) {
    int own_line = threadIdx.x / PER_LINE, own_position = threadIdx.x % PER_LINE * WIDTH;
    int line = own_line + (D_COLUMN_MAJOR ? tile.column : tile.row);
    int position = own_position + (D_COLUMN_MAJOR ? tile.row : tile.column);
    int lines = D_COLUMN_MAJOR ? problem.n : problem.m, length = D_COLUMN_MAJOR ? problem.m : problem.n;
#pragma unroll 1
    for (unsigned pass = 0; pass < LINES / PASS_LINES; ++pass, line += PASS_LINES) {
        stage(sums, pass);
        __syncthreads();
        if (VECTORS >= THREADS || threadIdx.x < VECTORS) {
            Cursor at{tile.batch, line, position, lines - line, length - position};
#pragma unroll 1
            for (unsigned first = 0; first < PER_THREAD; first += GROUP)
                write_group(problem, at, staged(own_line, own_position), first);
        }
        __syncthreads();
    }
}

}  // namespace gemm::epilogue
