backends: [hip, cuda]
benchmarks:
  - name: gemm.triton
    kernel: matmul.py:kernel
    gemm: {dtype: bf16, trans: TN, sizes: [[2048, 2048, 2048]]}
    fork: {TILE: [64, 128]}
