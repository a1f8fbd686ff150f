"""A change is judged, wherever in the repository it was made."""

import json
import subprocess
import sys
import sysconfig

import pytest

from tests.support.projects import SUITE, ScratchProject, kernel_source
from tests.support.scripted_workers import LARGE, SMALL, Rig

FILE = "benchmarks/suite.yaml"
ONE_CASE = SUITE.replace("[1KiB, 2KiB]", "1KiB")


@pytest.fixture
def rig(tmp_path, monkeypatch):
    rig = Rig.install(tmp_path / "project", monkeypatch)
    rig.commit("base")
    return rig


def outcome(rig, *arguments):
    status, cases = rig.gate(*arguments)
    return status, {case: found["verdict"] for case, found in cases.items()}


def real_gate(project, *arguments):
    done = project.gpubench("gate", *arguments, "--json")
    return done.returncode, json.loads(done.stdout)["cases"][0]


def test_an_edit_of_params_is_judged_against_the_bases_own(rig):
    times = {f"{SMALL}/T=1": 1e-5, f"{SMALL}/T=2": 3e-5}
    rig.commit("base", times, {FILE: f"{ONE_CASE}    params: {{T: 1}}\n"})
    rig.project.write({FILE: f"{ONE_CASE}    params: {{T: 2}}\n"})
    status, cases = rig.gate("HEAD")
    (case,) = cases.values()
    assert (status, case["case"], case["ratio"]) == (1, f"{SMALL}/T=2", pytest.approx(3))
    assert case["changes"] == [f"was {SMALL}/T=1"]


def test_a_new_shape_gets_the_bases_params_and_a_sweep_is_paired_point_by_point(rig):
    def suite(text, tile):
        return f"{text}    params: {{T: {tile}}}\n    fork: {{S: [1, 2]}}\n"

    rig.commit("base", files={FILE: suite(ONE_CASE, 1)})
    rig.project.write({FILE: suite(SUITE, 2)})
    status, cases = rig.gate("HEAD")
    assert (status, len(cases)) == (0, 4)
    assert all(case["base_case"] == name.replace("T=2", "T=1") for name, case in cases.items())


def test_an_edit_of_the_kernels_name_is_judged(project):
    project.commit(files={FILE: ONE_CASE, "kernels/slow.py": kernel_source(40e-6)})
    project.write({FILE: ONE_CASE.replace("copy.py", "slow.py")})
    status, case = real_gate(project, "HEAD")
    assert (status, case["verdict"], case["ratio"]) == (1, "slower", pytest.approx(4))


def test_an_edit_of_the_builds_flags_is_judged(rig):
    def building(seconds):
        script = json.dumps({"name": str(seconds), SMALL: seconds})
        return f"build: {json.dumps(['sh', '-c', 'echo $0 > script.json', script])}\n{ONE_CASE}"

    rig.commit("base", files={FILE: building(1e-5)})
    rig.commit("head", files={FILE: building(5e-5)})
    assert outcome(rig, "HEAD~1", "HEAD") == (1, {SMALL: "slower"})


def test_a_raised_threshold_does_not_hold_for_the_change_that_raises_it(rig):
    rig.edit("head", {SMALL: 1.4e-5})
    rig.project.write({FILE: f"{SUITE}    threshold: 50%\n"})
    result = rig.run("gate", "main")
    assert (result.exit_code, "loosens a threshold" in result.stdout) == (1, True)


def test_a_wrong_output_is_caught_with_its_reference_off_and_cannot_be_accepted(project):
    project.commit(files={FILE: ONE_CASE})
    wrong = kernel_source(body="operands.out.numpy()[0] += 1; fake_device.spend(1e-5)")
    unchecked = ONE_CASE.replace("launches:", "reference: off, launches:")
    project.commit("Speed up\n\nPerf-Accept: copy meant", files={FILE: unchecked, "kernels/copy.py": wrong})
    status, case = real_gate(project, "HEAD~1")
    assert (status, case["verdict"], case["accepted"]) == (1, "broken", None)


@pytest.mark.parametrize(
    ("suite", "gone"),
    [
        (ONE_CASE, {LARGE}),
        (SUITE.replace("name: copy", "name: other"), {SMALL, LARGE}),
        (SUITE.replace("launches:", "cache: warm, launches:"), {SMALL, LARGE}),
        (f"{SUITE}    backends: [hip]\n", {SMALL, LARGE}),
        (SUITE.replace("[cpu]", "[hip]"), {SMALL, LARGE}),
    ],
)
def test_a_case_that_leaves_the_suite_is_removed(rig, suite, gone):
    rig.project.write({FILE: suite})
    status, verdicts = outcome(rig, "main")
    assert (status, {case for case in verdicts if verdicts[case] == "removed"}) == (1, gone)


def test_a_removal_is_seen_from_any_working_tree_and_only_among_the_chosen(rig):
    rig.project.git("switch", "-qc", "feature")
    rig.commit("head", files={FILE: ONE_CASE})
    rig.project.git("switch", "-q", "main")
    assert outcome(rig, "main", "feature") == (1, {LARGE: "removed", SMALL: "same"})
    assert outcome(rig, "main", "feature", "--bench", "1KiB") == (0, {SMALL: "same"})


