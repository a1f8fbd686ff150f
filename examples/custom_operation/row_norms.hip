// Each block adds its part of one row's sum of squares into norms, which starts at zero.
extern "C" __global__ void row_norms(float* norms, const float* x, int columns) {
  __shared__ float sums[256];
  const int column = blockIdx.y * 256 + threadIdx.x;
  const float value = column < columns ? x[static_cast<long long>(blockIdx.x) * columns + column] : 0.0f;
  sums[threadIdx.x] = value * value;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(norms + blockIdx.x, sums[0]);
}
