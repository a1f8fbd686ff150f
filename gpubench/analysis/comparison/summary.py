"""A comparison summed up: by benchmark, by workload and by shape."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from gpubench.analysis.shapes import ShapeGroup, summarize_shapes, workload_ratio
from gpubench.model.outcomes.comparison import CaseComparison, Comparison


@dataclass(frozen=True)
class Total:
    """Several cases as one ratio. Their intervals hold all at once, so bounds combine as ratios do."""

    benchmark: str
    count: int  # the cases that have a ratio
    left_out: int
    ratio: float
    low: float | None
    high: float | None


def means(comparison: Comparison) -> list[Total]:
    """The geometric mean of each benchmark, slowest first."""
    totals = []
    for benchmark, cases in _by_benchmark(comparison.cases).items():
        timed = [case for case in cases if case.ratio]
        ratio, low, high = (geometric_mean(column) if column else None for column in _columns(timed))
        if ratio:
            totals.append(Total(benchmark, len(timed), len(cases) - len(timed), ratio, low, high))
    return sorted(totals, key=lambda total: -total.ratio)


def workloads(comparison: Comparison) -> list[Total]:
    """The total time of each benchmark that has call counts, slowest first."""
    totals = []
    for benchmark, cases in _by_benchmark([case for case in comparison.cases if case.weight]).items():
        timed = [case for case in cases if case.ratio]
        calls = [case.weight or 0.0 for case in timed]
        base_s = [(case.base and case.base.time_s) or 0.0 for case in timed]
        ratio, low, high = (
            workload_ratio(zip(calls, base_s, column, strict=True)) if column else None
            for column in _columns(timed)
        )
        if ratio:
            totals.append(Total(benchmark, len(timed), len(cases) - len(timed), ratio, low, high))
    return sorted(totals, key=lambda total: -total.ratio)


def shapes(comparison: Comparison) -> list[ShapeGroup]:
    return summarize_shapes(
        (case.case, case.problem, case.ratio if case.verdict in ("slower", "faster") else None)
        for case in comparison.cases
        if case.ratio
    )


def _by_benchmark(cases: Sequence[CaseComparison]) -> dict[str, list[CaseComparison]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.benchmark].append(case)
    return groups


def _columns(cases: Sequence[CaseComparison]) -> list[list[float]]:
    """The ratios, the lows and the highs. A column that any case lacks is empty."""
    columns = ([c.ratio for c in cases], [c.low for c in cases], [c.high for c in cases])
    return [[] if None in column else list(filter(None, column)) for column in columns]
