import json

import pytest

from tests.support.histories import ScriptedHistory, gpubench, timed


def measure(number):
    return [timed(case, 1.2 if number >= 6 else 1.0) for case in ("k/a", "k/b")]


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    history = ScriptedHistory(tmp_path, 14)
    history.store(measure, numbers=[0, 1, 2, 3, 8, 9, 10])
    return history


def states():
    steps = json.loads(gpubench("regressions", "--all", "--json").stdout)["steps"]
    return sorted((step["case"], step["state"], step["note"]) for step in steps)


def test_an_accepted_finding_is_closed_until_it_is_opened_again(history):
    commit = history.commits[8].short
    assert "2 cases marked as accepted" in gpubench("ack", commit, "--note", "It's worth it").stdout
    assert states() == [("k/a", "accepted", "It's worth it"), ("k/b", "accepted", "It's worth it")]
    assert gpubench("regressions").exit_code == 0
    gpubench("ack", commit, "--as", "open")
    assert gpubench("regressions").exit_code == 1


def test_bench_marks_only_some_cases(history):
    gpubench("ack", history.commits[8].short, "--as", "noise", "--bench", "a$")
    assert states() == [("k/a", "noise", None), ("k/b", "open", None)]


def test_a_decision_holds_when_the_range_narrows_but_not_for_a_later_step(history):
    gpubench("ack", history.commits[8].hash)
    history.store(measure, numbers=[4, 5, 6, 7])
    history.store(lambda number: [timed("k/a", 2.0)], numbers=[11, 12, 13])
    assert states() == [("k/a", "accepted", None), ("k/a", "open", None), ("k/b", "accepted", None)]


def test_a_commit_or_case_with_no_finding_is_refused_and_nothing_is_written(history):
    commit = history.commits[8].short
    for arguments, way_out in (([history.commits[2].short], commit), ([commit, "--bench", "z"], "k/a")):
        result = gpubench("ack", *arguments)
        assert result.exit_code == 2
        assert way_out in result.stderr
    assert not (history.results / "triage.txt").exists()
