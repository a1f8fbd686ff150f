"""A history's findings in words, for the terminal, the site and its feed, and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from rich.text import Text

from gpubench.analysis.history.branches import Branch
from gpubench.analysis.history.changes import Change
from gpubench.analysis.history.findings import Finding
from gpubench.analysis.history.review import Review
from gpubench.model.units import format_figure, format_seconds
from gpubench.model.wording import counted, printable

_SHOWN_CASES = 8
_STYLES = {"open": "bold red", "suspect": "bold yellow", "recovered": "green", "improved": "green"}


def percent(ratio: float) -> str:
    """Always in terms of time: +5.0% is slower."""
    return f"{ratio:.2f}×" if ratio >= 2 else f"{ratio - 1:+.1%}".replace("-", "−")


def headline(findings: Sequence[Finding]) -> str:
    """A finding that several branches share counts once."""

    def count(kind: str, state: str) -> int:
        return len({identity(one) for one in findings if (one.kind, one.state) == (kind, state)})

    counts = {
        "open regression": count("slower", "open"),
        "breakage": count("broken", "open"),
        "suspect": count("slower", "suspect"),
    }
    return ", ".join(counted(total, noun) for noun, total in counts.items() if total) or "No open regression"


def identity(finding: Finding) -> tuple[str, ...]:
    """The same on every branch that has the commit, and whatever becomes of the finding."""
    return finding.machine, finding.commit.hash, finding.kind, "gradual" if finding.is_gradual else "step"


def title(finding: Finding) -> str:
    """Of the cases that share the finding's state."""
    changes = [change for change in finding.changes if change.state == finding.state]
    cases = counted(len(changes), "case")
    if finding.kind == "broken":
        return f"{cases} failing"
    least, most = (percent(change.ratio or 1) for change in (changes[-1], changes[0]))
    is_speed = all(
        change.trend.case.unit == "seconds" or change.trend.better == "higher" for change in changes
    )
    word = finding.kind if is_speed else {"slower": "worse", "faster": "better"}[finding.kind]
    sizes = most if least == most else f"{least} to {most}"
    return f"{cases} gradually {word}, {sizes}" if finding.is_gradual else f"{cases} {word}, {sizes}"


def place(finding: Finding) -> str:
    if finding.good is None or not finding.unmeasured:
        return finding.commit.short
    return f"{finding.branch.commits[finding.good].short}..{finding.commit.short}"


def remarks(finding: Finding) -> list[tuple[str, str]]:
    """Labelled lines that follow the title."""
    explanation = finding.explanation
    lines = [
        ("Range", _range(finding)),
        ("Shapes", "; ".join(explanation.shapes)),
        *(("Workload", f"{name} takes {percent(ratio)} in all") for name, ratio in explanation.workloads),
        ("Also here", "; ".join(explanation.causes)),
        ("Note", "; ".join(dict.fromkeys(change.note for change in finding.changes if change.note))),
    ]
    return [line for line in lines if line[1]]


def _range(finding: Finding) -> str:
    if finding.is_gradual:
        return "a drift over many commits around this one, which is not alone to blame"
    if finding.unmeasured:
        return f"any of {finding.unmeasured + 1} commits, of which only the last was measured"
    if finding.unmeasured is None and finding.good is not None:
        return f"this commit, or one that was not measured since {finding.branch.commits[finding.good].short}"
    return ""


def outcome(finding: Finding, change: Change) -> str:
    """What became of one case."""
    if change.failure:
        reason = change.failure.reason.strip().partition("\n")[0][:200]
        return f"{change.failure.status}: {reason}" if reason else change.failure.status
    if change.recovered is not None:
        return f"recovered at {finding.branch.commits[change.recovered].short}"
    if change.ratio_now and change.ratio_now != change.ratio:
        return f"now {percent(change.ratio_now)}"
    return "" if change.state == finding.state else change.state


def findings_text(review: Review, everything: bool) -> Text:
    several_branches = len({track.branch.name for track in review.tracks if track.branch.is_one_line}) > 1
    lines = [
        line
        for finding, changes in _listed(review, everything)
        for line in _finding_lines(finding, changes, several_branches)
    ]
    lines += _creep_lines(review)
    series = sum(len(track.trends) for track in review.tracks if track.branch.is_one_line)
    commits = len({commit.hash for track in review.tracks for commit in track.branch.commits})
    lines.append(Text(f"{headline(review.findings)} in {series:,} series over {counted(commits, 'commit')}."))
    return Text("\n").join(lines)


