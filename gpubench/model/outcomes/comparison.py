"""Two sides next to each other. A ratio is head time / base time, so above 1 is slower."""

from dataclasses import dataclass
from typing import Literal

from gpubench.model.acceptance import Acceptance
from gpubench.model.case import BUILT_IN_KERNELS, DEFAULT_THRESHOLD, benchmark_of
from gpubench.model.machine import Machine
from gpubench.model.problems import Problem
from gpubench.model.results import Commit, Measurement, Verdict

FAILING: tuple[Verdict, ...] = ("broken", "slower", "larger", "removed")
WORST_FIRST: tuple[Verdict, ...] = (*FAILING, "inconclusive", "missing", "faster", "fixed", "new", "same")
# An undecided case passes if its interval rules out a slowdown of this many thresholds.
RULED_OUT = 5

# Why a case has its verdict, where the figures do not say. `report` has the words.
Why = Literal[
    "head_unmeasured", "head_failed", "base_unmeasured", "base_failed", "not_in_suite", "not_in_output",
    "unstable_names", "unlike_methods", "unequal_work", "too_few", "modes_unseen", "noisy", "machine_moved",
    "screened", "no_direction",
]  # fmt: skip
# What a reader should know of a gate's two sides.
Remark = Literal[
    "same_files", "only_built_in", "base_unbuilt", "head_unbuilt", "base_suite_unread", "head_suite_unread",
    "built_otherwise", "checks_loosened", "cases_unasked", "base_unimported",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class CaseComparison:
    case: str  # the head's id
    verdict: Verdict
    base: Measurement | None  # None where nothing was measured
    head: Measurement | None
    threshold: float = DEFAULT_THRESHOLD
    ratio: float | None = None  # needs a time by one method on both sides
    low: float | None = None  # the interval needs repeated rounds too
    high: float | None = None
    detectable: float | None = None  # the smallest change that could have been seen, as a fraction
    pair_ratios: tuple[float, ...] = ()  # one per pair of processes; stored rounds have none
    why: Why | None = None
    changes: tuple[str, ...] = ()  # what else differs between the sides
    same_launches: bool | None = None  # None where a trace is lacking
    accepted: str | None = None  # the author's reason

    @property
    def benchmark(self) -> str:
        return benchmark_of(self.case)

    @property
    def problem(self) -> Problem | None:
        return next((side.problem for side in self._sides if side.problem), None)

    @property
    def weight(self) -> float | None:
        return next((side.weight for side in self._sides if side.weight), None)

    @property
    def fails(self) -> bool:
        return self.verdict in FAILING and not self.accepted

    def is_open(self, strict: bool = False) -> bool:
        """Undecided, and so it may not pass."""
        is_bounded = self.high is not None and self.high < 1 + RULED_OUT * self.threshold
        is_bounded &= self.why != "no_direction"
        return self.is_undecided and not self.accepted and (strict or not is_bounded)

    @property
    def is_undecided(self) -> bool:
        """A base may fail to build only because the tools are newer, which must not hide a slowdown."""
        is_unbuilt = self.verdict == "fixed" and self.base is not None and self.base.code == "unbuilt"
        return self.verdict == "inconclusive" or is_unbuilt

    @property
    def is_unverified(self) -> bool:
        return any(side.rounds and not side.verified for side in self._sides)

    @property
    def is_control(self) -> bool:
        return (
            bool(self._sides)
            and all(r.notes.get("control") for side in self._sides for r in side.rounds)
            and any(side.rounds for side in self._sides)
        )

    @property
    def is_built_in(self) -> bool:
        return self.is_control or (
            bool(self._sides) and all(s.kernel in BUILT_IN_KERNELS for s in self._sides)
        )

    @property
    def _sides(self) -> list[Measurement]:
        return [side for side in (self.head, self.base) if side]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    base: Commit
    head: Commit
    machine: Machine  # the head's, and unless `base_machine` is set the base's too
    cases: tuple[CaseComparison, ...]  # worst first
    base_machine: Machine | None = None
    settings: tuple[str, str] | None = None  # the sides' machines or environments, if those are compared
    interleaved: bool = False  # measured just now in pairs, not read from the store
    head_is_dirty: bool = False  # the head is that commit plus uncommitted edits
    elapsed_s: float = 0.0
    remarks: tuple[Remark, ...] = ()
    acceptances: tuple[Acceptance, ...] = ()

    def having(self, *verdicts: Verdict) -> list[CaseComparison]:
        return [case for case in self.cases if case.verdict in verdicts]

    @property
    def fails(self) -> bool:
        return any(case.fails for case in self.cases)

    def is_open(self, strict: bool = False) -> bool:
        """Under `strict`, so is one in which every case is new or fixed."""
        is_judged = any(case.ratio or case.accepted for case in self.telling)
        is_unjudged = (strict and not is_judged) or "base_unimported" in self.remarks
        return is_unjudged or any(case.is_open(strict) for case in self.cases)

    @property
    def telling(self) -> list[CaseComparison]:
        """The cases that say something of the change. Built-in ones cannot stand in for the user's own."""
        own = [case for case in self.cases if not case.is_built_in]
        return own if own and not self.settings else list(self.cases)

    @property
    def is_empty(self) -> bool:
        """No case was tried on both sides with a result, so a pass would mean nothing."""
        tried = (case.accepted or (case.base and case.verdict != "missing") for case in self.telling)
        return not (self.fails or any(tried))
