import tracemalloc
from itertools import islice

import pytest

from gpubench.model.errors import InputError
from tests.support.suites import suite_of

SUITE = """
    benchmarks:
      - {name: small, kernel: blas, gemm: {sizes: [8x8x8, 8x8x80], batch: [1, 2]}}
      - {name: odd, kernel: k.py, custom: {}, fork: {A: [a+(, b]}, backends: hip}
      - {name: client, command: bench}
"""
HUGE = """
      - name: huge
        kernel: k.py
        gemm: {sizes: {range: [[1, 1000], [1, 100], [7]]}}
        fork: {A: {range: [1, 100]}, B: {range: [1, 50]}}
        groups: [[{C: 1}, {C: 2}]]
"""


@pytest.fixture
def huge(tmp_path):
    return suite_of(tmp_path, SUITE + HUGE)


@pytest.mark.parametrize(
    ("patterns", "ids"),
    [
        (["small/f32/NN/8x8x8"], ["small/f32/NN/8x8x8"]),
        (["8x8x80$", "80/batch", "x80"], ["small/f32/NN/8x8x80", "small/f32/NN/8x8x80/batch=2"]),
        (["odd/A=a+("], ["odd/A=a+("]),
        (["nothing"], []),
    ],
)
def test_a_pattern_is_an_exact_id_or_else_a_regular_expression(tmp_path, patterns, ids):
    suite = suite_of(tmp_path, SUITE)
    assert [case.id for case in suite.select(None, patterns)] == ids
    assert suite.count(None, patterns) == len(ids)


def test_a_pattern_that_is_neither_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither a case's id nor a regular expression"):
        suite_of(tmp_path, SUITE).select(None, ["("])


def test_a_back_end_gets_only_its_benchmarks(tmp_path):
    suite = suite_of(tmp_path, SUITE)
    assert (suite.count("hip"), suite.count("cpu"), len(suite.select("cpu"))) == (6, 4, 4)


def test_a_pattern_chooses_a_command_by_name_and_then_its_cases(tmp_path):
    suite = suite_of(tmp_path, SUITE)
    assert suite.commands(None, ["small"]) == suite.commands(None, ["small/f32/NN/8x8x8"]) == []
    assert suite.commands(None, ["sm.*NN"]) == []
    assert [suite.commands(None, ["TN/"])[0].keeps(f"client/{name}/1") for name in ("TN", "NN")] == [
        True,
        False,
    ]
    assert suite.commands(None, ["^cli"])[0].keeps("client/anything")
    (command,) = suite.commands(None, ["client/f16", "client/BM<a+b>("])
    assert [command.keeps(f"client/{name}") for name in ("f16/TN", "f32/TN", "BM<a+b>(")] == [
        True,
        False,
        True,
    ]


def test_a_billion_cases_are_counted_and_listed_in_constant_memory(huge):
    assert huge.count(None, ["huge"]) == huge.count() - 6 == 10**9
    cases = huge.cases(None, ["huge"])
    assert len({case.id for case in islice(cases, 10_000)}) == 10_000
    tracemalloc.start()
    sum(1 for _ in islice(cases, 3000))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1 << 20


@pytest.mark.parametrize("patterns", [[], ["huge"], ["NN"], ["small/x|huge/y"]])
def test_a_huge_sweep_is_refused_with_its_count_and_a_pattern_that_works(huge, patterns):
    with pytest.raises(InputError, match="huge has 1,000,000,000") as caught:
        huge.select(None, patterns)
    assert len(huge.select(None, [str(caught.value).split("'")[-2]])) == 1


def test_a_huge_sweep_can_be_narrowed_or_left_out(huge):
    assert len(huge.select(None, ["small"])) == 4
    chosen = huge.select(None, ["huge/f32/NN/1000x99x7/A=100/", "1000x99x7/A=100/B=1/"])
    assert len(chosen) == 100
    assert {(case.problem.m, dict(case.params)["A"]) for case in chosen} == {(1000, 100)}


def test_repeats_in_a_sweep_too_large_to_store_are_still_measured_once(tmp_path):
    suite = suite_of(tmp_path, "kernel: k.py\ncustom: {}\nfork: {A: {range: [1, 1500]}}\ngroups: [[{}, {}]]")
    assert len(suite.select()) == sum(1 for _ in suite.cases()) == 1500
