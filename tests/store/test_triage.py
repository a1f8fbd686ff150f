from datetime import UTC, datetime

import pytest

from gpubench.store.triage import Ack, add_acks, read_acks
from tests.support.histories import ScriptedHistory


def ack(day=1, note="why"):
    return Ack(
        datetime(2025, 3, day, tzinfo=UTC), "accepted", "a" * 12, "b" * 12, "box (py 3)", "f(1, 'x')", note
    )


def test_version_1_still_reads(tmp_path):
    line = (
        "2025-03-01T00:00:00Z accepted aaaaaaaaaaaa..bbbbbbbbbbbb 'box (py 3)' 'f(1, '\"'\"'x'\"'\"')' why\n"
    )
    (tmp_path / "triage.txt").write_text(line)
    assert read_acks(tmp_path, pytest.fail) == [ack()]


def test_any_note_survives(tmp_path):
    add_acks(tmp_path, [ack(note='it\'s "fine" # $HOME <b>\nµs')])
    assert read_acks(tmp_path, pytest.fail) == [ack(note='it\'s "fine" # $HOME <b> µs')]


def test_a_file_edited_on_windows_reads_the_same_and_can_be_added_to(tmp_path):
    line = '2025-03-01\tAccepted  AAAAAAAAAAAA..bbbbbbbbbbbb "box (py 3)" "f(1, \'x\')" it\'s why not'
    (tmp_path / "triage.txt").write_bytes(f"\ufeff# ours\r\n\r\n{line}".encode())
    add_acks(tmp_path, [ack(2)])
    assert read_acks(tmp_path, pytest.fail) == [ack(note="it's why not"), ack(2)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", "fewer than five columns"),
        ("03/01/2025 noise abcdef12 * *", "'03/01/2025' is not a date"),
        ("2025-03-01 fine abcdef12 * *", "'fine' is not one of"),
        ("2025-03-01 noise main * *", "'main' is not a commit hash"),
        ("x" * 30_000, "longer than"),
    ],
    ids=range(5),
)
def test_a_bad_line_is_named_and_costs_only_itself(tmp_path, line, cause):
    (tmp_path / "triage.txt").write_text(line + "\n")
    add_acks(tmp_path, [ack()])
    warnings = []
    assert read_acks(tmp_path, warnings.append) == [ack()]
    (warning,) = warnings
    assert "triage.txt:1:" in warning
    assert cause in warning


def test_decisions_made_on_two_branches_merge_and_the_later_is_last(tmp_path):
    history = ScriptedHistory(tmp_path, 1)
    history.git("branch", "other")
    for branch, day in (("other", 1), ("main", 2)):
        history.git("checkout", "-q", branch)
        add_acks(history.results, [ack(day)])
        history.git("add", "results/triage.txt", "results/.gitattributes")
        history.git("commit", "-m", "Decide")
    history.git("merge", "--no-edit", "other")
    assert read_acks(history.results, pytest.fail) == [ack(1), ack(2)]
