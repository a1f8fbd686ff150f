"""Two commits side by side. A ratio is head time / base time, so above 1 is slower."""

from dataclasses import dataclass

from gpubench.model.case import BUILT_IN_KERNELS, DEFAULT_THRESHOLD, benchmark_of
from gpubench.model.machine import Machine
from gpubench.model.problems import Problem
from gpubench.model.results import Commit, Measurement, Verdict

WORST_FIRST: tuple[Verdict, ...] = (
    "broken", "slower", "inconclusive", "missing", "faster", "fixed", "new", "same",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class CaseComparison:
    case: str
    verdict: Verdict
    base: Measurement | None  # None where nothing is stored
    head: Measurement | None
    threshold: float = DEFAULT_THRESHOLD
    ratio: float | None = None  # needs a time by one method on both sides
    low: float | None = None  # the interval needs repeated rounds too
    high: float | None = None
    detectable: float | None = None  # the smallest change that could have been seen, as a fraction
    pair_ratios: tuple[float, ...] = ()  # one per pair of processes; stored rounds have none
    reason: str = ""  # why there is no ratio, or no decision
    changes: tuple[str, ...] = ()  # what else differs between the sides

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
        return self.verdict in ("slower", "broken")

    @property
    def is_unverified(self) -> bool:
        return any(side.rounds and not side.verified for side in self._sides)

    @property
    def is_control(self) -> bool:
        return any(r.notes.get("control") for side in self._sides for r in side.rounds)

    @property
    def is_built_in(self) -> bool:
        return self.is_control or any(side.kernel in BUILT_IN_KERNELS for side in self._sides)

    @property
    def _sides(self) -> list[Measurement]:
        return [side for side in (self.head, self.base) if side]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    base: Commit
    head: Commit
    machine: Machine
    cases: tuple[CaseComparison, ...]  # worst first
    notices: tuple[str, ...] = ()  # what a reader should know before believing it, each with a remedy
    interleaved: bool = False  # measured just now in pairs, not read from the store
    head_is_dirty: bool = False  # the head is that commit plus uncommitted edits

    def having(self, *verdicts: Verdict) -> list[CaseComparison]:
        return [case for case in self.cases if case.verdict in verdicts]

    @property
    def fails(self) -> bool:
        return any(case.fails for case in self.cases)

    @property
    def telling(self) -> list[CaseComparison]:
        """The cases that say something of the change. Built-in ones cannot stand in for a lost kernel."""
        own = [case for case in self.cases if not case.is_built_in]
        statuses = {side.status for case in own for side in (case.base, case.head) if side}
        return own if statuses - {"ok", "unsupported"} else list(self.cases)

    @property
    def is_empty(self) -> bool:
        """No case was tried on both sides with a result, so a pass would mean nothing."""
        return not (self.fails or any(case.base and case.verdict != "missing" for case in self.telling))
