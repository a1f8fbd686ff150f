benchmarks:
  - name: gemm.pytorch
    kernel: linear.py:kernel
    gemm: {dtype: [f32, bf16], layout: row, activation: relu, sizes: [[256, 256, 256], [16, 1024, 1024]]}
