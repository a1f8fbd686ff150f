// Brings A or B from global to shared memory, one step along K at a time. Past the edges it gives zeros.
#pragma once
#include "shared_tile.h"

namespace gemm {

#if defined(GPUBENCH_CUDA) && __CUDA_ARCH__ >= 800
constexpr bool HAS_ASYNC_COPY = true;

DEVICE void copy_async(void* to, const void* from, bool inside) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
                 "r"(inside ? 16 : 0) : "memory");
}

DEVICE void close_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int PENDING>
DEVICE void await_copy_groups() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
#else
constexpr bool HAS_ASYNC_COPY = false;

DEVICE void copy_async(void*, const void*, bool) {}

DEVICE void close_copy_group() {}

template <int PENDING>
DEVICE void await_copy_groups() {}
#endif

// `start` sets the loads going and `finish` completes them, so the arithmetic between hides their
// latency. ALIGNED means that every chunk starts on its own boundary and lies on one side of the edge.
template <class Shared, class Source, bool ALIGNED>
class TileCopy {
    static constexpr unsigned CHUNK = Shared::CHUNK;
    static constexpr unsigned PER_LINE = Shared::LENGTH / CHUNK;
    static constexpr unsigned CHUNKS = Shared::LINES * PER_LINE;
    static constexpr unsigned PER_THREAD = (CHUNKS + THREADS - 1) / THREADS;
    static constexpr bool ASYNC = HAS_ASYNC_COPY && ALIGNED && IS_SAME<Source, SHARED_TYPE>;
    static constexpr unsigned PACKING = 8 * sizeof(Source) / BITS<Source>;
    using Packed = Vector<Source, CHUNK / PACKING>;

    const Source* data;
    i64 ld, origin;  // of this thread's first chunk in the current step
    int indices_left, k_left;
    Packed packed[PER_THREAD];                // in flight when aligned
    typename Shared::Chunk ready[PER_THREAD];  // in flight when not

    // A thread's chunk i is at (first_line + line_of(i), first_position + position_of(i)).
    static DEVICE int first_line() { return threadIdx.x / PER_LINE; }
    static DEVICE int first_position() { return threadIdx.x % PER_LINE * CHUNK; }
    static DEVICE int line_of(unsigned i) { return i * THREADS / PER_LINE; }
    static DEVICE int position_of(unsigned i) { return i * THREADS % PER_LINE * CHUNK; }
    static DEVICE bool is_idle() { return CHUNKS < THREADS && threadIdx.x >= CHUNKS; }

    static DEVICE typename Shared::Chunk& destination(Shared tile, unsigned i) {
        return tile.chunk(first_line() + line_of(i), first_position() + position_of(i));
    }

    DEVICE bool is_inside(int line, int position) const {
        return Shared::K_MAJOR ? line < indices_left && position < k_left
                               : line < k_left && position < indices_left;
    }

  public:
    // Covers the rows of A, or columns of B, from `index`, and K from `k` up to `k_end`.
    DEVICE TileCopy(Matrix<const Source> matrix, int batch, int index, int index_end, int k, int k_end)
        : data(matrix.data), ld(matrix.ld) {
        index += Shared::K_MAJOR ? first_line() : first_position();
        k += Shared::K_MAJOR ? first_position() : first_line();
        origin = batch * matrix.stride + (Shared::K_MAJOR ? index * ld + k : k * ld + index);
        indices_left = index_end - index;
        k_left = k_end - k;
    }

    DEVICE void start(Shared tile) {
        if (is_idle()) return;
#pragma unroll
        for (unsigned i = 0; i < PER_THREAD; ++i) {
            i64 offset = origin + line_of(i) * ld + position_of(i);
            if constexpr (ALIGNED) {
                auto from = reinterpret_cast<const Packed*>(data + (offset >> (PACKING - 1)));
                bool inside = is_inside(line_of(i), position_of(i));
                if constexpr (ASYNC) copy_async(&destination(tile, i), from, inside);
                else packed[i] = read_or_zero(from, inside);
            } else {
#pragma unroll
                for (unsigned j = 0; j < CHUNK; ++j) {
                    bool inside = is_inside(line_of(i), position_of(i) + j);
                    ready[i].values[j] = inside ? convert<SHARED_TYPE>(element(data, offset + j)) : SHARED_TYPE{};
                }
            }
        }
    }

    DEVICE void finish(Shared tile) {
        origin += Shared::K_MAJOR ? TILE_K : TILE_K * ld;
        k_left -= TILE_K;
        if (ASYNC || is_idle()) return;
#pragma unroll
        for (unsigned i = 0; i < PER_THREAD; ++i) {
            if constexpr (ALIGNED) {
#pragma unroll
                for (unsigned j = 0; j < CHUNK; ++j)
                    ready[i].values[j] = convert<SHARED_TYPE>(element(packed[i].values, j));
            }
            destination(tile, i) = ready[i];
        }
    }
};

using CopyA = TileCopy<TileA, A_TYPE, A_ALIGNED>;
using CopyB = TileCopy<TileB, B_TYPE, B_ALIGNED>;

}  // namespace gemm
