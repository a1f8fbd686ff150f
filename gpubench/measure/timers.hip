#ifdef GPUBENCH_HIP
// wall_clock64 ticks at 25 to 100 MHz, so a time-out lasts up to four times as long as asked.
__device__ long long nanoseconds() { return static_cast<long long>(wall_clock64()) * 10; }
#else
__device__ long long nanoseconds() {
  long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
#endif

// Holds the stream until the host sets flags[0], in pinned memory. Sets flags[1] if it gives up.
extern "C" __global__ void gate(volatile int* flags, long long timeout_ns) {
  const long long start = nanoseconds();
  while (!flags[0]) {
    if (nanoseconds() - start > timeout_ns) {
      flags[1] = 1;
      return;
    }
  }
}

#ifndef GPUBENCH_HIP
// With one block more than the card holds, the last block starts on multiprocessor 0, the first to be free.
extern "C" __global__ void end_on_first_unit() {
  unsigned unit;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
  const long long start = clock64();
  while (clock64() - start < (unit ? 20000 : 5000)) {}
}
#endif

extern "C" __global__ void flush_icache() {
#ifdef __AMDGCN__
  // The ISA guide asks for 16 idle slots after the invalidation.
  asm volatile("s_icache_inv\n s_nop 7\n s_nop 7");
#endif
}

// Shows in a profiler's list of launches where the profiled call starts and ends.
extern "C" __global__ void profile_mark() {}
