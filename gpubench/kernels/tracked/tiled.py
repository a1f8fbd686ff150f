"""A tiled GEMM: one block per tile of D, or SPLIT_K blocks that share it."""

import gpubench

from .gemm.parameters import Parameters
from .gemm.program import Program
from .gemm.tiling import choose_tiling


def kernel(context: gpubench.Context) -> gpubench.Plan:
    params = Parameters(context.params, ["SPLIT_K"])
    wanted_splits, reduction = params.count("SPLIT_K", 1, default=1), params.reduction()
    tiling = choose_tiling(context, params, blocks_per_tile=wanted_splits)
    tiles, splits = tiling.tiles(context.problem), min(wanted_splits, tiling.steps(context.problem))
    program = Program(context, "tiled", tiling, reduction if splits > 1 else "none")
    slots = tiles * splits if splits > 1 else 0
    return gpubench.Plan(program.launcher(tiles * splits, slots, tiles, splits), splits=splits)
