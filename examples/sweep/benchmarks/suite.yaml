# A sweep and a logged workload. In a copy of this folder that is a git repository:
#   gpubench init && gpubench list && gpubench run
backends: [cpu]
defaults:
  params: {TILE: [[64, 64]], ORDER: rows}
benchmarks:
  # 3 sizes × (2 × 2 + 1) parameter sets.
  - name: blocked.sweep
    kernel: blocked.py
    gemm:
      sizes:
        - range: [[128, 256], 0, 0]    # the cubes of 128 and 256
        - [255, 129, 64]
    fork: {ORDER: [rows, columns]}
    groups:
      - - TILE: [[32, 32], [64, 128]]
        - {TILE: [256, 256], ORDER: rows}    # one tile has no order to sweep

  # 3 problems, weighted by their calls, beside the vendor's BLAS. One call in the log is not a GEMM.
  - name: blocked.workload
    kernel: {ours: blocked.py, vendor: blas}
    gemm: {from: rocblas.log}
