"""Gives each case of a comparison its verdict, from the two sides' statuses and times."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpubench.analysis.causes import what_changed
from gpubench.analysis.comparison.rule import Estimate, paired_estimate, unpaired_estimate
from gpubench.model.outcomes.comparison import WORST_FIRST, CaseComparison
from gpubench.model.results import FAULTS, Measurement, Verdict

MACHINE_MOVED = "the machine moved"


@dataclass(frozen=True)
class Evidence:
    """What is known of one case."""

    case: str
    base: Measurement | None
    head: Measurement | None
    threshold: float
    pair_ratios: tuple[float, ...] = ()  # where the sides were interleaved

    @property
    def is_comparable(self) -> bool:
        base, head = (side.rounds if side else () for side in (self.base, self.head))
        return bool(base and head) and base[0].method == head[0].method


def judge(evidence: Sequence[Evidence], case_count: int | None = None) -> tuple[CaseComparison, ...]:
    """Worst first. False alarms are controlled over `case_count` cases, by default these."""
    count = case_count or len(evidence)
    estimates = {entry.case: estimate for entry in evidence if (estimate := _estimate(entry, count))}
    cases = [_compare(entry, estimates.get(entry.case)) for entry in evidence]
    if drift := _control_drift(cases, estimates):
        cases = [_doubted(entry, estimates.get(entry.case), drift) for entry in evidence]
    return tuple(sorted(cases, key=_badness))


def _compare(entry: Evidence, estimate: Estimate | None) -> CaseComparison:
    base, head = entry.base, entry.head
    before, after = ([r.notes for r in side.rounds] if side else [] for side in (base, head))
    verdict, reason = _by_status(base, head)
    case = CaseComparison(
        case=entry.case,
        verdict=verdict,
        base=base,
        head=head,
        threshold=entry.threshold,
        pair_ratios=entry.pair_ratios,
        reason=reason,
        changes=tuple(what_changed(before, after)),
    )
    if estimate is None:
        return case
    verdict = estimate.verdict(entry.threshold)
    reason = _why_undecided(estimate, entry) if verdict == "inconclusive" else ""
    low, high = estimate.bounds or (None, None)
    if verdict == "same" and entry.pair_ratios:
        # Had the change been larger, the case would have gone on until its modes showed.
        estimate = replace(estimate, unseen=0.0)
    detectable = estimate.detectable(entry.threshold)
    return replace(
        case, verdict=verdict, reason=reason, ratio=estimate.ratio, low=low, high=high, detectable=detectable
    )


def _by_status(base: Measurement | None, head: Measurement | None) -> tuple[Verdict, str]:
    """The verdict and its reason for a case that has no ratio."""
    if head is None:
        return "missing", "not measured at the head"
    if head.status != "ok":
        if base and base.status in FAULTS and head.status in FAULTS:
            return "broken", f"{_failure(head)}\n(also {base.status} at the base)"
        was_ok = base is not None and base.status == "ok"
        return "broken" if was_ok or head.status in FAULTS else "missing", _failure(head)
    if base is None:
        return "new", "not measured at the base"
    if base.status != "ok":
        return "fixed" if base.status in FAULTS else "new", f"at the base, {_failure(base)}"
    methods = f"{base.rounds[-1].method} and {head.rounds[-1].method}"
    return "inconclusive", f"timed by unlike methods, {methods}; measure both sides by one"


def _failure(side: Measurement) -> str:
    return f"{side.status}: {side.reason}" if side.reason else side.status


def _estimate(entry: Evidence, case_count: int) -> Estimate | None:
    if not (entry.base and entry.head and entry.is_comparable):
        return None
    if entry.pair_ratios:
        return paired_estimate(entry.pair_ratios, case_count)
    base_s, head_s = ([r.time_s for r in side.rounds] for side in (entry.base, entry.head))
    return unpaired_estimate(base_s, head_s, case_count)


def _why_undecided(estimate: Estimate, entry: Evidence) -> str:
    unit = "pairs" if entry.pair_ratios else "rounds"
    if estimate.bounds is None:
        return f"too few {unit} for an interval"
    if replace(estimate, unseen=0.0).verdict(entry.threshold) != "inconclusive":
        return f"too few {unit} to tell a change of this size from an offset between processes"
    return f"too noisy for the {unit} that were measured"


def _control_drift(cases: Sequence[CaseComparison], estimates: Mapping[str, Estimate]) -> float:
    """Interleaved controls run the same code on one driver, so whatever they show is an error of the run.

    Between stored commits a control may really have changed, with the driver or the library.
    """
    moved = (c for c in cases if c.is_control and c.pair_ratios and c.verdict in ("slower", "faster"))
    return max((abs(estimates[c.case].centre) for c in moved), default=0.0)


def _doubted(entry: Evidence, estimate: Estimate | None, drift: float) -> CaseComparison:
    case = _compare(entry, estimate and estimate.widened(drift))
    if estimate and case.verdict != estimate.verdict(entry.threshold):
        return replace(case, reason=f"{MACHINE_MOVED}: a BLAS control changed by {math.expm1(drift):.1%}")
    return case


def _badness(case: CaseComparison) -> tuple[int, float, str]:
    ratio = case.ratio or 1.0
    return WORST_FIRST.index(case.verdict), ratio if case.verdict == "faster" else -ratio, case.case