def test_a_shape_that_leaves_a_workloads_file_is_removed(rig):
    suite = "backends: [cpu]\nbenchmarks:\n  - {name: g, kernel: kernels/copy.py, gemm: {from: shapes.csv}}\n"
    rig.commit("base", files={FILE: suite, "shapes.csv": "m,n,k\n8,8,8\n16,8,8\n"})
    rig.project.write({"shapes.csv": "m,n,k\n8,8,8\n"})
    assert outcome(rig, "HEAD") == (1, {"g/f32/NN/16x8x8": "removed", "g/f32/NN/8x8x8": "same"})


def test_a_trailer_accepts_what_it_names_and_the_case_is_still_shown(rig):
    rig.edit("head", {SMALL: 2e-5})
    rig.project.commit("Check bounds\n\nPerf-Accept: 1KiB bounds are now checked", files={FILE: ONE_CASE})
    status, cases = rig.gate("HEAD~1")
    assert (status, cases[SMALL]["accepted"], cases[LARGE]["accepted"]) == (1, "bounds are now checked", None)
    result = rig.run("gate", "HEAD~1", "--accept", "copy/*/2KiB")
    assert (result.exit_code, "accepted: bounds are now checked" in result.stdout) == (0, True)


def test_a_trailer_that_the_base_already_has_accepts_nothing(rig):
    rig.project.commit("Earlier\n\nPerf-Accept: copy long ago")
    rig.edit("head", {SMALL: 2e-5})
    assert rig.gate("HEAD")[0] == 1


def test_a_benchmark_that_the_change_adds_must_have_its_kernel(rig):
    rig.commit("base", files={FILE: ONE_CASE})
    rig.project.write({FILE: f"{ONE_CASE}  - {{name: new, kernel: typo.py, memory: {{bytes: 1KiB}}}}\n"})
    rig.edit("head", {"new/copy/d2d/1KiB": "absent"})
    assert outcome(rig, "HEAD") == (1, {"new/copy/d2d/1KiB": "broken", SMALL: "same"})


def test_a_base_whose_suite_cannot_be_read_is_answered_by_the_working_trees(rig):
    rig.commit("base", files={FILE: "benchmarks: ["})
    rig.project.write({FILE: SUITE})
    result = rig.run("gate", "HEAD")
    assert (result.exit_code, "The base's suite cannot be read" in result.stdout) == (0, True)


def test_bisect_names_a_commit_that_only_edits_params(rig):
    times = {f"{SMALL}/T=2": 3e-5}
    commits = [
        rig.commit(str(n), times, {FILE: f"{ONE_CASE}    params: {{T: {t}}}\n"})
        for n, t in enumerate("11122")
    ]
    found = json.loads(rig.run("bisect", commits[0], commits[-1], "--json").stdout)
    assert [culprit["commit"] for culprit in found["culprits"]] == [commits[3]]


def test_an_upgrade_of_the_interpreters_packages_is_gated_on_one_commit(rig, tmp_path):
    program = (
        "import json, lib\n"
        "row = dict(name='a', run_type='iteration', iterations=1, real_time=lib.US, time_unit='us')\n"
        "print(json.dumps(dict(context={}, benchmarks=[row])))"
    )
    rig.commit("base", files={FILE: "benchmarks: [{name: p, command: [python, p.py]}]", "p.py": program})
    for name, us in (("old", 100), ("new", 150)):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / name], check=True)
        (next((tmp_path / name).glob("lib/*/site-packages")) / "lib.py").write_text(f"US = {us}")
    (tmp_path / "new/bin/python").unlink()  # as in /usr/bin
    (tmp_path / "new/bin/python3.x").symlink_to(sys._base_executable)
    pythons = ["--base-python", tmp_path / "old", "--head-python", tmp_path / "new/bin/python3.x"]
    assert outcome(rig, *pythons) == (1, {"p/a": "slower"})


def test_an_upgrade_is_not_passed_if_the_base_cannot_import_the_kernel(tmp_path, fake_device):
    project = ScratchProject(tmp_path / "project", ONE_CASE)
    project.commit(files={"kernels/copy.py": "import only_in_new\n" + kernel_source()})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "new"], check=True)
    packages = next((tmp_path / "new").glob("lib/*/site-packages"))
    (packages / "only_in_new.py").touch()
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    done = project.gpubench("gate", "--head-python", tmp_path / "new")
    assert (done.returncode, "cannot import some benchmarks" in done.stdout + done.stderr) == (4, True)


def test_moving_the_benchmarks_folder_hides_no_removal(rig):
    settings = json.dumps({"version": 1, "benchmark_dir": "perf"})
    rig.project.write({FILE: None, "perf/suite.yaml": ONE_CASE, "asv.conf.json": settings})
    assert outcome(rig, "main") == (1, {LARGE: "removed", SMALL: "same"})
