// Adds up the sums of the blocks that share a tile.
//
// No block ever waits for another: it leaves its sums in the workspace and counts itself in, and the
// one that arrives last carries on. So any number of blocks, in any order, cannot deadlock. The last
// one also puts back the zeros that the next launch needs.
#pragma once
#include "problem.h"

namespace gemm::reduction {

// This block is number `index` of the `count` that share a tile. They own the slots from `first_slot`.
struct Share {
    int first_slot, index, count;
};

constexpr unsigned WIDTH = smaller<unsigned>(16 / sizeof(Accumulator), SUMS_PER_THREAD);
using Piece = Vector<Accumulator, WIDTH>;

// Sums keep their thread's order, which every block has alike, so all accesses coalesce.
template <class Action>
DEVICE void for_each_piece(Sums& sums, const Problem& problem, int slot, Action action) {
    Piece* pieces = reinterpret_cast<Piece*>(problem.partials + i64(slot) * TILE_M * TILE_N) + threadIdx.x;
#pragma unroll
    for (unsigned i = 0; i < SUMS_PER_THREAD / WIDTH; ++i) action(sums + i * WIDTH, pieces[i * THREADS]);
}

DEVICE void store(Sums& sums, const Problem& problem, int slot) {
    for_each_piece(sums, problem, slot, [](Accumulator* own, Piece& stored) {
        Piece piece;
#pragma unroll
        for (unsigned i = 0; i < WIDTH; ++i) piece.values[i] = own[i];
        stored = piece;
    });
}

DEVICE void add(Sums& sums, const Problem& problem, int slot) {
    for_each_piece(sums, problem, slot, [](Accumulator* own, Piece& stored) {
        Piece piece = stored;
#pragma unroll
        for (unsigned i = 0; i < WIDTH; ++i) own[i] += piece.values[i];
    });
}

// Whether all the `others` have arrived at a counter. With `arrive`, this block counts itself in.
DEVICE bool is_last(const Problem& problem, int slot, unsigned others, bool arrive) {
    bool& answer = *reinterpret_cast<bool*>(shared_memory);
    if (arrive) {
        __threadfence();
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        answer = atomicAdd(problem.arrivals + slot, unsigned(arrive)) == others;
        if (answer) atomicExch(problem.arrivals + slot, 0u);
    }
    __syncthreads();
    bool last = answer;
    if (last) __threadfence();
    __syncthreads();
    return last;
}

// Each returns true in the one block whose sums are then the tile's. Each looks at the counter before
// it writes: a block that is already the last keeps its sums in registers.

// One block adds the others' sums in turn. The order is fixed, so the result is too.
DEVICE bool linear(Sums& sums, const Problem& problem, Share share) {
    int next = 1;
    if (share.index != 0 || !is_last(problem, share.first_slot, share.count - 1, false)) {
        store(sums, problem, share.first_slot + share.index);
        if (!is_last(problem, share.first_slot, share.count - 1, true)) return false;
        clear(sums);
        next = 0;
    }
#pragma unroll 1
    for (; next < share.count; ++next) add(sums, problem, share.first_slot + next);
    return true;
}

// Runs of `span` blocks meet in pairs, and the later to arrive goes up a level. A run uses the slot of
// its first block. The pairs are fixed and addition commutes, so the result is fixed too.
DEVICE bool tree(Sums& sums, const Problem& problem, Share share) {
#pragma unroll 1
    for (int span = 1; span < share.count; span *= 2) {
        int own = share.index & -span, partner = own ^ span;
        if (partner >= share.count) continue;
        int meeting = share.first_slot + (own | span);
        if (!is_last(problem, meeting, 1, false)) {
            store(sums, problem, share.first_slot + own);
            if (!is_last(problem, meeting, 1, true)) return false;
        }
        add(sums, problem, share.first_slot + partner);
    }
    return true;
}

template <class T, unsigned COUNT>
DEVICE void add_atomically(Vector<T, COUNT>& total, const T* own) {
#pragma unroll
    for (unsigned i = 0; i < COUNT; ++i) atomicAdd(total.values + i, own[i]);
}

#if defined(GPUBENCH_CUDA) && __CUDA_ARCH__ >= 900
DEVICE void add_atomically(Vector<float, 4>& total, const float* own) {
    asm volatile("red.global.add.v4.f32 [%0], {%1,%2,%3,%4};" ::"l"(&total), "f"(own[0]), "f"(own[1]),
                 "f"(own[2]), "f"(own[3]) : "memory");
}
#endif

// All add into one slot, in the accumulator's type and in no fixed order.
DEVICE bool atomic(Sums& sums, const Problem& problem, Share share) {
    int slot = share.first_slot;
    if (!is_last(problem, slot, share.count - 1, false)) {
        for_each_piece(sums, problem, slot, [](Accumulator* own, Piece& total) { add_atomically(total, own); });
        if (!is_last(problem, slot, share.count - 1, true)) return false;
        clear(sums);
    }
    add(sums, problem, slot);
    for_each_piece(sums, problem, slot, [](Accumulator*, Piece& total) { total = Piece{}; });
    return true;
}

// For a kernel that never shares a tile.
DEVICE bool none(Sums&, const Problem&, Share) { return true; }

}  // namespace gemm::reduction
