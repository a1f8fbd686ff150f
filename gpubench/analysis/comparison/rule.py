"""The verdict rule, on plain numbers. docs/verdicts.md explains it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median, stdev

from gpubench.model.outcomes.comparison import RULED_OUT
from gpubench.model.results import Verdict
from gpubench.stats.intervals import difference_interval, mean_interval, quantile

# The chance that noise alone gives any case of a run an interval above 1. Cases and looks share it.
FALSE_ALARM_RATE = 0.01
# Pairs after which a case may stop. A run that the budget ends sooner spends the next look's part.
LOOKS = (4, 6, 8, 12, 16, 24, 48, 96)
# Well beyond the noise of one pair on a GPU, and large enough to be decided at the first look.
_ALARMING = 0.2
# Past a factor of a million an interval says nothing, and its bounds could overflow.
WIDEST = math.log(1e6)
# Nor does one that reaches this far on both sides of 1.
WIDEST_AROUND_ONE = math.log(4)
# One pair is a few times less noisy than this on a GPU, so it can bear out identical launches no closer.
SCREENING = 0.01
# A case that is likely to be decided by this look gets there, however late it is.
_PATIENCE = 24
# Peak memory fails if it grows by more than both of these.
LARGER, LARGER_BYTES = 0.05, 1 << 20


@dataclass(frozen=True)
class Modes:
    """A process can land in either of two modes, and a few pairs can all be unlucky in the same way."""

    gap: float  # the most by which their logarithms differ
    chance: float  # of such bad luck in a run, that may be ignored
    unlucky: float = 0.25  # the most often that a pair has a quick base and a slow head

    def rounds_to_see(self, case_count: int) -> int:
        """With fewer a side, some case of the run may well have been unlucky every time."""
        return math.ceil(math.log(self.chance / case_count, self.unlucky))

    def unseen(self, rounds: int, case_count: int, dissenting: int = 0) -> float:
        """The gap, if bad luck could well put all but the `dissenting` rounds on one side."""
        luck = sum(
            math.comb(rounds, lucky) * (1 - self.unlucky) ** lucky * self.unlucky ** (rounds - lucky)
            for lucky in range(dissenting + 1)
        )
        return self.gap if luck > self.chance / case_count else 0.0


# Vendor BLAS on an H200 can have modes 7% apart. A gate can always take another pair, so it rules them out.
# Stored rounds are what they are.
OF_PAIRS, OF_STORED = Modes(math.log(1.08), 0.002), Modes(math.log(1.03), 0.01)
# Where the two sides race for the better of two places in memory, one always loses. On an H200 by 1.2%.
# The chance is a quarter of the other, since it is taken at several looks and in both directions.
OF_RIVALS = Modes(math.log(1.015), 0.0005, unlucky=0.5)


@dataclass(frozen=True)
class Estimate:
    """A ratio of times with its corrected interval, kept as logarithms."""

    centre: float
    noise: float  # the half-width that the observed spread calls for
    unseen: float = 0.0  # how far a mode that has not shown itself yet could have moved the centre

    @property
    def half_width(self) -> float:
        """A change that an unseen mode could explain never excludes 1."""
        return max(self.noise, min(abs(self.centre), self.unseen))

    @property
    def ratio(self) -> float:
        return math.exp(self.centre)

    @property
    def bounds(self) -> tuple[float, float] | None:
        if self.half_width > min(WIDEST, abs(self.centre) + WIDEST_AROUND_ONE):
            return None
        return math.exp(self.centre - self.half_width), math.exp(self.centre + self.half_width)

    def verdict(self, threshold: float, *, screening: bool = False) -> Verdict:
        """A case that failed its screening needs no closer proof of being the same than one that passed."""
        if self.bounds is None:
            return "inconclusive"
        low, high = self.bounds
        # Rounded, so that a ratio of exactly 1.01 reaches a threshold of 1%.
        size = round(abs(self.ratio - 1), 12)
        if size >= threshold and (low > 1 or high < 1):
            return "slower" if low > 1 else "faster"
        margin = max(threshold, SCREENING) if screening else threshold
        return "same" if size < margin and 1 - 2 * margin < low and high < 1 + 2 * margin else "inconclusive"

    def detectable(self, threshold: float) -> float | None:
        """The smallest estimate that would have been called slower."""
        return max(threshold, math.expm1(max(self.noise, self.unseen))) if self.bounds else None

    def widened(self, by: float) -> "Estimate":
        return replace(self, noise=self.noise + by)


def pair_ratio(base_s: Sequence[float], head_s: Sequence[float]) -> float:
    """One observation, from a sample per turn. Ratios are taken turn by turn, so a drifting clock cancels."""
    return math.exp(median(math.log(head / base) for base, head in zip(base_s, head_s, strict=False)))


def paired_estimate(ratios: Sequence[float], case_count: int) -> Estimate:
    interval = mean_interval([math.log(ratio) for ratio in ratios], _tail_of_look(case_count))
    unseen = OF_PAIRS.unseen(len(ratios), case_count)
    if not unseen and abs(interval.centre) <= OF_RIVALS.gap:
        # Rivals' pairs lie at two points, where a trimmed interval is too narrow, so their signs count too.
        dissenting = sum((ratio - 1) * interval.centre <= 0 for ratio in ratios)
        unseen = OF_RIVALS.unseen(len(ratios), case_count, dissenting)
    return Estimate(interval.centre, interval.half_width, unseen)


def gate_estimate(ratios: Sequence[float], threshold: float, case_count: int, *, screening: bool) -> Estimate:
    """Where both sides launch the same, `same` need not allow for the other cases, since it is no alarm."""
    if screening and (alone := paired_estimate(ratios, 1)).verdict(threshold, screening=True) == "same":
        return alone
    return paired_estimate(ratios, case_count)


def unpaired_estimate(base_s: Sequence[float], head_s: Sequence[float], case_count: int) -> Estimate:
    """From one time per round. Stored rounds are looked at once."""
    before, after = ([math.log(time_s) for time_s in side] for side in (base_s, head_s))
    interval = difference_interval(before, after, FALSE_ALARM_RATE / case_count)
    unseen = OF_STORED.unseen((len(before) + len(after)) // 2, case_count)
    return Estimate(interval.centre, interval.half_width, unseen)


def agrees(ratio: float, threshold: float) -> bool:
    """Whether a screening pair bears out that both sides launch the same."""
    return abs(ratio - 1) < max(threshold, SCREENING)


def is_larger(base_bytes: float, head_bytes: float) -> bool:
    return head_bytes - base_bytes > max(LARGER * base_bytes, LARGER_BYTES)


def is_settled(
    ratios: Sequence[float], threshold: float, case_count: int, *, screening: bool = False
) -> bool:
    """Whether a case needs no further pair. Testing after every pair would multiply the false alarms."""
    if len(ratios) not in LOOKS:
        return False
    estimate = gate_estimate(ratios, threshold, case_count, screening=screening)
    verdict = estimate.verdict(threshold, screening=screening)
    return verdict == "same" or (verdict != "inconclusive" and abs(estimate.centre) > 2 * estimate.unseen)


def is_alarming(ratios: Sequence[float], threshold: float) -> bool:
    """Far slower in every pair so far, and short of its first look. A slowdown itself eats the budget."""
    return 0 < len(ratios) < LOOKS[0] and min(ratios) > 1 + max(_ALARMING, 2 * threshold)


def is_short_of_verdict(ratios: Sequence[float], threshold: float, case_count: int) -> bool:
    """Whether it has too few pairs for any verdict, or is within reach of one that matters."""
    if len(ratios) < max(LOOKS[0], OF_PAIRS.rounds_to_see(case_count)):
        return True
    needed = pairs_needed(ratios, threshold, case_count)
    bounds = paired_estimate(ratios, case_count).bounds
    return bool(needed and (needed <= _PATIENCE or not bounds or bounds[1] >= 1 + RULED_OUT * threshold))


def pairs_needed(ratios: Sequence[float], threshold: float, case_count: int) -> int | None:
    """The look that should decide a case, if its noise stays as it was. None if not even the last would."""
    logs = [math.log(ratio) for ratio in ratios]
    spread = stdev(logs) if len(logs) > 1 else 0.0
    # A large change is decided as soon as its interval clears 1.
    size = abs(fmean(logs))
    enough = max(threshold, size / 2)
    modes = OF_RIVALS if math.log1p(threshold) <= size <= OF_RIVALS.gap else OF_PAIRS
    for look in LOOKS:
        half_width = quantile(look - 1, _tail_of_look(case_count)) * spread / math.sqrt(look)
        if look > len(ratios) and look >= modes.rounds_to_see(case_count) and half_width < enough:
            return look
    return None


def _tail_of_look(case_count: int) -> float:
    return FALSE_ALARM_RATE / case_count / len(LOOKS)
