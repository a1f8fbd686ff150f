"""Compiles one of the GEMM sources for a problem's types and layouts, and launches it."""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gpubench

from .tiling import Tiling

# The fields of Problem in problem.h: four matrices, two workspaces, alpha and beta, four sizes.
_PROBLEM = struct.Struct("<" + "Qqq" * 4 + "QQ" + "dd" + "iiii")
# Both vendors limit a grid, and the kernels count tiles and slots in an int.
_MOST_THREADS_IN_GRID = 2**32 - 1


class Program:
    def __init__(self, context: gpubench.Context, name: str, tiling: Tiling, reduction: str) -> None:
        self._context = context
        self._tiling = tiling
        compiled = context.compile(
            Path(__file__).with_name(f"{name}.hip"), macros(context.problem, tiling, reduction)
        )
        self._function = compiled.function(name, shared_bytes=tiling.shared_bytes)

    @property
    def resident_blocks(self) -> int:
        """How many blocks the whole card holds at a time."""
        return self._function.resident_blocks(self._tiling.threads) * self._context.device.compute_units

    def launcher(self, blocks: int, slots: int, *schedule: int) -> Callable[[gpubench.Operands], None]:
        """Each of the `slots` holds one block's sums for a tile that it shares."""
        context, problem, tiling = self._context, self._context.problem, self._tiling
        if blocks * tiling.threads > _MOST_THREADS_IN_GRID:
            raise gpubench.Unsupported(f"{blocks} blocks are too many for one launch; use larger tiles")
        sizes_bytes = (problem.accumulator.size_bytes(slots * tiling.m * tiling.n), 4 * slots)
        workspaces = [context.workspace(size).address if slots else 0 for size in sizes_bytes]
        scalars = (*workspaces, problem.alpha, problem.beta, problem.m, problem.n, problem.k, problem.batch)

        def launch(operands: gpubench.Operands) -> None:
            c = operands.c if problem.beta else operands.d
            fields = [
                field
                for operand, matrix in zip(
                    (operands.a, operands.b, c, operands.d),
                    (problem.a, problem.b, problem.c, problem.d),
                    strict=True,
                )
                for field in (operand.address, matrix.ld, matrix.stride)
            ]
            self._function(blocks, tiling.threads, _PROBLEM.pack(*fields, *scalars), *schedule)

        return launch


def macros(problem: gpubench.Gemm, tiling: Tiling, reduction: str) -> dict[str, int | str]:
    chunk = 16 // tiling.unit.shared_bytes
    return {
        **{f"{name.upper()}_TYPE": getattr(problem, name).dtype.name for name in "abcd"},
        "ACCUMULATOR_TYPE": problem.accumulator.name,
        "SHARED_TYPE": tiling.unit.shared_type,
        "A_K_MAJOR": not problem.a.column_major,
        "B_K_MAJOR": problem.b.column_major,
        "D_COLUMN_MAJOR": problem.d.column_major,
        "A_ALIGNED": _is_aligned(problem.a, chunk),
        "B_ALIGNED": _is_aligned(problem.b, chunk),
        "D_ALIGNED": _is_aligned(problem.d, 4) and _is_aligned(problem.c, 4),
        "READS_C": problem.beta != 0,
        f"UNIT_{tiling.unit.name.upper()}": True,
        "TILE_M": tiling.m,
        "TILE_N": tiling.n,
        "TILE_K": tiling.k,
        "WAVES_M": tiling.waves_m,
        "WAVES_N": tiling.waves_n,
        "WAVE_SIZE": tiling.threads // (tiling.waves_m * tiling.waves_n),
        "STAGES": tiling.stages,
        "SHARED_BYTES": tiling.shared_bytes,
        "REDUCTION": reduction,
    }


def _is_aligned(matrix: Any, count: int) -> bool:
    """Whether the matrix is made of whole runs of `count` elements, each on its own boundary."""
    length = matrix.rows if matrix.column_major else matrix.columns
    return not any(distance % count for distance in (length, matrix.ld, matrix.stride))
