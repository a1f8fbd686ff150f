"""The shape of a block's work: the parameters that were given, and defaults that suit them."""

from dataclasses import dataclass

import gpubench

from .matrix_units import Unit, usable_units
from .parameters import Parameters

_MOST_THREADS = 1024
# Half of a thread's registers and half of a compute unit's. Beyond that the sums spill or do not compile.
_MOST_SUM_BYTES = {"cuda": (512, 128 << 10), "hip": (1024, 256 << 10)}
# Below this side a tile loads so much per product that it is better to leave compute units idle.
_LEAST_DEFAULT_SIDE = 64


@dataclass(frozen=True)
class Tiling:
    unit: Unit
    m: int
    n: int
    k: int
    waves_m: int
    waves_n: int
    stages: int
    threads: int

    @property
    def shared_bytes(self) -> int:
        return self.stages * (self.m + self.n) * self.k * self.unit.shared_bytes

    def tiles(self, problem: gpubench.Gemm) -> int:
        return _tiles(problem, self.m, self.n)

    def steps(self, problem: gpubench.Gemm) -> int:
        return -(-problem.k // self.k)


def choose_tiling(context: gpubench.Context, params: Parameters, blocks_per_tile: int) -> Tiling:
    """The default tile shrinks until `blocks_per_tile` blocks for each keep most of the card busy."""
    units = usable_units(context)
    unit = units[params.choice("UNIT", list(units), next(iter(units)), " for these types on this card")]
    m, n = _sides(context, params, unit, blocks_per_tile)
    k = params.power_of_two("TILE_K", unit.least[2], 256, unit.tile[2])
    waves_m, waves_n = _waves(params, unit, m, n)
    stages = params.count("STAGES", 2, _default_stages(context, unit, m, n, k))
    tiling = Tiling(unit, m, n, k, waves_m, waves_n, stages, waves_m * waves_n * context.device.wave_size)
    _check_fit(context, tiling)
    return tiling


def _tiles(problem: gpubench.Gemm, m: int, n: int) -> int:
    return -(-problem.m // m) * -(-problem.n // n) * problem.batch


def _sides(
    context: gpubench.Context, params: Parameters, unit: Unit, blocks_per_tile: int
) -> tuple[int, int]:
    problem = context.problem
    least_m = max(16, unit.least[0] * params.power_of_two("WAVES_M", unit.team, 32, unit.team) // unit.team)
    least_n = max(16, unit.least[1] * params.power_of_two("WAVES_N", 1, 32, 1))
    m, n = (
        params.power_of_two(name, least, 512, max(least, min(preferred, 1 << (size - 1).bit_length())))
        for name, least, preferred, size in (
            ("TILE_M", least_m, unit.tile[0], problem.m),
            ("TILE_N", least_n, unit.tile[1], problem.n),
        )
    )
    while (
        m * n > unit.tile[0] * unit.tile[1]
        or _tiles(problem, m, n) * blocks_per_tile < 0.75 * context.device.compute_units
    ):
        m_shrinks = "TILE_M" not in params and m > max(least_m, _LEAST_DEFAULT_SIDE)
        n_shrinks = "TILE_N" not in params and n > max(least_n, _LEAST_DEFAULT_SIDE)
        if n_shrinks and (n >= m or not m_shrinks):
            n //= 2
        elif m_shrinks:
            m //= 2
        else:
            break
    return m, n


def _waves(params: Parameters, unit: Unit, m: int, n: int) -> tuple[int, int]:
    """Waves are added where they leave each one's part nearest to a square."""
    waves_m = params.power_of_two("WAVES_M", unit.team, 32, unit.team)
    waves_n = params.power_of_two("WAVES_N", 1, 32, 1)
    wanted = unit.waves * max(1, m * n // (unit.tile[0] * unit.tile[1]))
    while waves_m * waves_n < wanted:
        rows, columns = m * unit.team // waves_m, n // waves_n
        m_grows = "WAVES_M" not in params and rows > unit.least[0]
        # Every wgmma reads its own A from shared memory, so a wide one is cheaper than two narrow ones.
        narrowest = (256 if m_grows else 128) if unit.name == "wgmma" else unit.least[1]
        n_grows = "WAVES_N" not in params and columns > narrowest
        if n_grows and (columns > rows or not m_grows):
            waves_n *= 2
        elif m_grows:
            waves_m *= 2
        else:
            break
    return waves_m, waves_n


def _default_stages(context: gpubench.Context, unit: Unit, m: int, n: int, k: int) -> int:
    """As deep as fits, but not at the price of a second block where there is work for one."""
    that_fit = context.device.shared_bytes // ((m + n) * k * unit.shared_bytes)
    if that_fit >= 6 and _tiles(context.problem, m, n) > context.device.compute_units:
        that_fit //= 2
    return max(2, min(unit.stages, that_fit))


def _check_fit(context: gpubench.Context, tiling: Tiling) -> None:
    device, tile = context.device, f"a tile of {tiling.m}x{tiling.n}x{tiling.k}"
    if tiling.threads > _MOST_THREADS:
        raise gpubench.Unsupported(f"these waves are {tiling.threads} threads; a block has {_MOST_THREADS}")
    sum_bytes = context.problem.accumulator.size_bytes(tiling.m * tiling.n)
    per_thread, per_block = _MOST_SUM_BYTES[device.backend]
    if sum_bytes > min(per_block, per_thread * tiling.threads):
        raise gpubench.Unsupported(f"the sums of {tile} do not fit in {tiling.threads} threads' registers")
    if tiling.shared_bytes > device.shared_bytes:
        raise gpubench.Unsupported(
            f"{tiling.stages} stages of {tile} need {tiling.shared_bytes} bytes of shared memory, and a "
            f"block on this card has {device.shared_bytes}"
        )
    if tiling.unit.name == "wgmma" and not min(tiling.n, 64) <= tiling.n // tiling.waves_n <= 256:
        raise gpubench.Unsupported("wgmma needs TILE_N / WAVES_N from 64 to 256, or a WAVES_N of 1")
