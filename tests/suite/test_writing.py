from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from gpubench.model.case import Case, KernelRef, Method
from gpubench.model.gemm import Gemm
from gpubench.model.problems import Custom, Memory, Runtime
from gpubench.suite import suite_text
from tests.support.suites import suite_of

SCALARS = st.booleans() | st.integers(-9, 9) | st.sampled_from([1.0, 1e-7, "1e3", "off", "true", "a b", "*é"])
GEMMS = st.builds(
    Gemm,
    *[st.integers(1, 9)] * 3,
    dtype=st.sampled_from(["f32", "fp8", "i8"]),
    trans=st.sampled_from(["NN", "TN"]),
    layout=st.sampled_from(["CCC", "RCR"]),
    batch=st.integers(1, 2),
    alpha=st.sampled_from([1.0, -0.1]),
    d_type=st.sampled_from([None, "bf16"]),
    lda=st.sampled_from([None, 16]),
    stride_b=st.sampled_from([None, 0]),
    scales=st.sampled_from(["", "ab"]),
    bias=st.sampled_from([None, "f16"]),
    activation=st.sampled_from([None, "gelu"]),
    amax=st.booleans(),
)
OTHERS = st.sampled_from(
    [
        Memory("copy", 1024, source="pageable", destination="peer", rows=2, pitch_bytes=1000, blocking=True),
        Memory("memset", 6, dtype="u16", destination="pinned"),
        Runtime("allocate", 4096),
        Runtime("launch"),
        Custom((("causal", True), ("rows", 3)), 5, 7),
        Custom(),
    ]
)
CASES = st.builds(
    Case,
    st.sampled_from(["a", "b.c"]),
    GEMMS | OTHERS,
    st.sampled_from([KernelRef("k.py"), KernelRef("d/k.py", "go", label="k.py:go")]),
    st.fixed_dictionaries({}, optional={"A": SCALARS, "V": st.tuples(SCALARS, SCALARS)}).map(
        lambda params: tuple(sorted(params.items()))
    ),
    st.builds(Method, timer=st.sampled_from([None, "host"]), warmup=st.sampled_from([None, 0])),
    weight=st.sampled_from([None, 3.0]),
)


@settings(max_examples=60)
@given(st.lists(CASES, min_size=1, max_size=4, unique_by=lambda case: case.id))
def test_written_cases_load_back_the_same(tmp_path_factory, cases):
    loaded = suite_of(tmp_path_factory.getbasetemp(), suite_text(cases)).select()
    assert {case.id: case for case in loaded} == {case.id: case for case in cases}


def test_winners_keep_their_suites_settings(tmp_path):
    suite = suite_of(
        tmp_path,
        """
        backends: [cuda]
        build: [make, -j, 8]
        build_timeout: 5min
        roots: [python]
        card: {cache: 1000, bandwidth: 3350GB/s, peak: {f16: 989.4TFLOP/s}}
        benchmarks:
          - name: g
            kernel: [blaslt, k.hip]
            block: [W*64]
            fork: {W: [1, 2], ALGO: [0, 1]}
            gemm: {sizes: [1x1x1, 2x2x2]}
            threshold: 0.7%
            timeout: 9s
            backends: cuda
        """,
    )
    winners = suite.select()[1::4]
    written = suite_of(tmp_path, suite_text(winners, suite))
    assert written.select() == winners
    assert replace(written, benchmarks=()) == replace(suite, benchmarks=())
