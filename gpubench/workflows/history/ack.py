"""Recording a decision about the findings at a commit."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from gpubench.analysis.history.changes import Change
from gpubench.analysis.history.findings import Finding
from gpubench.analysis.history.review import Review
from gpubench.model.errors import InputError
from gpubench.model.patterns import matching
from gpubench.store.triage import ANY, Ack, Decision

_LONGEST_NOTE = 2000


def choose(review: Review, commit: str, patterns: Sequence[str]) -> list[tuple[Finding, list[Change]]]:
    """The findings at a commit, each with its cases that still stand and that `--bench` selects."""
    standing = [finding for finding in review.findings if finding.state not in ("recovered", "improved")]
    at_commit = [finding for finding in standing if finding.commit.hash.startswith(commit.lower())]
    if len(commit) < 4 or len({finding.commit.hash for finding in at_commit}) != 1:
        listed = ", ".join(list(dict.fromkeys(finding.commit.short for finding in standing))[:10])
        way_out = f"give one of {listed}" if listed else "`gpubench regressions` lists none"
        raise InputError(f"'{commit}' does not name the commit of one finding; {way_out}")
    chosen = [(finding, _selected(finding.changes, patterns)) for finding in at_commit]
    if not any(changes for _, changes in chosen):
        raise InputError(
            f"--bench {' '.join(patterns)} selects no case of the finding at {commit}; "
            f"one of them is {at_commit[0].changes[0].trend.case.id}"
        )
    return [(finding, changes) for finding, changes in chosen if changes]


def acks_for(
    chosen: Sequence[tuple[Finding, list[Change]]], decision: Decision, note: str, *, whole: bool
) -> list[Ack]:
    """`whole` also covers cases that join the finding once there are more results."""
    if len(note) > _LONGEST_NOTE:
        raise InputError(f"the note has {len(note):,} characters; keep it within {_LONGEST_NOTE:,}")
    now = datetime.now(UTC)
    acks = (
        Ack(
            now,
            decision,
            None if good is None else finding.branch.commits[good].hash,
            finding.commit.hash,
            finding.machine,
            case,
            note,
        )
        for finding, changes in chosen
        for good, case in _scopes(finding, changes, whole)
    )
    return list(dict.fromkeys(acks))


def _scopes(finding: Finding, changes: list[Change], whole: bool) -> Iterator[tuple[int | None, str]]:
    if whole:
        yield finding.good, ANY
    # A case with a wider gap gets its own line, which must not cover other cases' steps in that gap.
    for change in changes:
        if not whole or change.good != finding.good:
            yield change.good, change.trend.case.id


def _selected(changes: list[Change], patterns: Sequence[str]) -> list[Change]:
    standing = [change for change in changes if change.state != "recovered"]
    wanted = matching(patterns, {change.trend.case.id for change in standing})
    return [change for change in standing if change.trend.case.id in wanted]
