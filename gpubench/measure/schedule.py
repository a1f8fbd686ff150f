"""How many launches make a sample, and over how many sets of buffers.

A batch carries a few microseconds of fixed cost, so two commits timed with different counts would differ even
if their kernels did not. So the counts follow from the problem and the card, and a trial only cuts a batch
that would be far too long.
"""

import math
from dataclasses import dataclass

from gpubench.model.case import Method, TimerName
from gpubench.model.machine import DeviceInfo
from gpubench.model.metrics import roofline_s
from gpubench.model.problems import Problem

CACHE_MULTIPLE = 3  # replacement is not strictly oldest-first, so rotate through more than the cache holds
# Where its sets lie moves a small GEMM's time by 3% on an H200, and by about 1% with this many.
_SPREAD_MULTIPLE, _MOST_SPREAD_SETS = 16, 48
_BATCH_S = {"burst": 0.5e-3, "sustained": 5e-3}
_LONGEST_BATCH_S = {"burst": 4e-3, "sustained": 50e-3}
_LONGEST_HOST_BATCH_S = 16e-3  # the host's clock is the noisier, and its fixed cost the larger
_QUICKEST_LAUNCH_S = 1e-6
# Stand-ins for unknown peaks, as flops and bytes per second. They only size batches.
_NOMINAL_RATES = {"gpu": (2e14, 2e12), "cpu": (1e11, 4e10), "link": (math.inf, 5e10)}


@dataclass(frozen=True)
class Schedule:
    launches: int
    rotation: int
    evict: bool  # the sets are too few to push each other out of the cache, so each sample clears it first
    spare_sets: int = 0  # of the rotation, beyond those that keep the cache cold


def plan_schedule(
    problem: Problem, set_bytes: int, method: Method, info: DeviceInfo, most_launches: int
) -> Schedule:
    launches = min(math.ceil(_BATCH_S[method.load] / _least_s(problem, info)), most_launches)
    if not set_bytes or method.cache == "warm":
        return Schedule(method.launches or launches, method.rotation or 1, evict=False)
    needed = math.ceil(CACHE_MULTIPLE * (info.card.cache_bytes or 0) / set_bytes) or 1
    if needed == 1 and info.card.cache_bytes:
        # However large a lone set is, each launch leaves the end of it in the cache for the next.
        if launches == 1 and not (method.launches or method.rotation):
            return Schedule(1, 1, evict=True)
        needed = 2
    rotation = method.rotation or min(needed, method.launches or most_launches)
    if method.launches or method.rotation:
        launches = method.launches or max(launches, min(rotation, most_launches))
    elif rotation < needed:
        launches = rotation  # each set once, since a second visit would find it in the cache
    else:
        launches = min(math.ceil(launches / rotation), most_launches // rotation) * rotation
    return Schedule(launches, rotation, evict=rotation < needed or launches % rotation != 0)


def spread(schedule: Schedule, method: Method, held_bytes: int, info: DeviceInfo) -> Schedule:
    """About as long a batch over more sets, which averages out where in the card's memory they lie."""
    is_fixed = method.cache == "warm" or method.launches or method.rotation
    if is_fixed or schedule.evict or info.backend == "cpu":
        return schedule
    most_sets = min(_SPREAD_MULTIPLE * (info.card.cache_bytes or 0) // held_bytes, _MOST_SPREAD_SETS)
    return _in_passes(schedule.launches, most_sets, schedule.rotation) or schedule


def _in_passes(launches: int, most_sets: int, fewest_sets: int) -> Schedule | None:
    """As near to that many launches as whole passes over nearly the most sets come."""
    most_sets = min(most_sets, launches)
    if not (counts := range(most_sets, max(fewest_sets, most_sets * 2 // 3) - 1, -1)):
        return None
    sets = min(counts, key=lambda count: launches % count)
    return Schedule(launches - launches % sets, sets, evict=False, spare_sets=sets - fewest_sets)


def each_set_once(schedule: Schedule, method: Method, set_bytes: int, info: DeviceInfo) -> Schedule:
    """A warm cache holds a few sets too, and they spread a batch's fixed cost."""
    fitting = min((info.card.cache_bytes or 0) // max(2 * set_bytes, 1), schedule.launches) or 1
    sets = method.launches or method.rotation or (schedule.rotation if method.cache == "cold" else fitting)
    return Schedule(sets, sets, evict=method.cache == "cold")


def longest_batch_s(method: Method, timer: TimerName) -> float:
    return max(_LONGEST_BATCH_S[method.load], _LONGEST_HOST_BATCH_S if timer == "host" else 0)


def launches_within(longest_s: float, launch_s: float, planned: int) -> int:
    """A cut batch is a power of two, so that its size holds from round to round and commit to commit."""
    if launch_s * planned <= longest_s:
        return planned
    return 1 << max(int(math.log2(longest_s / 2 / launch_s)), 0)


def shorten(schedule: Schedule, method: Method, most_launches: int) -> Schedule:
    """The same cache state in a batch of fewer launches."""
    launches = max(most_launches, 1)
    if method.launches or launches >= schedule.launches:
        return schedule
    sets = schedule.rotation - schedule.spare_sets
    if schedule.spare_sets and (shorter := _in_passes(launches, schedule.rotation, sets)):
        return shorter
    if launches >= sets:
        return Schedule(launches - launches % sets, sets, schedule.evict)
    return Schedule(launches, launches, evict=method.cache == "cold")


def _least_s(problem: Problem, info: DeviceInfo) -> float:
    where = "cpu" if info.backend == "cpu" else "gpu"
    if problem.direction != "d2d":
        where = "link"
    flops_per_s, bytes_per_s = _NOMINAL_RATES[where]
    nominal_s = max(problem.flops / flops_per_s, problem.traffic_bytes / bytes_per_s)
    return max(roofline_s(problem, info.card) or nominal_s, _QUICKEST_LAUNCH_S)
