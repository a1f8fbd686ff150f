"""Ids name stored series, so the spellings here may never change."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.errors import InputError
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Custom, Memory, Runtime

CUBE = Gemm(4096, 4096, 4096, dtype="f16", trans="TN")


def case_id(problem, params=(), **method):
    return Case("b", problem, KernelRef("blas"), params, Method(**method)).id


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (CUBE, "b/f16/TN/4096x4096x4096"),
        (Gemm(2, 3, 4, dtype="tf32", batch=5, beta=1.0, ldd=10), "b/tf32/NN/2x3x4/batch=5/beta=1/ldd=10"),
        (
            Gemm(2, 3, 4, dtype="fp8", d_type="bf16", scales="ab", amax=True),
            "b/fp8/NN/2x3x4/d_type=bf16/scales=ab/amax",
        ),
        (Memory("copy", 8 << 20), "b/copy/d2d/8MiB"),
        (Memory("copy", 1024, source="pageable", blocking=True), "b/copy/h2d/1KiB/source=pageable/blocking"),
        (Memory("triad", 1024, dtype="f64"), "b/triad/f64/1KiB"),
        (Runtime("allocate", 1 << 20), "b/allocate/1MiB"),
        (Custom((("rows", 2), ("columns", 3))), "b/columns=3/rows=2"),
    ],
)
def test_a_problems_id(problem, expected):
    assert case_id(problem) == expected


def test_parameters_are_sorted_and_the_method_comes_last():
    params = (("WAVES", (2, 2)), ("TILE_M", 64))
    assert case_id(CUBE, params, inputs="zero").endswith("4096/TILE_M=64/WAVES=2x2/inputs=zero")


def test_counts_and_the_reference_rename_nothing():
    assert case_id(CUBE, launches=5, samples=3, warmup=1, reference="off") == case_id(CUBE)


@given(
    st.tuples(*[st.integers(1, 50)] * 4),
    st.sampled_from(["NN", "NT", "TN", "TT"]),
    st.text("CR", min_size=3, max_size=3),
)
def test_spelling_out_the_defaults_gives_the_same_problem(sizes, trans, layout):
    *shape, batch = sizes
    short = Gemm(*shape, dtype="i8", trans=trans, layout=layout, batch=batch)
    storage = {f"ld{x}": getattr(short, x).ld for x in "abcd"} | {
        f"stride_{x}": getattr(short, x).stride for x in "abcd"
    }
    assert replace(short, **storage, b_type="i8", c_type="i32", d_type="i32", acc_type="i32") == short
    assert short.a.span == short.m * short.k * batch


def test_packed_tn_has_the_leading_dimensions_of_blas():
    problem = Gemm(2, 3, 4, trans="TN")
    assert (problem.a.ld, problem.b.ld, problem.c.ld, problem.d.ld) == (4, 4, 2, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lda": 7}, "lda is 7; it must be at least 8"),
        ({"batch": 2, "stride_d": 10}, "stride_d is 10; it must be at least 64"),
        ({"in_place": True, "ldc": 9}, "ldc is 9 and ldd 8"),
        ({"dtype": "bf61"}, "did you mean 'bf16'"),
    ],
)
def test_an_impossible_gemm_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Gemm(8, 8, 8, **options)
