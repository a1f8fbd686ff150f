from tests.support.suites import refusal, suite_of, write

LOG = """
    rocblas-bench -f gemm -r h -m 1 -n 2 -k 3 --compute_type s
    rocblas-bench -f gemm -r h -m 1 -n 2 -k 3 --compute_type s
    rocblas-bench -f gemm -r d -m 1 -n 2 -k 3
    rocblas-bench -f axpy -n 9
"""
TENSILE = """
    GlobalParameters: {DataInitTypeAlpha: 1, DataInitTypeBeta: 0}
    BenchmarkProblems:
      - - {DataType: s, TransposeB: false}
        - ForkParameters: [{DepthU: [8, 16]}, {WorkGroup: [[8, 8, 1]]}]
          CustomKernels: [Hand]
          BenchmarkFinalParameters: [{ProblemSizes: [{Exact: [1, 2, 3]}]}, {ICacheFlush: [true]}]
"""


def weights(folder, text, **files):
    write(folder, files)
    return {case.id: case.weight for case in suite_of(folder, text).cases()}


def test_calls_become_weights_and_add_up_over_files(tmp_path):
    found = weights(tmp_path, "kernel: blas\ngemm: {from: [a, b]}", a=LOG, b=LOG)
    assert found == {"b/f16/NN/1x2x3": 4, "b/f64/NN/1x2x3": 2}


def test_what_cannot_be_run_is_kept_and_announced(tmp_path):
    write(tmp_path, {"a": LOG})
    suite = suite_of(tmp_path, "kernel: blas\ngemm: {from: a}")
    assert suite.benchmarks[0].skipped == [("axpy/n=9", "not a GEMM", 1)]
    assert "axpy/n=9 (not a GEMM)" in suite.notices()[0]


def test_keys_beside_from_override_the_file_and_lose_no_calls(tmp_path):
    found = weights(tmp_path, "kernel: blas\ngemm: {from: a, dtype: [bf16, fp8]}", a=LOG)
    assert found == {"b/bf16/NN/1x2x3": 3, "b/fp8/NN/1x2x3": 3}


def test_defaults_fill_only_what_the_file_leaves_open(tmp_path):
    text = """
        defaults: {kernel: blas, gemm: {dtype: bf16, trans: TN, sizes: 9x9x9}}
        benchmarks: [{name: log, gemm: {from: a}}, {name: csv, gemm: {from: b}}]
    """
    found = weights(tmp_path, text, a=LOG, b="m,n,k,trans\n4,5,6,NT\n")
    assert found == {"log/f16/NN/1x2x3": 2, "log/f64/NN/1x2x3": 1, "csv/bf16/NT/4x5x6": None}


def test_an_override_that_breaks_a_problem_is_placed(tmp_path):
    write(tmp_path, {"a": LOG})
    assert refusal(suite_of, tmp_path, "kernel: blas\ngemm: {from: a, ldb: 2}").startswith("suite.yaml:4:26:")


def test_a_tensile_configs_forks_reach_the_kernel_on_request(tmp_path):
    assert list(weights(tmp_path, "kernel: k.py\ngemm: {from: t}", t=TENSILE)) == [
        "b/f32/NN/1x2x3/flush_icache"
    ]
    suite = suite_of(
        tmp_path, "kernel: k.py\ngemm: {from: t, with_forks: true}\nmethod: {flush_icache: false}"
    )
    assert [case.id for case in suite.cases()] == [
        f"b/f32/NN/1x2x3/DepthU={u}/WorkGroup=8x8x1" for u in (8, 16)
    ]
    assert [skipped.label for skipped in suite.benchmarks[0].skipped] == ["Hand"]
