import pytest

from tests.support.suites import groups_of, problems_of, refusal, write

COMMON = """
    Definitions:
      - &half {a_type: f16_r, b_type: f16_r, c_type: f16_r, d_type: f16_r, compute_type: c_f32_r}
      - &double {a_type: f64_r, b_type: f64_r, c_type: f64_r, d_type: f64_r, compute_type: f64_r}
    Defaults: {M: 128, N: 128, K: 7, transA: '*', batch_count: 1}
"""


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        (
            "- {function: matmul, M: 1, N: 2, K: 3, scaleB: 0, : , : , transA: T, call_count: 7}",
            {"f16/TN/1x2x3": 7},
        ),
        ("{ rocblas_function: \"rocblas_dgemm\", transB: 'T', M: 1, N: 2, K: 3 }", {"f64/NT/1x2x3": None}),
        (
            "- {rocblas_function: rocblas_sgemm_batched, M: 1,\n  N: 2, K: 3, batch_count: 4}",
            {"f32/NN/1x2x3/batch=4": None},
        ),
        (
            "My shapes\n\n- function: matmul\n  M: 1\n  N: [2, 4]\n  K: 3",
            {"f16/NN/1x2x3": None, "f16/NN/1x4x3": None},
        ),
        ("- &a {M: 1, N: 2, K: 3}\n- {<<: *a, call_count: 5}", {"f32/NN/1x2x3": 6}),
        ('[{"m": 1, "n": 2, "k": 3, "a_type": "bf16_r"}]', {"bf16/NN/1x2x3": None}),
    ],
)
def test_each_form_of_flat_list(tmp_path, text, problems):
    assert problems_of(tmp_path, text) == problems


def test_a_suite_of_tests_multiplies_out_with_its_includes(tmp_path):
    write(tmp_path, {"include/common.yaml": COMMON})
    text = """
        ---
        include: include/common.yaml
        Definitions:
          - &sizes [{M: 1, N: 2..6..4}]
        Tests:
          - name: first
            function: {matmul: *half}
            matrix_size: *sizes
            transA_transB: [{transA: N, transB: T}]
            iters: [1, 2]
          - function: [gemm, axpy]
            precision: [*double]
            alpha_beta: [{alpha: 2, beta: [0, 1]}]
        ...
    """
    assert list(problems_of(tmp_path, text)) == [
        "f16/NT/1x2x7",
        "f16/NT/1x6x7",
        "f64/NN/128x128x7/alpha=2",
        "f64/NN/128x128x7/alpha=2/beta=1",
    ]
    assert [skipped.reason for skipped in groups_of(tmp_path, text)[0].skipped] == ["not a GEMM"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include: gone.yaml\nTests: []", "file:1: the included file 'gone.yaml'"),
        ("include: file\n", "include itself"),
        ("include: common\nTests:\n  - {function: matmul, M: x}", "file:3:5: Tests[0]: m is 'x'"),
        ("include: common\nTests: [*gone]", "file:2:9: the alias '*gone'"),
        ("Tests: [{function: matmul, M: 1..9..0}]", "never reaches its end"),
        ("Tests: [{function: matmul, M: []}]", "the list 'M' is empty"),
        ("Tests: [{function: matmul, M: 1..99999, N: 1..99999}]", "over 1,000,000 problems"),
        ("- {M: 1, N: 2, K: 3}\n- {M: 1, N: 2}", "file:2:3: [0]: a problem needs M, N and K"),
        ("- {M: 1, N: 2, K: 3}\n- M: 1\n  N: 2", "file:2: this problem is a block"),
        ("- {M: 1, N: 2, K: 3, call_count: -1}", "call_count is '-1'"),
    ],
)
def test_a_mistake_names_its_own_file_and_line(tmp_path, text, message):
    write(tmp_path, {"common": COMMON})
    assert message in refusal(groups_of, tmp_path, text)
