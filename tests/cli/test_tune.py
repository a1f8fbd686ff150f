import json

import pytest

from gpubench.suite import load_suite
from tests.support.projects import ScratchProject, fake_device_environment

KERNEL = """\
import os
from pathlib import Path

import fake_device
import gpubench


def kernel(context):
    us, fault = context.params["US"], context.params.get("FAULT")
    if fault == "declines":
        raise gpubench.Unsupported(f"not in {us} microseconds")
    if fault in ("lucky", "flaky"):
        # Different in the first process that meets it.
        seen = Path(os.environ["SEEN"], f"{fault}-{context.problem.m}")
        if not seen.exists():
            seen.write_text(str(os.getpid()))
        if seen.read_text() != str(os.getpid()):
            us = 50
            if fault == "flaky":
                os._exit(9)
    if context.problem.m == 16:
        us = 100 - us

    def launch(operands):
        operands.d.numpy()[...] = operands.a.numpy() @ operands.b.numpy() + (fault == "wrong")
        fake_device.spend(us * 1e-6 * (1 + 0.5 * int(context.device.uuid[-1])))

    return launch
"""

SUITE = """\
backends: [cpu]
defaults: {kernel: kernels/gemm.py, gemm: {sizes: [8, 8, 8]}, method: {launches: 2, samples: 2}}
benchmarks:
  - {name: plain, gemm: {sizes: [[8, 8, 8], [16, 8, 8]]}, fork: {US: [30, 10, 20, 40]}}
  - {name: plain.rival, fork: {US: [15, 25]}}
  - {name: faulty, groups: [[{FAULT: wrong, US: 1}, {FAULT: declines, US: [1, 2]}]]}
  - {name: lucky, params: {US: 2, FAULT: lucky}}
  - {name: flaky, params: {US: 3, FAULT: flaky}}
  - {name: vendor, kernel: blas}
"""
PLAIN = ("--bench", "^plain/")
QUICK = ("--leaders", 1, "--rounds", 1)


def make_project(root, monkeypatch):
    project = ScratchProject(root / "project", SUITE)
    project.commit(files={"kernels/gemm.py": KERNEL})
    monkeypatch.setenv("SEEN", str(root))
    return project


@pytest.fixture
def project(tmp_path, fake_device, monkeypatch):
    return make_project(tmp_path, monkeypatch)


def problems(done):
    return {problem["problem"]: problem for problem in json.loads(done.stdout)["problems"]}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in fake_device_environment().items():
            patch.setenv(name, value)
        project = make_project(tmp_path_factory.mktemp("tune"), patch)
        outputs = ("--winners", "best.yaml", "--save", "all.json", "--json")
        chosen = (*PLAIN, "-b", "^faulty", "-b", "^lucky", "-b", "^vendor")
        yield project, project.gpubench("tune", *chosen, "--leaders", 2, "--rounds", 2, *outputs)


def test_each_problem_has_its_own_best_and_a_ratio_to_blas(tuned):
    found = problems(tuned[1])
    assert [problem["best"] for problem in found.values()] == [
        "plain/f32/NN/8x8x8/US=10",
        "plain/f32/NN/16x8x8/US=40",
    ]
    for problem, time_s in zip(found.values(), (10e-6, 60e-6), strict=True):
        (blas,) = problem["base"]
        assert problem["head"][0]["time_s"] == pytest.approx(time_s)
        assert problem["ratio"] == pytest.approx(time_s / blas["time_s"])


def test_a_candidate_that_was_lucky_once_loses_in_fresh_processes(tuned):
    head = problems(tuned[1])["f32/NN/8x8x8"]["head"]
    assert [(c["params"]["US"], c["leader"], c["rounds"]) for c in head[:3]] == [
        (10, True, 2),
        (2, True, 2),
        (20, False, 1),
    ]
    assert head[1]["time_s"] == pytest.approx(50e-6)


def test_a_wrong_candidate_is_reported_has_no_time_and_fails_the_command(tuned):
    dropped = problems(tuned[1])["f32/NN/8x8x8"]["head"][-3:-1]
    assert [(c["status"], c["time_s"]) for c in dropped] == [("wrong", None), ("unsupported", None)]
    assert tuned[1].returncode == 1


def test_the_winners_load_as_a_suite_of_exactly_those_cases(tuned):
    project, done = tuned
    cases = load_suite(project.root / "best.yaml", project.root).cases()
    assert [case.id for case in cases] == [problem["best"] for problem in problems(done).values()]


def test_the_saved_run_holds_every_candidate_and_nothing_is_stored(tuned):
    project, _ = tuned
    (saved,) = json.loads((project.root / "all.json").read_text())["sets"]
    assert len(saved["measurements"]) == 8 + 3 + 1 + 2
    exported = project.gpubench("export", "--from", "all.json", "--format", "csv")
    assert "plain/f32/NN/8x8x8/US=10" in exported.stdout
    assert not (project.root / "results").exists()


def test_the_text_names_the_best_and_each_dropped_candidate_with_its_reason(project):
    done = project.gpubench("tune", "-b", "^plain.rival", "-b", "^faulty", "--by", "tflops", *QUICK)
    (best,) = (line.split() for line in done.stdout.splitlines() if line.startswith("best"))
    assert best[:4] == ["best", "plain.rival/US=15", "15.00", "µs"]
    assert "Candidates: 2 ok, 1 wrong, 2 unsupported." in done.stdout
    assert "wrong: faulty/FAULT=wrong/US=1\n" in done.stdout
    assert (
        "unsupported: faulty/FAULT=declines/US=1, and 1 more like it\n  not in 1 microseconds" in done.stdout
    )


def test_when_every_leader_fails_the_next_in_line_wins(project):
    done = project.gpubench("tune", "-b", "^plain.rival", "-b", "^flaky", *QUICK, "--json")
    (problem,) = problems(done).values()
    assert problem["best"] == "plain.rival/f32/NN/8x8x8/US=15"
    assert problem["head"][-1]["status"] == "crashed"


def test_all_cards_screen_but_a_problems_leaders_and_blas_meet_on_one(project, monkeypatch):
    monkeypatch.setenv("FAKE_CARDS", "2")
    options = ("--gpus", "all", "--leaders", 2, "--rounds", 1, "--save", "all.json")
    assert project.gpubench("tune", *PLAIN, *options).returncode == 0
    measurements = json.loads((project.root / "all.json").read_text())["sets"][0]["measurements"]
    cards = [m["rounds"][0]["notes"]["card"] for m in measurements]
    assert (cards[:3], cards[5:8]) == (["fake-0"] * 3, ["fake-1"] * 3)
    assert set(cards[3:5] + cards[8:]) == {"fake-0", "fake-1"}


def test_head_to_head_compares_each_sides_best_and_lists_unpaired_problems(project):
    done = project.gpubench("tune", "--versus", "plain", "plain.rival", *QUICK)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert rows[1] == ["kernel", "min", "max", "mean", "median", "SD"]
    assert [row[:3] for row in rows[2:4]] == [
        ["plain/US=10", "10.00", "µs"],
        ["plain.rival/US=15", "15.00", "µs"],
    ]
    assert rows[4] == ["ratio", *["1.500"] * 4]
    assert "f32/NN/16x8x8\nNot compared: only one of the two has this problem." in done.stdout
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("--bench", "declines", *QUICK), 3, "each is unsupported"),
        (("--winners", "benchmarks/suite.yaml"), 2, "would overwrite the suite"),
        (("--save", "asv.conf.json/all.json"), 3, "name another file"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(project, arguments, status, message):
    done = project.gpubench("tune", *arguments)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
