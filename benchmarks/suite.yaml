# The cases that this repository tracks. docs/suite.md explains every key.
backends: [hip, cuda, cpu]
defaults:
  backends: [hip, cuda]

benchmarks:
  # The vendor's BLAS is the same at every commit. It shows driver changes, and is the gate's control.
  - name: gemm.square
    kernel: blas
    gemm: {trans: TN}
    sweeps:
      - gemm: {dtype: f16, sizes: [[256, 256, 256], [1024, 1024, 1024], [8192, 8192, 8192]]}
      - gemm: {dtype: [f64, f32, tf32, bf16, i8], sizes: [[2048, 2048, 2048]]}
      - gemm: {dtype: f16, trans: [NN, NT, TN, TT], sizes: [[4096, 4096, 4096]]}

  # The projections of a transformer of width 4096: n is the number of tokens.
  - name: gemm.prefill
    kernel: blas
    gemm: {dtype: bf16, trans: TN}
    sweeps:
      - gemm: {sizes: [[6144, 2048, 4096], [14336, 2048, 4096], [4096, 2048, 14336]]}
      - gemm: {sizes: [[1024, 1024, 128]], batch: 32}
      - gemm: {sizes: [[14336, 2048, 4096]], bias: bf16, activation: gelu}
      - gemm: {sizes: [[14336, 2048, 4096]], dtype: fp8, d_type: bf16, scales: ab}

  - name: gemm.decode
    kernel: blas
    gemm:
      dtype: bf16
      trans: TN
      sizes: [[4096, 1, 4096], [4096, 16, 4096], [14336, 16, 4096], [4096, 64, 14336]]

  - name: gemm.odd
    kernel: blas
    gemm: {dtype: f16}
    sweeps:
      - gemm: {sizes: [[1023, 1025, 1027], [3000, 333, 777]]}
      - gemm: {sizes: [[1000, 1000, 1000]], layout: row, alpha: 0.5, beta: 1}

  - name: gemm.tiled
    kernel: gpubench/kernels/tracked/tiled.py
    gemm: {dtype: f16, trans: TN}
    sweeps:
      - gemm: {sizes: [[1024, 1024, 1024], [4096, 4096, 4096]]}
      - gemm: {sizes: [[4096, 4096, 4096]], dtype: bf16, trans: NT}
      - gemm: {sizes: [[2048, 2048, 2048]], dtype: f32}
      - gemm: {sizes: [[16, 4096, 4096]], b_type: i4}
        params: {SPLIT_K: 4}

  # Tiles that fill the last wave badly, on a card of 132 compute units.
  - name: gemm.stream_k
    kernel: gpubench/kernels/tracked/stream_k.py
    gemm: {dtype: f16, trans: TN}
    sweeps:
      - gemm: {sizes: [[2176, 2048, 8192]]}
      - gemm: {sizes: [[768, 768, 16384]]}
        fork: {REDUCTION: [tree, atomic]}

  - name: memory.driver
    kernel: memcpy
    sweeps:
      - memory: {bytes: [64KiB, 8MiB, 512MiB]}
      - memory: {direction: [h2d, d2h], bytes: 64MiB}

  - name: memory.memset
    kernel: memset
    memory: {bytes: 512MiB}

  - name: memory.stream
    kernel: gpubench/kernels/tracked/stream.py
    sweeps:
      - memory: {bytes: [64KiB, 8MiB, 512MiB]}
      - memory: {bytes: 8MiB}
        method: {cache: warm}
      - memory: {operation: [scale, add, triad, dot], bytes: 256MiB}
      - memory: {operation: triad, bytes: 4MiB}

  - name: runtime
    kernel: runtime
    runtime: {call: launch}

  - name: cpu.gemm
    kernel: blas
    backends: [cpu]
    gemm: {dtype: [f32, f64], sizes: [[256, 256, 256]]}

  - name: cpu.copy
    kernel: memcpy
    backends: [cpu]
    memory: {bytes: 8MiB}
