backends: [hip, cuda]
benchmarks:
  - name: gemm.source
    kernel: gemm.hip
    entry: gemm
    block: [TILE, TILE]
    gemm: {dtype: [f32, f16], sizes: [[1000, 1000, 1000]]}
    fork: {TILE: [16, 32]}
