benchmarks:
  - name: gemm.tiled
    kernel: gemm.py:kernel
    gemm: {dtype: f32, sizes: [[128, 128, 128], [256, 256, 256]]}
