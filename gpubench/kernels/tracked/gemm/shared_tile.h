// One step of A or B in shared memory: EXTENT rows of A, or columns of B, by TILE_K.
#pragma once
#include "problem.h"

namespace gemm {

// A tile keeps the orientation of its operand, so that 16-byte chunks are copied as they are. Its
// lines are cut into panels of at most 128 bytes, and a line's chunks are permuted by the line's
// number, which spreads a column of chunks over all banks. This is also the layout that wgmma reads.
template <unsigned EXTENT, bool ALONG_K>
struct SharedTile {
    static constexpr bool K_MAJOR = ALONG_K;
    static constexpr unsigned LINES = K_MAJOR ? EXTENT : TILE_K;
    static constexpr unsigned LENGTH = K_MAJOR ? TILE_K : EXTENT;
    static constexpr unsigned CHUNK = 16 / sizeof(SHARED_TYPE);
    static constexpr unsigned PANEL_WIDTH = smaller<unsigned>(LENGTH * sizeof(SHARED_TYPE), 128);
    static constexpr unsigned PANEL_BYTES = LINES * PANEL_WIDTH;
    static constexpr unsigned BYTES = EXTENT * TILE_K * sizeof(SHARED_TYPE);
    using Chunk = Vector<SHARED_TYPE, CHUNK>;

    unsigned char* base;

    DEVICE Chunk& chunk(unsigned line, unsigned position) const {
        unsigned byte = position / CHUNK * 16;
        unsigned swizzle = line * PANEL_WIDTH / 128 % (PANEL_WIDTH / 16) * 16;
        unsigned offset = byte / PANEL_WIDTH * PANEL_BYTES + line * PANEL_WIDTH + (byte % PANEL_WIDTH ^ swizzle);
        return *reinterpret_cast<Chunk*>(base + offset);
    }

    // `index` is a row of A or a column of B.
    DEVICE const SHARED_TYPE& at(unsigned index, unsigned k) const {
        return K_MAJOR ? chunk(index, k).values[k % CHUNK] : chunk(k, index).values[index % CHUNK];
    }
};

using TileA = SharedTile<TILE_M, A_K_MAJOR>;
using TileB = SharedTile<TILE_N, B_K_MAJOR>;

DEVICE TileA stage_of_a(unsigned stage) { return {shared_memory + stage * TileA::BYTES}; }

DEVICE TileB stage_of_b(unsigned stage) { return {shared_memory + STAGES * TileA::BYTES + stage * TileB::BYTES}; }

#ifdef GPUBENCH_CUDA
DEVICE unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }
#endif

}  // namespace gemm
