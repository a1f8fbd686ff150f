"""Each case's series along a branch, with the levels that fit it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gpubench.analysis.history.branches import Branch
from gpubench.analysis.history.directions import Better, Directions
from gpubench.stats.partition import Floats
from gpubench.stats.steps import fit_segments, levels, median, noise, suspect_start
from gpubench.store.series import History, HistorySource, Points, StoredCase

_WITNESSES = 2  # cases of a benchmark that step at one commit, before the others are looked at again there
_NEARBY = 2  # commits


@dataclass(frozen=True)
class Segment:
    first: int  # positions on the branch
    last: int
    count: int
    level: float  # in the case's unit


@dataclass(frozen=True)
class Stretch:
    """A series' values under one method. Nothing is compared across two stretches."""

    rows: NDArray[np.int32]  # indices into the trend's points
    segments: list[Segment]
    noise: float  # relative


@dataclass(frozen=True)
class Trend:
    case: StoredCase
    better: Better | None
    points: Points  # in order; `commit` holds the position on the branch
    stretches: list[Stretch]  # the one with the newest point is last

    def ratio(self, before: float, after: float) -> float:
        """Above 1 is worse, for a rate as for a time."""
        return before / after if self.better == "higher" else after / before

    def levels_around(self, position: int) -> tuple[float, float] | None:
        """The fitted levels before a position and from it on, if one method measured both sides."""
        for stretch in reversed(self.stretches):
            segments = stretch.segments
            if segments[0].first < position <= segments[-1].last:
                before = next(one for one in reversed(segments) if one.first < position)
                return before.level, next(one.level for one in segments if one.last >= position)
        return None


def fit_trends(
    history: History, source: HistorySource, branch: Branch, directions: Directions
) -> list[Trend]:
    """In the order of the case ids."""
    _, methods = np.unique([context.method for context in history.contexts], return_inverse=True)
    by_benchmark = defaultdict(list)
    for points in _series(history, source, branch):
        by_benchmark[source.cases[points["case"][0]].benchmark].append(points)

    trends = []
    for members in by_benchmark.values():
        fits = [_fit(points, methods, ()) if branch.is_one_line else [] for points in members]
        if hints := _shared_steps(fits):
            fits = [_fit(points, methods, hints) for points in members]
        for points, stretches in zip(members, fits, strict=True):
            case = source.cases[points["case"][0]]
            trends.append(Trend(case, directions.of(case), points, stretches))
    return sorted(trends, key=lambda trend: trend.case.id)


def _series(history: History, source: HistorySource, branch: Branch) -> list[Points]:
    position_of = {commit.hash: position for position, commit in enumerate(branch.commits)}
    positions = np.array([position_of.get(commit.hash, -1) for commit in history.commits], np.int32)
    positions = positions[source.points["commit"]]
    order = np.lexsort((positions, source.points["case"]))
    order = order[positions[order] >= 0]
    points = source.points.take(order)
    points["commit"] = positions[order]
    return np.split(points, np.flatnonzero(np.diff(points["case"])) + 1) if len(points) else []


def _fit(points: Points, methods: NDArray[np.intp], hints: Sequence[int]) -> list[Stretch]:
    measured = np.flatnonzero(points["value"] > 0).astype(np.int32)
    used = methods[points["context"][measured]]
    stretches = [_fit_stretch(points, measured[used == method], hints) for method in set(used.tolist())]
    return sorted(stretches, key=lambda stretch: stretch.rows[-1])


def _fit_stretch(points: Points, rows: NDArray[np.int32], hints: Sequence[int]) -> Stretch:
    logs, positions = np.log(points["value"][rows]), points["commit"][rows]
    error = _typical(points["error"][rows])
    starts = np.searchsorted(positions, hints)
    bounds = fit_segments(logs, error, starts[(starts > 0) & (starts < len(rows))].tolist())
    while (start := suspect_start(logs, bounds, error)) is not None:
        bounds.insert(-1, start)
    segments = [
        Segment(int(positions[start]), int(positions[end - 1]), end - start, math.exp(level))
        for (start, end), level in zip(pairwise(bounds), levels(logs, bounds), strict=True)
    ]
    return Stretch(rows, segments, noise(logs, error or 0))


def _typical(errors: Floats) -> float | None:
    known = errors[~np.isnan(errors)]
    return median(known) if 2 * len(known) > len(errors) else None


def _shared_steps(fits: list[list[Stretch]]) -> list[int]:
    votes = Counter(position for stretches in fits for position in _step_positions(stretches))
    return [
        position
        for position, count in votes.items()
        if count >= max(_WITNESSES, *(votes[position + shift] for shift in range(-_NEARBY, _NEARBY + 1)))
    ]


def _step_positions(stretches: list[Stretch]) -> Iterator[int]:
    return (segment.first for stretch in stretches for segment in stretch.segments[1:])
