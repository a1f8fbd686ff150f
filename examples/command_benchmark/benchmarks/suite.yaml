# Copy this folder, then in the copy: git init && gpubench init && gpubench run
backends: [cpu]
benchmarks:
  - name: client
    command: [python3, bench.py]
    threshold: 5%
