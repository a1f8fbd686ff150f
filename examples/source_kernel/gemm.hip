// A GEMM through shared memory, for HIP and CUDA. TILE comes from the suite, the other macros from the problem.

template <bool COLUMN_MAJOR>
__device__ long long at(int row, int column, long long ld) {
  return COLUMN_MAJOR ? row + column * ld : row * ld + column;
}

extern "C" __global__ void gemm(const TYPE_A* a, const TYPE_B* b, const TYPE_C* c, TYPE_D* d, int m, int n, int k,
                                long long lda, long long ldb, long long ldc, long long ldd, long long stride_a,
                                long long stride_b, long long stride_c, long long stride_d, float alpha, float beta) {
  __shared__ float a_tile[TILE][TILE + 1], b_tile[TILE][TILE + 1];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.x * TILE + x, column = blockIdx.y * TILE + y;
  a += blockIdx.z * stride_a, b += blockIdx.z * stride_b, c += blockIdx.z * stride_c, d += blockIdx.z * stride_d;

  float sum = 0;
  for (int first = 0; first < k; first += TILE) {
    a_tile[y][x] = row < m && first + y < k ? float(a[at<COLUMN_MAJOR_A>(row, first + y, lda)]) : 0.0f;
    b_tile[y][x] = column < n && first + x < k ? float(b[at<COLUMN_MAJOR_B>(first + x, column, ldb)]) : 0.0f;
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += a_tile[i][x] * b_tile[y][i];
    __syncthreads();
  }
  if (row >= m || column >= n) return;
  const float old = beta ? beta * float(c[at<COLUMN_MAJOR_C>(row, column, ldc)]) : 0.0f;
  d[at<COLUMN_MAJOR_D>(row, column, ldd)] = alpha * sum + old;
}
