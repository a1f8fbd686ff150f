// Hopper's tensor cores. Four warps issue a product together, and it reads shared memory on its own time.
#pragma once
#include "../shared_tile.h"

namespace gemm::unit {

constexpr unsigned DEPTH = 16;
// Leaving a step unfinished takes a stage from the loads, which a short ring cannot spare.
constexpr int IN_FLIGHT = STAGES > 3;

constexpr unsigned GROUPS_M = WAVES_M / 4;
constexpr unsigned ROWS = TILE_M / GROUPS_M, COLUMNS = TILE_N / WAVES_N;  // of one group

DEVICE Position wave_origin() {
    // The shuffle shows the compiler that a warp agrees on this, so descriptors stay in uniform registers.
    unsigned group = __shfl_sync(~0u, threadIdx.x / 128, 0);
    return {group % GROUPS_M * ROWS, group / GROUPS_M * COLUMNS};
}

// The PTX manual's "matrix descriptor": start, panel to panel, eight lines to the next, swizzle width.
template <class Shared>
DEVICE unsigned long long describe(Shared tile, unsigned index, unsigned k) {
    constexpr unsigned long long PANEL_STEP = Shared::K_MAJOR ? 16 : Shared::PANEL_BYTES;
    constexpr unsigned long long LINES_STEP = 8 * Shared::PANEL_WIDTH;
    constexpr unsigned long long SWIZZLE = Shared::PANEL_WIDTH == 128 ? 1 : Shared::PANEL_WIDTH == 64 ? 2 : 3;
    unsigned start = shared_address(&tile.at(index, k)) & 0x3ffff;
    return start >> 4 | PANEL_STEP >> 4 << 16 | LINES_STEP >> 4 << 32 | SWIZZLE << 62;
}

// The instruction names each of its 8 to 128 accumulators. The descriptors are listed as outputs so
// that they keep the numbers %0 and %1 at every width.
#define NAMES_8 "%2,%3,%4,%5,%6,%7,%8,%9"
#define TEN(n) ",%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9"
#define NAMES_16 NAMES_8 ",%10,%11,%12,%13,%14,%15,%16,%17"
#define NAMES_32 NAMES_8 TEN(1) TEN(2) ",%30,%31,%32,%33"
#define NAMES_64 NAMES_8 TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) ",%60,%61,%62,%63,%64,%65"
#define NAMES_128 NAMES_8 TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) TEN(12)
#define SUMS_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS_8(i) SUMS_4(i), SUMS_4(i + 4)
#define SUMS_16(i) SUMS_8(i), SUMS_8(i + 8)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define SUMS_64(i) SUMS_32(i), SUMS_32(i + 32)
#define SUMS_128(i) SUMS_64(i), SUMS_64(i + 64)
#define TEXT(macro) QUOTED(macro)
#define QUOTED(word) #word
#define WGMMA(n, count)                                                                                 \
    if constexpr (N == n)                                                                               \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." TEXT(SHARED_TYPE) "." TEXT(SHARED_TYPE) \
                 " {" NAMES_##count "}, %0, %1, 1, 1, 1, 1 - " TEXT(A_K_MAJOR) ", 1 - " TEXT(B_K_MAJOR) ";" \
                 : "+l"(a), "+l"(b), SUMS_##count(0))

template <unsigned N>
DEVICE void wgmma(float* d, unsigned long long a, unsigned long long b) {
    WGMMA(16, 8);
    WGMMA(32, 16);
    WGMMA(64, 32);
    WGMMA(128, 64);
    WGMMA(256, 128);
}

// Keeps the compiler from moving other uses of the sums across the asynchronous products.
DEVICE void pin(Sums& sums) {
#pragma unroll
    for (unsigned i = 0; i < SUMS_PER_THREAD; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

DEVICE void release_writes() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void multiply(Sums& sums, TileA a, TileB b, unsigned k, Position origin) {
    if (k == 0) {
        pin(sums);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    }
#pragma unroll
    for (unsigned i = 0; i < ROWS / 64; ++i)
        wgmma<COLUMNS>(sums + i * COLUMNS / 2, describe(a, origin.row + 64 * i, k), describe(b, origin.column, k));
    if (k + DEPTH == TILE_K) asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
DEVICE void await_products(Sums& sums) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
    pin(sums);
}

DEVICE Position position_of_sum(unsigned i) {
    unsigned warp = threadIdx.x / 32 % 4, lane = threadIdx.x % 32;
    unsigned block = i / (COLUMNS / 2), j = i % (COLUMNS / 2);
    return {64 * block + 16 * warp + lane / 4 + j / 2 % 2 * 8, j / 4 * 8 + lane % 4 * 2 + j % 2};
}

}  // namespace gemm::unit
