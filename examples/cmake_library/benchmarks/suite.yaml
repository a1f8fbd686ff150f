backends: [hip, cuda]
build: [sh, -c, "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build"]
benchmarks:
  - name: triad.library
    kernel: triad.py:kernel
    memory: {operation: triad, bytes: [1MiB, 256MiB]}
