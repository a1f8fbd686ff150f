"""What happened to one case: its steps, a failure that lasts, and creep since a tag."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from gpubench.analysis.history.trends import Segment, Stretch, Trend
from gpubench.model.case import DEFAULT_THRESHOLD
from gpubench.stats.steps import median
from gpubench.store.series import PointContext

Kind = Literal["broken", "slower", "faster"]
# Most pressing first.
State = Literal["open", "suspect", "accepted", "noise", "recovered", "improved"]

_CONFIRMING_POINTS = 3
_CREEP_POINTS = 9  # on each side
_CREEP_ERRORS = 4  # standard errors, since every case is tested
_GRADUAL_CHI_SQUARE = 6  # odds of twenty to one
_OUTLIER_NOISES = 3
_MEDIAN_ERROR = 1.25  # a median's standard error over a mean's


@dataclass(frozen=True)
class Change:
    trend: Trend
    kind: Kind
    state: State
    good: int | None  # the last position before it; None for a case that never worked
    bad: int  # the first position after it
    before: float | None = None  # the levels, in the case's unit
    after: float | None = None
    ratio: float | None = None
    ratio_now: float | None = None  # of the newest level that can be compared, to the one before
    recovered: int | None = None  # the position
    is_gradual: bool = False  # the level drifted here, so `bad` is not to blame
    failure: PointContext | None = None
    note: str = ""  # from `gpubench ack`


@dataclass(frozen=True)
class Creep:
    trend: Trend
    ratio: float
    ratio_of_steps: float  # the part that steps account for


def changes_of(trend: Trend, contexts: Sequence[PointContext], threshold: float | None) -> Iterator[Change]:
    """`threshold` is the suite's, where it sets one."""
    if failure := _lasting_failure(trend, contexts):
        yield failure
    for stretch in trend.stretches if trend.better else ():
        for index, (before, after) in enumerate(pairwise(stretch.segments), 1):
            if abs(math.log(after.level / before.level)) >= math.log1p(threshold or 0):
                yield _step(trend, stretch, before, stretch.segments[index:])


def creep_since(trend: Trend, position: int, threshold: float | None) -> Creep | None:
    """Set if the newest points are worse than those up to `position`, beyond the noise."""
    if not (trend.better and trend.stretches):
        return None
    stretch = trend.stretches[-1]
    positions, values = (trend.points[name][stretch.rows] for name in ("commit", "value"))
    split = int(np.searchsorted(positions, position, "right"))
    if not 0 < split < len(values):
        return None
    old = next(segment for segment in reversed(stretch.segments) if segment.first <= position)
    new = stretch.segments[-1]
    # Neither window may reach across a step.
    then = values[:split][positions[:split] >= old.first][-_CREEP_POINTS:]
    now = values[split:][-min(_CREEP_POINTS, new.count) :]
    ratio = trend.ratio(median(then), median(now))
    error = _MEDIAN_ERROR * stretch.noise * math.sqrt(1 / len(then) + 1 / len(now))
    if ratio - 1 < max(threshold or DEFAULT_THRESHOLD, _CREEP_ERRORS * error):
        return None
    return Creep(trend, ratio, trend.ratio(old.level, new.level))


def _step(trend: Trend, stretch: Stretch, before: Segment, later: list[Segment]) -> Change:
    ratios = [trend.ratio(before.level, segment.level) for segment in later]
    # Back within the noise of the old level, and at least half of the way.
    back = 1 + min(max(DEFAULT_THRESHOLD, stretch.noise), (ratios[0] - 1) / 2)
    recovered = next((one.first for one, ratio in zip(later, ratios, strict=True) if ratio <= back), None)
    state: State
    if ratios[0] < 1:
        state, recovered = "improved", None
    elif recovered is not None:
        state = "recovered"
    else:
        state = "open" if sum(segment.count for segment in later) >= _CONFIRMING_POINTS else "suspect"
    kind: Kind = "faster" if ratios[0] < 1 else "slower"
    place = (before.last, later[0].first)
    sizes = (before.level, later[0].level, ratios[0], ratios[-1])
    return Change(
        trend, kind, state, *place, *sizes, recovered, _is_gradual(trend, stretch, before, later[0])
    )


def _is_gradual(trend: Trend, stretch: Stretch, before: Segment, after: Segment) -> bool:
    """Levels fit a slope with stairs. Then a line fits two neighbours clearly better than they do."""
    split = int(np.searchsorted(trend.points["commit"][stretch.rows], after.first))
    logs = np.log(trend.points["value"][stretch.rows[split - before.count : split + after.count]])
    stairs = np.repeat(np.log([before.level, after.level]), [before.count, after.count])
    reach = _OUTLIER_NOISES * stretch.noise + np.ptp(stairs) / 2
    logs = logs.clip(stairs - reach, stairs + reach)
    places = np.arange(len(logs)) - (len(logs) - 1) / 2
    line = logs.mean() + places * (places * logs).sum() / (places**2).sum()
    stairs_misfit = sum(len(part) * part.var() for part in np.split(logs, [before.count]))
    return bool(stairs_misfit - ((logs - line) ** 2).sum() > _GRADUAL_CHI_SQUARE * stretch.noise**2)


def _lasting_failure(trend: Trend, contexts: Sequence[PointContext]) -> Change | None:
    indices, positions = trend.points["context"], trend.points["commit"]
    start = len(indices)
    while start and contexts[indices[start - 1]].is_failure:
        start -= 1
    if start == len(indices):
        return None
    good = int(positions[start - 1]) if start else None
    return Change(trend, "broken", "open", good, int(positions[start]), failure=contexts[indices[-1]])
