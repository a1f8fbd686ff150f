"""copy, scale, add, triad and dot over flat arrays. Parameters: THREADS and VECTORS."""

from pathlib import Path

import numpy as np

import gpubench

_TYPES = {"f64": "double", "f32": "float", "f16": "gpubench::f16", "bf16": "gpubench::bf16"}
_PACK_BYTES = 16


def kernel(context: gpubench.Context) -> gpubench.Plan:
    problem = context.problem
    if not isinstance(problem, gpubench.Memory) or problem.operation == "memset":
        raise gpubench.Unsupported("this kernel runs copy, scale, add, triad and dot")
    if problem.rows > 1 or "pageable" in (problem.source, problem.destination):
        raise gpubench.Unsupported("this kernel takes flat arrays that the GPU can reach")
    if problem.flops and problem.element.name not in _TYPES:
        raise gpubench.Unsupported(f"this kernel computes in {', '.join(_TYPES)}")
    threads, vectors = context.params.get("THREADS", 256), context.params.get("VECTORS", 1)
    if threads < 32 or threads & (threads - 1):
        raise gpubench.Unsupported(f"THREADS is {threads}; use a power of two from 32")

    is_copy, is_dot = problem.operation == "copy", problem.operation == "dot"
    wide = problem.element.bits == 64
    macros = {
        problem.operation.upper(): True,
        "TYPE": "unsigned char" if is_copy else _TYPES[problem.element.name],
        "SCALAR": "double" if wide else "float",
        "READS_Y": problem.operation in ("add", "triad"),
        "THREADS": threads,
        "VECTORS": vectors,
    }
    stream = context.compile(Path(__file__).with_suffix(".hip"), macros).function("stream")
    blocks = -(-problem.size_bytes // (_PACK_BYTES * threads * vectors))
    if is_dot:
        blocks = min(blocks, context.device.compute_units * stream.resident_blocks(threads))
    scalar = (np.float64 if wide else np.float32)(problem.scalar)
    count = np.int64(problem.size_bytes if is_copy else problem.count)

    def launch(operands: gpubench.Operands) -> None:
        stream(blocks, threads, operands.out, operands.x, getattr(operands, "y", None), scalar, count)

    return gpubench.Plan(launch, reset=(lambda operands: context.zero(operands.out)) if is_dot else None)
