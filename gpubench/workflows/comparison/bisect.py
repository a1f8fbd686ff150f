"""`bisect`: finds the commits that changed a case's time, with the gate as its test."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from gpubench.analysis.comparison.bisection import Search
from gpubench.model.command import Command
from gpubench.model.errors import CannotMeasure, InputError
from gpubench.model.outcomes.bisection import Bisection, Culprit
from gpubench.model.outcomes.comparison import CaseComparison, Comparison
from gpubench.model.results import Commit
from gpubench.workflows.comparison.gate import Gate
from gpubench.workflows.project import Project
from gpubench.workflows.work import Work, name_of


def row_of_commits(project: Project, good: str, bad: str) -> list[Commit]:
    """GOOD, then the first parents after it up to BAD."""
    repo = project.repo
    first, last = repo.resolve(good), repo.resolve(bad)
    if first == last:
        raise InputError(f"'{good}' and '{bad}' are both {first.short}; name an older commit as GOOD")
    if (fork := repo.merge_base(good, bad)) != first:
        way_out = "name the older one first" if fork == last else f"start from their merge base, {fork.short}"
        raise InputError(f"'{good}' is not an ancestor of '{bad}'; {way_out}")
    # If GOOD was merged in, the first parents before that merge lack its changes, and would get the blame.
    later = repo.descendants(first, last)
    return [first, *(one for one in repo.commits(f"{first.hash}..{last.hash}") if one.hash in later)]


def bisect(gate: Gate, commits: Sequence[Commit], work: Sequence[Work]) -> Bisection:
    """Of several cases, follows the one that got slowest."""
    say = gate.progress.say
    # A search makes about this many comparisons, and any of them could raise a false alarm.
    tests = math.ceil(math.log2(len(commits))) + 1
    endpoints = gate.compare(commits[0], commits[-1], work, tests)
    whole = _followed(endpoints)
    say(_step(commits[0], commits[-1], whole))
    only = [_narrowed(one, whole.case) for one in work if name_of(one) in (whole.case, whole.benchmark)]

    def compare(good: int, bad: int) -> CaseComparison:
        cases = gate.compare(commits[good], commits[bad], only, tests).cases
        lacking = CaseComparison(case=whole.case, verdict="missing", base=None, head=None, reason="absent")
        case = cases[0] if cases else lacking
        say(_step(commits[good], commits[bad], case))
        return case

    search = Search(compare)
    spans = search.changes(len(commits) - 1, whole)
    reasons = {bad: case.reason for (_, bad), case in search.measured.items() if not case.ratio}
    return Bisection(
        endpoints,
        whole,
        tuple(Culprit(commits[s.good], tuple(commits[s.good + 1 : s.bad + 1]), s.evidence) for s in spans),
        tuple((commits[position], reasons[position]) for position in sorted(search.skipped)),
    )


def _followed(endpoints: Comparison) -> CaseComparison:
    for verdict in ("slower", "faster", "inconclusive", "same"):
        if timed := [case for case in endpoints.having(verdict) if case.ratio]:
            return timed[0]
    if not endpoints.cases:
        raise CannotMeasure("the program's output has no case that matches --bench")
    case = endpoints.cases[0]
    raise CannotMeasure(
        f"{case.case} needs a time at both GOOD and BAD, and it is {case.verdict}: {case.reason}\n"
        "Choose endpoints where it runs. `gpubench run GOOD..BAD --rounds 1` shows its status at each commit"
    )


def _narrowed(work: Work, case: str) -> Work:
    return replace(work, patterns=(rf"^{re.escape(case)}\Z",)) if isinstance(work, Command) else work


def _step(good: Commit, bad: Commit, case: CaseComparison) -> str:
    outcome = f"{case.verdict}, ratio {case.ratio:.3f}" if case.ratio else "no time, stepped over"
    return f"{good.short}..{bad.short}: {outcome}"
