// The matrix unit. Each defines, in gemm::unit:
//   wave_origin()                     where this wave's part of the tile starts
//   position_of_sum(i)                where a thread's i-th sum lies, from that origin
//   multiply(sums, a, b, k, origin)   adds the product of DEPTH values along K
//   release_writes()                  lets the unit see what this thread wrote to shared memory
//   await_products<PENDING>(sums)     waits until at most so many steps are unfinished
//   IN_FLIGHT                         how many steps the main loop leaves unfinished
#pragma once

#if defined(UNIT_WGMMA)
#include "units/wgmma.h"
#elif defined(UNIT_MMA)
#include "units/mma.h"
#elif defined(UNIT_MFMA)
#include "units/mfma.h"
#else
#include "units/fma.h"
#endif
