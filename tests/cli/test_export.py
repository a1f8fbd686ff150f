import csv
import io
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from gpubench.cli.main import main
from gpubench.formats.results.writing import FORMATS
from gpubench.store import Store
from gpubench.suite import load_suite
from tests.support.result_files import BANNER, ck_csv, hip_tests, hipblaslt, rocroller

MACHINE, CASE = "AMD-Instinct-MI300X", "imported.hipblaslt/f16/TN/1000x1000x1000"


def run(*arguments, text=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=text, catch_exceptions=False)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def commits(project, monkeypatch):
    """The second is twice as slow."""
    monkeypatch.chdir(project.root)
    made = [project.commit(), project.commit()]
    for commit, us in zip(made, (1000, 2000), strict=True):
        log = BANNER + "".join(hipblaslt(us=us + noise) for noise in (-2, -1, 0, 1, 2))
        run("import", "-", "--commit", commit, text=log)
    return made


def test_rocrollers_folder_becomes_its_csv_with_no_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gemm-000000.yaml").write_text(rocroller() + rocroller(M=8, correct="false"))
    Path("codegen-000000.yaml").write_text("resultType: CodeGen\n")
    for _ in range(2):  # the second time, the CSV is among the files
        done = run("export", "--from", ".", "--format", "rocroller", "--out", "out/all.csv")
        (row,) = rows(Path("out/all.csv").read_text())
        assert (row["rocroller-Gflops"], row["gbs"], row["us"]) == ("2000.0", "6.0", "1000.0")
        assert "Left out 1 of the cases: wrong" in done.stderr


def test_a_file_named_json_gets_json(commits):
    run("export", "--out", "head.json")
    assert json.loads(Path("head.json").read_text())["sets"]


def test_a_file_that_cannot_be_written_is_named_with_a_way_out(commits):
    done = run("export", "--out", "asv.conf.json/head.csv")
    assert done.exit_code == 3
    assert "cannot write asv.conf.json/head.csv" in done.stderr and "name another file" in done.stderr


def test_heads_results_are_the_default(commits):
    (row,) = rows(run("export").stdout)
    assert (row["case"], row["commit"], row["time_s"], row["tflops"]) == (CASE, commits[1], "0.002", "1.0")


@pytest.mark.parametrize("name", FORMATS)
def test_a_stored_comparison_and_its_record_export_alike(commits, name):
    Path("record.json").write_text(run("compare", *commits, "--json").stdout)
    direct = run("export", *commits, "--format", name)
    assert direct.exit_code == 0
    assert run("export", "--from", "record.json", "--format", name).stdout == direct.stdout


def test_a_comparison_has_both_times_and_the_verdict(commits):
    found = [(row["side"], row["time_s"], row["verdict"]) for row in rows(run("export", *commits).stdout)]
    assert found == [("base", "0.001", "slower"), ("head", "0.002", "slower")]


def test_a_format_with_one_time_takes_the_head_unless_told(commits):
    sides = [run("export", *commits, "--format", "rocroller", *side) for side in ([], ["--side", "base"])]
    assert [float(rows(done.stdout)[0]["us"]) for done in sides] == pytest.approx([2000, 1000])
    assert "--side base" in sides[0].stderr


@pytest.mark.parametrize("name", ["csv", "json"])
def test_our_export_imports_into_another_folder_unchanged(commits, name):
    text = run("export", *commits, "--format", name).stdout
    assert run("import", "-", "--results", "copy", text=text).exit_code == 0
    for commit in commits:
        assert Store(Path("copy")).measurements(MACHINE, commit) == Store(Path("results")).measurements(
            MACHINE, commit
        )
    assert [one["new"] for one in json.loads(run("import", "-", "--json", text=text).stdout)["stored"]] == [
        0,
        0,
    ]


def test_appending_checks_the_header(tmp_path):
    def append(text):
        return run("export", "--from", "-", "--format", "ck-csv", "--out", path, "--append", text=text)

    path = tmp_path / "ck.csv"
    path.write_text(ck_csv().rstrip())
    append(ck_csv(name="gemm_b"))
    assert [row["name"] for row in rows(path.read_text())] == ["gemm_a", "gemm_b"]
    before = path.read_text()
    refused = append(ck_csv(reduction_strategy="Tree"))
    assert (refused.exit_code, path.read_text()) == (2, before)
    assert "'name' where these results have 'dp_persistent'" in refused.stderr


@pytest.mark.parametrize(
    "problem",
    [
        "dtype: tf32, trans: TN, lda: 128",
        "dtype: bf16, batch: 3, stride_b: 0, alpha: -0.5, beta: 1",
        "dtype: fp8, d_type: bf16, scales: abd, bias: f32, activation: gelu, amax: true",
        "dtype: i8, beta: 1, in_place: true",
    ],
)
def test_a_case_never_measured_has_a_command_line_that_reads_back(project, monkeypatch, problem):
    def problems(gemm):
        suite = f"benchmarks: [{{name: a, kernel: blaslt, backends: [hip], gemm: {{{gemm}}}}}]"
        project.write({"benchmarks/suite.yaml": suite})
        return [case.problem for case in load_suite(Path("benchmarks/suite.yaml"), project.root).cases()]

    monkeypatch.chdir(project.root)
    written = problems(f"sizes: [[64, 32, 16]], {problem}")
    run("export", "--format", "hipblaslt-command", "--out", "lines.sh")
    assert problems("from: lines.sh") == written


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--format", "rocroller"], 3, "not a GEMM"),
        (["--format", "miopen"], 2, "need a reference"),
        (["--bench", "nothing"], 3, "matches --bench"),
        (["--side", "base"], 2, "not one"),
        (["--append"], 2, "needs --out"),
        (["HEAD"], 2, "give one commit"),
    ],
)
def test_an_export_that_would_be_empty_or_unclear_is_refused(arguments, status, message):
    done = run("export", "--from", "-", *arguments, text=hip_tests())
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr


def test_several_machines_need_a_choice(commits):
    run("import", "-", "--commit", "HEAD", "--machine", "other", text=hip_tests())
    assert "name one with --machine" in run("export").stderr
    assert [row["machine"] for row in rows(run("export", "--machine", "other").stdout)] == ["other"]
