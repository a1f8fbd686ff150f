import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from gpubench.cli.main import main
from gpubench.suite.checking import json_schema
from tests.support.projects import ScratchProject
from tests.support.suites import write

EXAMPLE = Path(__file__).parents[2] / "examples/sweep"
SUITE = """
    benchmarks:
      - {name: a, kernel: gone.py, custom: {n: [1, 2]}, backends: hip}
      - {name: w, kernel: blas, gemm: {from: rocblas.log}}
      - {name: c, command: [bench, a b]}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    write(tmp_path, {"suite.yaml": SUITE, "rocblas.log": (EXAMPLE / "rocblas.log").read_text()})
    monkeypatch.chdir(tmp_path)


def listed(*arguments, status=0, **options):
    result = CliRunner().invoke(main, ["list", *arguments], catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def test_ids_go_to_standard_output_and_the_rest_to_standard_error():
    result = listed("--suite", "suite.yaml")
    assert result.stdout.splitlines()[:3] == ["a/n=1", "a/n=2", "w/f32/TN/384x64x128"]
    for notice in ("there is no gone.py", "`bench 'a b'`", "w: cannot run axpy/n=8192 (1 call)", "5 cases"):
        assert notice in result.stderr


def test_count_and_bench():
    assert listed("--suite", "suite.yaml", "--count", "-b", "TN").stdout == "2\n"
    assert "No case matches" in listed("--suite", "suite.yaml", "-b", "a/zzz").stderr


@pytest.mark.parametrize(("pattern", "count"), [(".", 5), ("zzz", 0)])
def test_json_is_one_object(pattern, count):
    whole = json.loads(listed("--suite", "suite.yaml", "--json", "-b", pattern).stdout)
    assert whole.pop("cases")[:1] == [{"case": "a/n=1", "backends": ["hip"], "weight": None}][:count]
    assert whole == json.loads(listed("--suite", "suite.yaml", "--json", "--count", "-b", pattern).stdout)
    assert whole["count"] == count


def test_from_needs_no_repository_and_takes_standard_input():
    (group,) = json.loads(listed("--from", "-", "--json", input=Path("rocblas.log").read_bytes()).stdout)[
        "groups"
    ]
    assert (group["problems"], group["permutations"], group["calls"]) == (3, 1, 8)
    assert group["skipped"] == [{"problem": "axpy/n=8192", "reason": "not a GEMM", "calls": 1}]


def test_from_prints_what_the_manual_shows():
    assert listed("--from", "rocblas.log").stdout in (EXAMPLE.parents[1] / "docs/workloads.md").read_text()


def test_the_schema_can_be_printed():
    assert json.loads(listed("--schema").stdout) == json_schema()


@pytest.mark.parametrize(
    "arguments", [["--from", "gone"], ["--from", "suite.yaml"], ["--from", "x", "-b", "y"], []]
)
def test_bad_input_is_a_message_and_status_2(arguments):
    result = listed(*arguments, status=2)
    assert (result.stdout, result.stderr[:7]) == ("", "error: ")


def test_the_example_lists_and_runs(tmp_path):
    project = ScratchProject(tmp_path / "project")
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    project.commit()
    assert project.gpubench("list", "--count").stdout == "21\n"
    result = project.gpubench("run", "--rounds", "1", "-b", "ours.*batch")
    assert result.returncode == 0, result.stderr
    assert "cannot run 1 of the problems" in result.stderr


def test_a_shell_wildcard_is_told_the_regular_expression():
    assert "write .* for any text" in listed("--suite", "suite.yaml", "--bench", "*gemm*", status=2).stderr
