"""Whether the machine, and not the code, is what differs across a step."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gpubench.model.trace import PARTIAL, same_launches
from gpubench.stats.partition import Floats
from gpubench.stats.steps import median
from gpubench.store.series import PointContext, Points

# A level that holds over this many cards on each side of a step does not depend on the card.
_MANY_VALUES = 3


def moved_with_environment(
    before: Points, after: Points, size: float, contexts: Sequence[PointContext]
) -> bool:
    """Whether some driver, library or card accounts for most of a step of this size, in logs.

    It does if the sides have none in common, or if the step shrinks when like is compared with like.
    """
    sides = before, after
    if len({contexts[index].environment for side in sides for index in set(side["context"].tolist())}) == 1:
        return False
    old, new = (_logs_by_fact(side, contexts) for side in sides)
    for fact in old.keys() & new.keys():
        was, now = old[fact], new[fact]
        if shared := was.keys() & now.keys():
            shifts = [median(now[value]) - median(was[value]) for value in shared]
            weights = [min(len(now[value]), len(was[value])) for value in shared]
            is_constant = len(was) == len(now) == 1
            if not is_constant and np.average(shifts, weights=weights) / size < 0.5:
                return True
        elif min(len(was), len(now)) < _MANY_VALUES:
            return True
    return False


def same_code(before: PointContext, after: PointContext) -> bool | None:
    """Whether the device ran the same code. None if that was not recorded."""
    old, new = (str(side.notes.get("trace", "")) for side in (before, after))
    if old and new and not (old.endswith(PARTIAL) or new.endswith(PARTIAL)):
        return old == new
    if old != new and same_launches([before.trace], [after.trace]) is False:
        return False
    was, now = (side.notes.get("code_hash") for side in (before, after))
    if was and now and was != now:
        return False
    # The hash is of the kernel's own files, so it does not fill a trace's gaps.
    return True if was and now and not (old or new) else None


def _logs_by_fact(points: Points, contexts: Sequence[PointContext]) -> dict[str, dict[str, Floats]]:
    rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, index in enumerate(points["context"].tolist()):
        for fact, value in contexts[index].environment:
            rows[fact][value].append(row)
    logs = np.log(points["value"])
    return {fact: {value: logs[some] for value, some in values.items()} for fact, values in rows.items()}
