backends: [hip, cuda]
benchmarks:
  - name: row_norms
    kernel: row_norms.py:kernel
    custom: {rows: [64, 1024], columns: 4096}
