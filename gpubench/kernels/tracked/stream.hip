// copy, scale, add, triad and dot, by the macro of that name. Each thread moves VECTORS packs of 16 bytes.

constexpr int WIDTH = 16 / sizeof(TYPE);

struct alignas(16) Pack {
  TYPE values[WIDTH];
};

__device__ inline TYPE combine(TYPE x, TYPE y, SCALAR scalar) {
#if defined(SCALE)
  return scalar * x;
#elif defined(ADD)
  return static_cast<SCALAR>(x) + y;
#elif defined(TRIAD)
  return x + scalar * y;
#else
  return x;
#endif
}

#ifndef DOT

extern "C" __global__ void __launch_bounds__(THREADS)
    stream(TYPE* __restrict__ out, const TYPE* __restrict__ x, const TYPE* __restrict__ y, SCALAR scalar,
           long long count) {
  const long long packs = count / WIDTH;
  const long long first = static_cast<long long>(blockIdx.x) * THREADS * VECTORS + threadIdx.x;
  // All loads come before any store, so that they are in flight together.
  Pack xs[VECTORS], ys[VECTORS];
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    if (first + v * THREADS >= packs) break;
    xs[v] = reinterpret_cast<const Pack*>(x)[first + v * THREADS];
    ys[v] = READS_Y ? reinterpret_cast<const Pack*>(y)[first + v * THREADS] : xs[v];
  }
#pragma unroll
  for (int v = 0; v < VECTORS; ++v) {
    if (first + v * THREADS >= packs) break;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) xs[v].values[i] = combine(xs[v].values[i], ys[v].values[i], scalar);
    reinterpret_cast<Pack*>(out)[first + v * THREADS] = xs[v];
  }
  const long long rest = packs * WIDTH + first;
  if (rest < count) out[rest] = combine(x[rest], READS_Y ? y[rest] : x[rest], scalar);
}

#else

// Adds into *out, which starts at zero. The grid is small, so that few blocks meet there.
extern "C" __global__ void __launch_bounds__(THREADS)
    stream(SCALAR* out, const TYPE* __restrict__ x, const TYPE* __restrict__ y, SCALAR, long long count) {
  __shared__ SCALAR sums[THREADS];
  const long long packs = count / WIDTH, first = static_cast<long long>(blockIdx.x) * THREADS + threadIdx.x;
  SCALAR sum = 0;
#pragma unroll 4
  for (long long p = first; p < packs; p += static_cast<long long>(gridDim.x) * THREADS) {
    const Pack xs = reinterpret_cast<const Pack*>(x)[p], ys = reinterpret_cast<const Pack*>(y)[p];
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) sum += static_cast<SCALAR>(xs.values[i]) * ys.values[i];
  }
  const long long rest = packs * WIDTH + first;
  if (rest < count) sum += static_cast<SCALAR>(x[rest]) * y[rest];
  sums[threadIdx.x] = sum;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(out, sums[0]);
}

#endif
