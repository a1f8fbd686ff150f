// NVIDIA's tensor cores from Ampere on: ldmatrix, and mma.sync of 16 x 8 x 16.
#pragma once
#include "synchronous.h"

namespace gemm::unit {

constexpr unsigned DEPTH = 16;

// 16 rows of A, or columns of B, by 16 along K, as four 8 x 8 blocks. Each lane gives the address of
// one line of one block. The blocks come in the order that mma takes, or each would cost a move.
template <bool K_FIRST, class Shared>
DEVICE void load_fragment(unsigned (&blocks)[4], Shared tile, unsigned index, unsigned k) {
    unsigned block = lane() / 8, line = lane() % 8;
    index += (K_FIRST ? block / 2 : block % 2) * 8 + (Shared::K_MAJOR ? line : 0);
    k += (K_FIRST ? block % 2 : block / 2) * 8 + (Shared::K_MAJOR ? 0 : line);
#define LDMATRIX(order)                                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])   \
                 : "r"(shared_address(&tile.at(index, k)))                              \
                 : "memory")
    if constexpr (Shared::K_MAJOR) LDMATRIX("");
    else LDMATRIX(".trans");
}

DEVICE void mma(float* d, const unsigned (&a)[4], const unsigned* b) {
#define MMA(type)                                                                                           \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, " \
        "{%0,%1,%2,%3};"                                                                                    \
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                    \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if constexpr (IS_SAME<SHARED_TYPE, f16>) MMA("f16");
    else MMA("bf16");
}

DEVICE void multiply(Sums& sums, TileA a, TileB b, unsigned k, Position origin) {
    unsigned rows[ROWS / 16][4], columns[COLUMNS / 16][4];
#pragma unroll
    for (unsigned i = 0; i < ROWS / 16; ++i) load_fragment<false>(rows[i], a, origin.row + 16 * i, k);
#pragma unroll
    for (unsigned j = 0; j < COLUMNS / 16; ++j) load_fragment<true>(columns[j], b, origin.column + 16 * j, k);
#pragma unroll
    for (unsigned j = 0; j < COLUMNS / 8; ++j)
#pragma unroll
        for (unsigned i = 0; i < ROWS / 16; ++i)
            mma(sums + (i * COLUMNS / 8 + j) * 4, rows[i], columns[j / 2] + j % 2 * 2);
}

DEVICE Position position_of_sum(unsigned i) {
    unsigned block = i / (COLUMNS / 2), j = i % (COLUMNS / 2);
    return {16 * block + lane() / 4 + j / 2 % 2 * 8, j / 4 * 8 + lane() % 4 * 2 + j % 2};
}

}  // namespace gemm::unit
