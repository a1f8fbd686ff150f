// What the units have in common whose waves each work alone, and have their product on return.
#pragma once
#include "../shared_tile.h"

namespace gemm::unit {

constexpr int IN_FLIGHT = 0;
constexpr unsigned ROWS = TILE_M / WAVES_M, COLUMNS = TILE_N / WAVES_N;  // of one wave

DEVICE unsigned lane() { return threadIdx.x % WAVE_SIZE; }

DEVICE Position wave_origin() {
    unsigned wave = threadIdx.x / WAVE_SIZE;
    return {wave % WAVES_M * ROWS, wave / WAVES_M * COLUMNS};
}

DEVICE void release_writes() {}

template <int PENDING>
DEVICE void await_products(Sums&) {}

}  // namespace gemm::unit
