// An example of a source kernel, with gpubench's standard GEMM arguments. It compiles for HIP and for CUDA.
// gpubench defines the TYPE_ and COLUMN_MAJOR_ macros from the problem.

__device__ long long at(bool column_major, int row, int column, long long ld) {
  return column_major ? row + column * ld : row * ld + column;
}

extern "C" __global__ void gemm(const TYPE_A* a, const TYPE_B* b, const TYPE_C* c, TYPE_D* d,
                                int m, int n, int k,
                                long long lda, long long ldb, long long ldc, long long ldd,
                                long long stride_a, long long stride_b, long long stride_c, long long stride_d,
                                float alpha, float beta) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int column = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || column >= n) return;
  a += blockIdx.z * stride_a;
  b += blockIdx.z * stride_b;

  float sum = 0;
  for (int i = 0; i < k; ++i) {
    sum += float(a[at(COLUMN_MAJOR_A, row, i, lda)]) * float(b[at(COLUMN_MAJOR_B, i, column, ldb)]);
  }
  sum *= alpha;
  if (beta != 0) sum += beta * float(c[blockIdx.z * stride_c + at(COLUMN_MAJOR_C, row, column, ldc)]);
  d[blockIdx.z * stride_d + at(COLUMN_MAJOR_D, row, column, ldd)] = sum;
}
