"""A gate passes only what it has judged, and spends its time where the code changed."""

import json
import os
import subprocess
import sys

import pytest

from gpubench.workflows.comparison import gate
from tests.support.scripted_workers import LARGE, SMALL, Rig


@pytest.fixture
def rig(tmp_path, monkeypatch):
    rig = Rig.install(tmp_path / "project", monkeypatch)
    rig.commit("base", {"code": "old"})
    return rig


def test_a_time_that_swings_exits_4_unless_it_is_accepted(rig):
    rig.edit("head", {SMALL: [0.5e-5, 2.4e-5]})
    assert (rig.gate("main")[0], rig.gate("main", "--accept", SMALL)[0]) == (4, 0)


def test_an_undecided_case_passes_if_it_rules_out_five_thresholds(rig):
    rig.edit("head", {SMALL: [0.96e-5, 1.04e-5]})
    status, cases = rig.gate("main")
    assert (status, cases[SMALL]["verdict"]) == (0, "inconclusive")
    assert rig.gate("main", "--strict")[0] == 4


def test_one_pair_gives_no_interval_and_no_pass(rig):
    rig.edit("head")
    status, cases = rig.gate("main", "--budget", "0.000001s")
    assert (status, cases[SMALL]["low"], cases[SMALL]["why"]) == (4, None, "too_few")


def test_the_default_budget_stops_no_case_short_of_a_verdict(rig, monkeypatch):
    monkeypatch.setattr(gate, "USUAL_BUDGET_S", 1e-9)
    rig.edit("head", {SMALL: [1.015e-5, 1.025e-5]})
    status, cases = rig.gate("main")
    assert (status, cases[SMALL]["verdict"], cases[LARGE]["verdict"]) == (1, "slower", "same")


def test_a_base_that_crashes_in_its_first_pair_alone_does_not_hide_a_slowdown(rig):
    rig.commit("flaky", {SMALL: ["crashed: SIGSEGV", *[1e-5] * 20]})
    rig.edit("head", {SMALL: 2e-5})
    assert rig.gate("HEAD")[1][SMALL]["verdict"] == "slower"


def test_the_same_launches_need_one_pair_and_say_so(rig):
    rig.edit("head", {"code": "old"})
    status, cases = rig.gate("main")
    assert (status, [(c["verdict"], c["pairs"], c["same_launches"]) for c in cases.values()]) == (
        0,
        [("same", 1, True)] * 2,
    )
    assert (rig.names("verify"), "one pair" in cases[SMALL]["reason"]) == (["base", "head"], True)
    assert rig.gate("main", "--all-pairs")[1][SMALL]["pairs"] >= 4


def test_a_screening_that_is_wider_than_the_threshold_says_so(rig):
    rig.edit("head", {"code": "old", SMALL: 1.008e-5})
    assert "agreed within 1%" in rig.run("gate", "main", "--threshold", "0.25%").output
    assert "agreed within" not in rig.run("gate", "main").output


def test_a_slowdown_with_the_same_launches_is_still_caught(rig):
    rig.edit("head", {"code": "old", SMALL: 1.03e-5})
    status, cases = rig.gate("main")
    assert (status, cases[SMALL]["verdict"], cases[SMALL]["same_launches"]) == (1, "slower", True)


def test_an_unlucky_screening_pair_is_left_out_of_the_estimate(rig):
    rig.edit("head", {"code": "old", SMALL: [1.07e-5, *[1e-5] * 20]})
    case = rig.gate("main")[1][SMALL]
    assert (case["verdict"], case["ratio"]) == ("same", 1)


def test_other_launches_are_measured_in_full(rig):
    rig.edit("head", {"code": "new", SMALL: 1.005e-5})
    status, cases = rig.gate("main", "--threshold", "0.25%")
    assert (status, cases[LARGE]["same_launches"], cases[LARGE]["pairs"] >= 4) == (1, False, True)


@pytest.mark.parametrize(("slow_from", "comparisons"), [(11, 2), (5, None)])
def test_bisect_times_where_the_code_changed_and_searches_on_if_that_explains_nothing(
    rig, slow_from, comparisons
):
    commits = [
        rig.commit(
            str(at), {"code": "new" if at >= 11 else "old", SMALL: 1.1e-5 if at >= slow_from else 1e-5}
        )
        for at in range(16)
    ]
    result = rig.run("bisect", commits[0], commits[-1], "--bench", SMALL, "--json")
    assert [culprit["commit"] for culprit in json.loads(result.stdout)["culprits"]] == [commits[slow_from]]
    assert comparisons in (None, result.stderr.count(", ratio "))


def test_a_closed_pipe_is_not_a_slowdown_and_costs_no_file(project, tmp_path):
    project.commit()
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "gpubench", "gate", "main", "--budget=0.01s", f"--html={tmp_path}/page"]
    done = subprocess.run(command, cwd=project.root, stdout=writer, stderr=subprocess.DEVNULL)
    os.close(writer)
    assert (done.returncode, (tmp_path / "page").exists()) == (141, True)
