"""Every verb, through the real command, on a program that breaks and later slows down."""

import json

import pytest

from gpubench.store import Store
from tests.support.projects import ScratchProject, fake_device_environment
from tests.support.result_files import hipblaslt

SUITE = """\
backends: [cpu]
build: [cp, source.sh, built.sh]
benchmarks:
  - name: client
    command: [sh, built.sh]
"""
SLOWED, STEADY = "client/f16/TN/1000x1000x1000", "client/f16/TN/2000x1000x1000"


def program(us):
    return f'echo {us} >> "$CALLS"\ncat <<END\n{hipblaslt(us=us)}{hipblaslt(m=2000)}END\n'


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Commit 2 fails, and commit 4 slows one case."""
    folder = tmp_path_factory.mktemp("commands")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (fake_device_environment() | {"CALLS": str(folder / "calls")}).items():
            patch.setenv(name, value)
        project = ScratchProject(folder / "project", SUITE)
        sources = [
            *[program(1000)] * 2,
            "echo out of memory >&2; exit 7",
            program(1000),
            *[program(1200)] * 2,
        ]
        yield project, [project.commit(files={"source.sh": source}) for source in sources]


def verdicts(done):
    return {case["case"]: case["verdict"] for case in json.loads(done.stdout)["cases"]}


def test_the_gate_interleaves_the_sides_and_names_the_slower_case(history):
    project, commits = history
    calls = project.root.parent / "calls"
    calls.write_text("")
    done = project.gpubench("gate", commits[3], commits[4], "--json")
    assert (done.returncode, verdicts(done)) == (1, {SLOWED: "slower", STEADY: "same"})
    order = calls.read_text().split()
    assert all(set(order[start : start + 2]) == {"1000", "1200"} for start in range(0, len(order), 2))


def test_the_gate_calls_every_case_of_a_failing_program_broken(history):
    project, commits = history
    done = project.gpubench("gate", commits[1], commits[2], "--json")
    assert (done.returncode, verdicts(done)) == (1, {SLOWED: "broken", STEADY: "broken"})
    assert "out of memory" in done.stdout


def test_bisect_steps_over_the_failure_and_finds_the_slow_commit(history):
    project, commits = history
    done = project.gpubench("bisect", commits[0], commits[4], "--bench", SLOWED, "--json")
    assert [culprit["commit"] for culprit in json.loads(done.stdout)["culprits"]] == [commits[4]]


def test_run_stores_the_series_and_publish_shows_it(history):
    project, commits = history
    assert project.gpubench("run", f"{commits[0]}..HEAD").returncode == 1
    store = Store(project.root / "results")
    (machine,) = store.machines()
    series = [store.measurements(machine.name, commit)[SLOWED] for commit in commits[1:]]
    assert [one.time_s for one in series] == [1e-3, None, 1e-3, 1.2e-3, 1.2e-3]
    assert "exited with status 7\nout of memory" in series[1].reason
    assert project.gpubench("publish", "--out", "reports/site").returncode == 0
    pages = [path for path in (project.root / "reports/site").rglob("*") if path.is_file()]
    assert any(SLOWED.encode() in path.read_bytes() for path in pages)
