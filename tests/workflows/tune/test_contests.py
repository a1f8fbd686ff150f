import pytest

from gpubench.model.errors import CannotMeasure, InputError
from gpubench.suite import load_suite
from gpubench.workflows.tune.contests import against_vendor, head_to_head

SUITE = """\
defaults: {kernel: mine.py, gemm: {sizes: [8, 8, 8]}}
benchmarks:
  - {name: mine, fork: {TILE: [16, 32]}, method: {cache: [cold, warm]}}
  - {name: mine.counted, method: {samples: 3}}
  - {name: library, kernel: blaslt, fork: {ALGO: [0, 1]}}
  - {name: vendor, kernel: blas}
  - {name: elsewhere, gemm: {sizes: [4, 4, 4]}}
"""


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "mine.py").touch()
    (tmp_path / "suite.yaml").write_text(SUITE)
    return load_suite(tmp_path / "suite.yaml", tmp_path)


def names(cases):
    return [case.id.replace("/f32/NN/8x8x8", "") for case in cases]


def test_candidates_meet_across_benchmarks_but_never_across_methods(suite):
    cold, warm, _ = against_vendor(suite, "cuda", ())
    assert names(cold.head) == [
        "mine/TILE=16",
        "mine/TILE=32",
        "mine.counted",
        "library/ALGO=0",
        "library/ALGO=1",
    ]
    assert names(warm.head) == ["mine/TILE=16/cache=warm", "mine/TILE=32/cache=warm"]
    assert (names(cold.base), names(warm.base)) == (["blas"], ["blas/cache=warm"])


@pytest.mark.parametrize(
    ("versus", "base", "head"),
    [
        (("mine", "mine.counted"), ["mine/TILE=16", "mine/TILE=32"], ["mine.counted"]),
        (("TILE=32", "TILE=16"), ["mine/TILE=32"], ["mine/TILE=16"]),
        (("ALGO=1", "blas"), ["library/ALGO=1"], ["blas"]),
    ],
)
def test_a_side_is_named_by_its_benchmark_a_pattern_or_blas(suite, versus, base, head):
    contest = head_to_head(suite, "cuda", (), versus)[0]
    assert (names(contest.base), names(contest.head)) == (base, head)


@pytest.mark.parametrize(
    ("versus", "error", "message"),
    [
        (("mine", "libary"), InputError, "did you mean 'library'"),
        (("mine", "TILE=16"), InputError, "both names select mine/f32/NN/8x8x8/TILE=16"),
        (("mine", "("), InputError, "not a regular expression"),
        (("mine", "elsewhere"), CannotMeasure, "no problem and method in common"),
    ],
)
def test_names_that_give_no_comparison_are_refused(suite, versus, error, message):
    with pytest.raises(error, match=message):
        head_to_head(suite, "cuda", (), versus)


def test_blas_alone_leaves_nothing_to_tune(suite):
    with pytest.raises(CannotMeasure, match="nothing to tune"):
        against_vendor(suite, "cuda", ["^vendor"])
