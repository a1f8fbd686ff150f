// D = A·B for square column-major matrices whose size is a multiple of TILE.
extern "C" __global__ void gemm(const float* a, const float* b, float* d, int size) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.x * TILE + x, column = blockIdx.y * TILE + y;
  float sum = 0;
  for (int first = 0; first < size; first += TILE) {
    a_tile[y][x] = a[row + (first + y) * size];
    b_tile[y][x] = b[first + x + column * size];
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += a_tile[i][x] * b_tile[y][i];
    __syncthreads();
  }
  d[row + column * size] = sum;
}
