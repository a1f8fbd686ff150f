"""Small problems that reach every path of the tiled and stream-K GEMMs, on the stand-in or a real card."""

from pathlib import Path

from gpubench.measure.worker import Setup
from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.gemm import Gemm

ROOT = Path(__file__).parents[2]
# Verifying launches the kernel more than once, so a workspace left dirty shows too.
CHECK_ONLY = Method(timer="host", cache="warm", warmup=0, launches=1, samples=1)


def setup(backend):
    return Setup(backend, ROOT, ROOT)


def case(kernel, problem, method=CHECK_ONLY, **params):
    reference = KernelRef(f"gpubench/kernels/tracked/{kernel}.py")
    return Case(kernel, problem, reference, tuple(params.items()), method)


def half_precision(**unit):
    """For a matrix unit, which `UNIT=...` may name."""
    small = {"TILE_M": 64, "TILE_N": 64, "TILE_K": 32, **unit}
    return [
        *(case("tiled", Gemm(200, 136, 168, dtype="f16", trans=t), **unit) for t in ("NN", "NT", "TN", "TT")),
        case("tiled", Gemm(131, 67, 75, dtype="bf16", trans="TT", alpha=0.3, beta=-1.5), **unit),
        case("tiled", Gemm(1, 1, 1, dtype="f16", d_type="f32"), **unit),
        case(
            "tiled",
            Gemm(72, 40, 48, dtype="bf16", layout="RCR", batch=3, lda=56, ldd=44, stride_b=0, beta=1),
            TILE_K=16,
            STAGES=3,
            **unit,
        ),
        case("tiled", Gemm(136, 24, 128, dtype="f16", trans="TN", b_type="i4", sparse=True), **unit),
        case("tiled", Gemm(40, 37, 51, dtype="bf16", trans="NT", b_type="i4"), **unit),
        *(
            case(
                "tiled",
                Gemm(72, 80, 328, dtype="f16", beta=1, in_place=True),
                SPLIT_K=n,
                REDUCTION=r,
                **small,
            )
            for r, n in (("linear", 3), ("tree", 7), ("atomic", 50))
        ),
        *(
            case("stream_k", problem, REDUCTION=reduction, PERSISTENT=persistent, BLOCKS=blocks, **small)
            for reduction in ("linear", "tree", "atomic")
            for problem, persistent, blocks in (
                (Gemm(200, 136, 168, dtype="f16"), True, 5),  # whole tiles, then a wave and a remainder
                (Gemm(200, 136, 168, dtype="f16"), False, 7),
                (Gemm(72, 64, 1000, dtype="f16"), True, 23),  # a dozen blocks to a tile
                (Gemm(72, 64, 104, dtype="f16", batch=2), False, 999),  # more blocks than steps
                (Gemm(128, 128, 64, dtype="f16"), True, 2),  # nothing left to stream
            )
        ),
    ]


def other_types():
    """For the portable unit."""
    small = {"TILE_M": 32, "TILE_N": 32}
    return [
        case("tiled", Gemm(136, 132, 44, dtype="f32", trans="TN", beta=2)),
        case("tiled", Gemm(35, 50, 21, dtype="f64", trans="NT"), SPLIT_K=2, REDUCTION="atomic", **small),
        case("stream_k", Gemm(44, 36, 100, dtype="i8", b_type="i4", alpha=3), BLOCKS=7, **small),
        case("tiled", Gemm(40, 36, 32, dtype="fp8", b_type="bf8_fnuz", trans="TT"), **small),
    ]
