#ifdef __HIPCC__
#include <hip/hip_runtime.h>
using Stream = hipStream_t;
#else
using Stream = cudaStream_t;
#endif

__global__ void triad_kernel(float* out, const float* x, const float* y, float scalar, long long count) {
  const long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) out[i] = x[i] + scalar * y[i];
}

extern "C" void triad(float* out, const float* x, const float* y, float scalar, long long count, Stream stream) {
  triad_kernel<<<(count + 255) / 256, 256, 0, stream>>>(out, x, y, scalar, count);
}
