// CDNA's matrix cores: MFMA of 16 x 16 x 16. By AMD's instruction set manual, lane l holds
// A[l % 16][4 * (l / 16) + i], B[4 * (l / 16) + i][l % 16] and D[4 * (l / 16) + i][l % 16], for i < 4.
#pragma once
#include "synchronous.h"

namespace gemm::unit {

constexpr unsigned DEPTH = 16;

typedef _Float16 Halves __attribute__((vector_size(8)));
typedef short Shorts __attribute__((vector_size(8)));
typedef float Floats __attribute__((vector_size(16)));

template <class Shared>
DEVICE Shorts load_fragment(Shared tile, unsigned index, unsigned k) {
    index += lane() % 16;
    k += lane() / 16 * 4;
    Vector<SHARED_TYPE, 4> fragment;
    if constexpr (Shared::K_MAJOR) {
        fragment = reinterpret_cast<const Vector<SHARED_TYPE, 4>&>(tile.at(index, k));
    } else {
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) fragment.values[i] = tile.at(index, k + i);
    }
    return __builtin_bit_cast(Shorts, fragment);
}

DEVICE void mfma(float* d, Shorts a, Shorts b) {
    Floats sums = {d[0], d[1], d[2], d[3]};
    if constexpr (IS_SAME<SHARED_TYPE, f16>) {
        Halves a_halves = __builtin_bit_cast(Halves, a), b_halves = __builtin_bit_cast(Halves, b);
        sums = __builtin_amdgcn_mfma_f32_16x16x16f16(a_halves, b_halves, sums, 0, 0, 0);
    } else {
        sums = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, sums, 0, 0, 0);
    }
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) d[i] = sums[i];
}

DEVICE void multiply(Sums& sums, TileA a, TileB b, unsigned k, Position origin) {
    Shorts rows[ROWS / 16], columns[COLUMNS / 16];
#pragma unroll
    for (unsigned i = 0; i < ROWS / 16; ++i) rows[i] = load_fragment(a, origin.row + 16 * i, k);
#pragma unroll
    for (unsigned j = 0; j < COLUMNS / 16; ++j) columns[j] = load_fragment(b, origin.column + 16 * j, k);
#pragma unroll
    for (unsigned i = 0; i < ROWS / 16; ++i)
#pragma unroll
        for (unsigned j = 0; j < COLUMNS / 16; ++j) mfma(sums + (i * COLUMNS / 16 + j) * 4, rows[i], columns[j]);
}

DEVICE Position position_of_sum(unsigned i) {
    unsigned block = i / 4;
    return {block / (COLUMNS / 16) * 16 + lane() / 16 * 4 + i % 4, block % (COLUMNS / 16) * 16 + lane() % 16};
}

}  // namespace gemm::unit
