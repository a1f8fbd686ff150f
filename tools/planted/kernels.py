"""Two right kernels that do a chosen amount of needless work. gate_targets.py commits the amounts."""

from pathlib import Path

import amounts
import numpy as np

_THREADS, _PACK_BYTES = 256, 16


def copy(context):
    """A copy of a microsecond or two, with a chain of dependent multiplications between load and store."""
    steps = context.params.get("STEPS", amounts.STEPS)
    if context.device.backend == "cpu":

        def launch(operands):
            sum(range(steps))
            np.copyto(operands.out.numpy(), operands.x.numpy())

        return launch
    function = context.compile(Path(__file__).with_name("copy.hip"), {"STEPS": steps}).function("copy")
    blocks = context.problem.size_bytes // (_THREADS * _PACK_BYTES)
    return lambda operands: function(blocks, _THREADS, operands.out, operands.x, np.uint32(0))


def gemm(context):
    """The vendor's GEMM, then the clearing of a buffer that nobody reads."""
    blas = context.blas()
    if not amounts.CLEARED_BYTES:
        return blas
    buffer = context.workspace(amounts.CLEARED_BYTES)

    def launch(operands):
        blas(operands)
        context.zero(buffer)

    return launch