def findings_json(review: Review, everything: bool) -> dict[str, Any]:
    entries = [
        (change.kind, _entry(finding, change))
        for finding, changes in _listed(review, everything)
        for change in changes
    ]
    creep = [
        {"case": one.trend.case.id, "since": tag, "ratio": one.ratio, "ratio_of_steps": one.ratio_of_steps}
        | {"machine": track.source.name, "branch": _branch_name(track.branch)}
        for track in review.tracks
        for tag, found in track.creep.items()
        for one in found
    ]
    return {
        "steps": [entry for kind, entry in entries if kind != "broken"],
        "failures": [entry for kind, entry in entries if kind == "broken"],
        "creep": creep,
        "notices": review.notices,
    }


def _listed(review: Review, everything: bool) -> Iterator[tuple[Finding, list[Change]]]:
    for finding in review.findings:
        if everything or finding.is_open:
            yield finding, [one for one in finding.changes if everything or one.state in ("open", "suspect")]


def _entry(finding: Finding, change: Change) -> dict[str, Any]:
    branch, good = finding.branch, change.good
    entry: dict[str, Any] = {"case": change.trend.case.id, "commit": finding.commit.hash}
    if change.failure:
        entry |= {"status": change.failure.status, "reason": change.failure.reason}
    else:
        entry |= {
            "ratio": change.ratio,
            "gradual": change.is_gradual,
            "before": change.before,
            "after": change.after,
            "unit": change.trend.case.unit,
            "recovered_at": None if change.recovered is None else branch.commits[change.recovered].hash,
        }
    return entry | {
        "state": change.state,
        "previous_commit": None if good is None else branch.commits[good].hash,
        "unmeasured": None if good is None else branch.unmeasured_between(good, change.bad),
        "machine": finding.machine,
        "branch": _branch_name(branch),
        "changes": finding.explanation.causes,
        "bisect": finding.bisect,
        "note": change.note or None,
    }


def _branch_name(branch: Branch) -> str | None:
    return branch.name if branch.is_from_git else None


def _finding_lines(finding: Finding, changes: list[Change], with_branch: bool) -> Iterator[Text]:
    commit = finding.commit
    where = f"{finding.machine}, {finding.branch.name}" if with_branch else finding.machine
    state = (finding.state.upper(), _STYLES.get(finding.state, "dim"))
    yield Text.assemble(state, "  ", (place(finding), "bold"), f"  {title(finding)}  on {where}")
    about = (f"{datetime.fromtimestamp(commit.date, UTC):%Y-%m-%d}", commit.subject, commit.author)
    yield Text(printable("  " + "  ".join(filter(None, about))), "dim")
    for change in changes[:_SHOWN_CASES]:
        figures = f"{percent(change.ratio):>7}  {_levels(change)}  " if change.ratio else ""
        yield Text(printable(f"  {figures}{change.trend.case.id}  {outcome(finding, change)}".rstrip()))
    if hidden := changes[_SHOWN_CASES:]:
        yield Text(f"  and {len(hidden):,} more, which --json lists", "dim")
    bisect = [("Bisect", finding.bisect)] if finding.bisect and finding.is_open else []
    for label, remark in remarks(finding) + bisect:
        yield Text.assemble((f"  {label}: ", "dim"), printable(remark))
    yield Text()


def _levels(change: Change) -> str:
    unit = change.trend.case.unit
    before, after = (
        format_seconds(level or 0) if unit == "seconds" else f"{format_figure(level or 0)} {unit}"
        for level in (change.before, change.after)
    )
    return f"{before} → {after}"


def _creep_lines(review: Review) -> Iterator[Text]:
    for track in review.tracks:
        for tag, found in track.creep.items():
            summary = f"{counted(len(found), 'case')} slower on {track.source.name}"
            yield Text.assemble((f"SINCE {tag}", "bold"), f"  {summary}")
            for one in found:
                cause = "no step" if one.ratio_of_steps == 1 else f"steps make {percent(one.ratio_of_steps)}"
                yield Text(printable(f"  {percent(one.ratio):>7}  {one.trend.case.id}  ({cause})"))
            yield Text()
