"""What the kernels decide on the host, for cards that need not be here."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench import Gemm, Memory, Unsupported
from gpubench.kernels.tracked import stream_k, tiled
from gpubench.kernels.tracked.stream_k import Schedule

CARDS = {
    "sm_90": ("cuda", 132, 32, 227 << 10),
    "sm_86": ("cuda", 82, 32, 99 << 10),
    "sm_75": ("cuda", 40, 32, 64 << 10),
    "gfx942": ("hip", 304, 64, 64 << 10),
    "gfx1100": ("hip", 48, 32, 64 << 10),
}
SQUARE = Gemm(4096, 4096, 4096, dtype="f16")


class Recorder:
    """A context that keeps what it is asked for."""

    def __init__(self, problem, architecture="sm_90", **params):
        fields = zip(
            ("backend", "compute_units", "wave_size", "shared_bytes"), CARDS[architecture], strict=True
        )
        self.device = SimpleNamespace(architecture=architecture, **dict(fields))
        self.problem, self.params = problem, params

    def compile(self, path, macros):
        self.path, self.macros = path, macros
        return self

    def function(self, name, shared_bytes):
        self.shared_bytes = shared_bytes
        return self

    def resident_blocks(self, threads):
        return 1

    def workspace(self, size_bytes):
        return SimpleNamespace(address=1)

    def __call__(self, grid, block, *arguments):
        self.grid = grid


def planned(module, *arguments, **params):
    context = Recorder(*arguments, **params)
    context.plan = module.kernel(context)
    context.plan.launch(SimpleNamespace(**dict.fromkeys("abcd", SimpleNamespace(address=1))))
    return context


@pytest.mark.parametrize(
    ("architecture", "unit"),
    [("sm_90", "WGMMA"), ("sm_86", "MMA"), ("sm_75", "FMA"), ("gfx942", "MFMA"), ("gfx1100", "FMA")],
)
def test_half_precision_takes_the_best_unit_of_the_card(architecture, unit):
    assert f"UNIT_{unit}" in planned(tiled, SQUARE, architecture).macros


@given(
    st.sampled_from([tiled, stream_k]),
    st.sampled_from(list(CARDS)),
    st.sampled_from(["f16", "bf16", "f32", "f64", "i8", "fp8"]),
    st.tuples(*[st.integers(1, 20) | st.integers(1, 20_000)] * 3),
)
def test_the_defaults_fit_every_card_and_problem(module, architecture, dtype, sizes):
    context = planned(module, Gemm(*sizes, dtype=dtype), architecture)
    assert context.shared_bytes <= context.device.shared_bytes
    assert context.grid >= 1


@pytest.mark.parametrize(
    "params", [{"TILE_M": 256}, {"TILE_N": 32}, {"WAVES_M": 4}, {"STAGES": 2}, {"TILE_K": 128}]
)
def test_one_parameter_alone_gets_defaults_that_suit_it(params):
    assert params.items() <= planned(tiled, SQUARE, **params).macros.items()


def test_sizes_are_arguments_so_that_a_workload_compiles_once():
    assert planned(tiled, SQUARE).macros == planned(tiled, Gemm(8192, 5120, 1024, dtype="f16")).macros


@pytest.mark.parametrize(
    ("problem", "params", "reason"),
    [
        (SQUARE, {"TILEM": 64}, "unknown parameter TILEM; use UNIT, TILE_M"),
        (SQUARE, {"TILE_M": 96}, "TILE_M is 96; use 64, 128, 256, 512"),
        (SQUARE, {"UNIT": "mfma"}, "use wgmma, mma, fma for these types on this card"),
        (SQUARE, {"STAGES": 9}, "need 442368 bytes of shared memory"),
        (SQUARE, {"TILE_M": 256, "TILE_N": 256}, "do not fit"),
        (SQUARE, {"TILE_N": 64, "WAVES_N": 2}, "wgmma needs"),
        (SQUARE, {"UNIT": "mma", "WAVES_M": 8, "WAVES_N": 8}, "2048 threads"),
        (SQUARE, {"SPLIT_K": 0}, "1 or more"),
        (Gemm(8, 8, 8, bias="f32"), {}, "no bias"),
        (Gemm(8, 8, 8, dtype="f16", acc_type="f16"), {}, "acc_type is f16"),
        (Gemm(8, 8, 8, dtype="fp8", d_type="fp8"), {}, "C is fp8"),
        (Gemm(8, 8, 8, dtype="i8", alpha=0.5), {}, "whole numbers"),
        (Gemm(8, 8, 2**31), {}, "at most 2\\^30"),
        (Memory("copy", 8), {}, "only `gemm`"),
    ],
)
def test_what_cannot_run_is_unsupported_with_the_reason(problem, params, reason):
    with pytest.raises(Unsupported, match=reason):
        planned(tiled, problem, **params)


def test_the_tolerance_follows_the_blocks_that_really_share_a_tile():
    narrow = Gemm(128, 256, 640, dtype="f16")
    tile = {"TILE_M": 128, "TILE_N": 256}
    assert planned(tiled, narrow, SPLIT_K=64, **tile).plan.splits == 10
    assert planned(stream_k, narrow, BLOCKS=4, **tile).plan.splits == 4
    assert planned(stream_k, SQUARE, BLOCKS=128).plan.splits == 1


def test_only_a_persistent_grid_is_limited_to_what_is_resident():
    assert planned(stream_k, SQUARE).grid == 132
    assert planned(stream_k, SQUARE, PERSISTENT=False).grid == 3 * 132 + 132


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 150))
def test_a_schedule_has_no_empty_run_and_counts_its_sharers(tiles, steps, blocks):
    schedule = Schedule.of(tiles, steps, blocks)
    assert schedule.whole_tiles % blocks == 0
    assert schedule.whole_tiles + schedule.streamed_tiles == tiles
    total = schedule.streamed_tiles * steps
    lengths = [
        total * (run + 1) // schedule.runs - total * run // schedule.runs for run in range(schedule.runs)
    ]
    owners = [run for run, length in enumerate(lengths) for _ in range(length)]
    sharers = [len(set(owners[start : start + steps])) for start in range(0, total, steps)]
    assert all(lengths)
    assert schedule.most_blocks_per_tile == max(sharers, default=1)
