"""A stream-K GEMM: the tiles of the last wave are shared out along K, so that all blocks end together."""

from collections import Counter
from dataclasses import dataclass

import gpubench

from .gemm.matrix_units import gemm_problem
from .gemm.parameters import Parameters
from .gemm.program import Program
from .gemm.tiling import choose_tiling

# A shorter run spends more on filling the pipeline and on the reduction than it saves.
_LEAST_DEFAULT_RUN = 1024  # values along K
_MOST_DEFAULT_SHARERS = 4


@dataclass(frozen=True)
class Schedule:
    """Whole tiles, then equal runs through the streamed ones; as in gemm/stream_k.hip."""

    whole_tiles: int
    streamed_tiles: int
    runs: int
    steps: int  # in one tile

    @classmethod
    def of(cls, tiles: int, steps: int, blocks: int) -> "Schedule":
        streamed = tiles % blocks
        # A few tiles cut among all blocks would be all reduction. With one more wave, two share a tile.
        if 0 < streamed < blocks / 2 and tiles > blocks:
            streamed += blocks
        return cls(tiles - streamed, streamed, min(blocks, streamed * steps), steps)

    @property
    def most_blocks_per_tile(self) -> int:
        starts = (self.streamed_tiles * self.steps * run // self.runs for run in range(self.runs))
        cuts = Counter(start // self.steps for start in starts if start % self.steps)
        return 1 + max(cuts.values(), default=0)


def kernel(context: gpubench.Context) -> gpubench.Plan:
    problem = gemm_problem(context)
    params = Parameters(context.params, ["PERSISTENT", "BLOCKS"])
    is_persistent = params.choice("PERSISTENT", (True, False), default=True)
    worthwhile_runs = max(1, problem.k // _LEAST_DEFAULT_RUN)  # in one tile
    tiling = choose_tiling(context, params, min(worthwhile_runs, _MOST_DEFAULT_SHARERS))
    tiles, steps = tiling.tiles(problem), tiling.steps(problem)
    program = Program(context, "stream_k", tiling, params.reduction())
    blocks = params.count("BLOCKS", 1, default=min(program.resident_blocks, tiles * worthwhile_runs))
    schedule = Schedule.of(tiles, steps, blocks)
    jobs = schedule.whole_tiles + schedule.runs
    launch = program.launcher(
        min(blocks, jobs) if is_persistent else jobs,
        schedule.streamed_tiles + schedule.runs,
        schedule.whole_tiles,
        schedule.streamed_tiles,
        schedule.runs,
    )
    return gpubench.Plan(launch, splits=schedule.most_blocks_per_tile)
