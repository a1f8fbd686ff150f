"""A history's findings in words, for the terminal, an issue, the site and its feed."""

from collections import Counter
from collections.abc import Sequence

from gpubench.analysis.history.changes import Change
from gpubench.analysis.history.findings import Finding, first_of_each_case, size_of
from gpubench.model.wording import counted, some


def percent(ratio: float) -> str:
    """Always in terms of time: +5.0% is slower."""
    return f"{ratio:.2f}×" if ratio >= 2 else f"{ratio - 1:+.1%}".replace("-", "−")


def headline(findings: Sequence[Finding]) -> str:
    """A finding that several branches share counts once."""
    counts = Counter({finding.id: _noun(finding) for finding in findings if finding.is_open}.values())
    nouns = ("open regression", "breakage", "suspect", "environment step")
    phrases = [counted(counts[noun], noun) for noun in nouns if counts[noun]]
    if unjudged := left_by_method(findings):
        phrases.append(f"{counted(unjudged, 'slowdown')} not followed past a change of method")
    return ", ".join(phrases if any(counts[noun] for noun in nouns[:3]) else ["No open regression", *phrases])


def left_by_method(findings: Sequence[Finding]) -> int:
    """These may well be there still, since their cases go on."""
    retired = (finding for finding in findings if finding.state == "retired" and finding.kind == "commit")
    return len(
        {one.id for one in retired if any(c.effect == "slower" and c.trend.is_live for c in one.changes)}
    )


def _noun(finding: Finding) -> str:
    if finding.kind == "environment":
        return "environment step"
    return (
        "suspect"
        if finding.state == "suspect"
        else "breakage"
        if finding.effect == "broken"
        else "open regression"
    )


def title(finding: Finding) -> str:
    """Of the cases that give the finding its state, with the sizes that are left."""
    changes, cases = first_of_each_case(finding.leading), counted(len(finding.cases), "case")
    if finding.effect in ("broken", "gone"):
        return f"{cases} {'failing' if finding.effect == 'broken' else 'gone'}"
    ratios = sorted((size_of(change) or 1 for change in changes), reverse=finding.effect == "faster")
    sizes = " to ".join(dict.fromkeys(map(percent, (ratios[0], ratios[-1]))))
    is_speed = all(one.trend.case.unit == "seconds" or one.trend.better == "higher" for one in changes)
    word = finding.effect if is_speed else {"slower": "worse", "faster": "better"}[finding.effect]
    partly = " (partly accepted)" * finding.is_partly_accepted
    return f"{cases} {'gradually ' * finding.is_gradual}{word}, {sizes}{partly}"


def place(finding: Finding) -> str:
    good = finding.previous_commit
    is_range = finding.unmeasured or (finding.good is not None and finding.bad - finding.good > 1)
    return f"{good.short}..{finding.commit.short}" if good and is_range else finding.commit.short


def where(finding: Finding) -> str:
    machines = finding.machines
    return f"on {machines[0] if len(machines) == 1 else counted(len(machines), 'machine')}"


def remarks(finding: Finding) -> list[tuple[str, str]]:
    """Labelled lines that follow the title. Shapes and causes are those of the first machine."""
    explanation, machines = finding.explanation, finding.machines
    decided = [change for change in finding.standing if not change.is_open] * finding.is_partly_accepted
    lines = [
        ("Range", _range(finding)),
        ("Machines", some(machines, 4) * (len(machines) > 1)),
        ("Shapes", "; ".join(explanation.shapes)),
        *(("Workload", f"{name} takes {percent(ratio)} in all") for name, ratio in explanation.workloads),
        ("Device code", _device_code(finding)),
        ("Also here", "; ".join(explanation.causes)),
        ("Accepted", some(list(dict.fromkeys(change.trend.case.id for change in decided)))),
        ("Note", "; ".join(dict.fromkeys(change.note for change in finding.changes if change.note))),
    ]
    return [line for line in lines if line[1]]


def _range(finding: Finding) -> str:
    if finding.kind == "environment":
        return "the environment changed here, so no commit is blamed"
    if finding.good is None or not finding.previous_commit:
        return ""
    measured = finding.bad - finding.good
    if finding.is_gradual:
        return f"a drift over {measured} measured commits, of which none is alone to blame"
    if measured > 1:
        return f"any commit in it, since these cases' results do not settle it among {measured} measured ones"
    if finding.unmeasured:
        return f"any of {finding.unmeasured + 1} commits, of which only the last was measured"
    if finding.unmeasured is None:
        return f"this commit, or one that was not measured since {finding.previous_commit.short}"
    return ""


def _device_code(finding: Finding) -> str:
    counts = Counter(change.same_code for change in finding.leading)
    if counts[True] and counts[False]:
        return f"changed in {counts[False]}, and the same in {counts[True]}"
    if counts[False]:
        return "changed" + ", and so did the environment" * finding.changes[0].new_environment
    if counts[True]:
        return "the same" + (", so look at host code and inputs" * (finding.kind == "commit"))
    return "not recorded, so only a bisection can clear the commit" * (finding.kind == "environment")


def outcome(finding: Finding, change: Change) -> str:
    """What became of one case."""
    if change.failure:
        reason = change.failure.reason.strip().partition("\n")[0][:200]
        return f"{change.failure.status}: {reason}" if reason else change.failure.status
    if change.recovered is not None:
        return f"recovered at {finding.branch.commits[change.recovered].short}"
    if change.state == "retired" and change.effect == "slower":
        return "retired: now timed in another way" if change.trend.is_live else "retired: no longer run"
    state = "" if change.state == finding.state else change.state
    first, left = percent(change.ratio or 1), percent(size_of(change) or 1)
    return ", ".join(filter(None, (state, f"left of {first}" * (left != first))))
