"""What tuning finds: for each problem, how the candidates on two sides fared."""

from dataclasses import dataclass
from typing import Literal

from gpubench.model.case import Case, Method
from gpubench.model.machine import DeviceInfo
from gpubench.model.problems import Problem
from gpubench.model.results import Measurement

Metric = Literal["latency", "tflops", "bandwidth"]


@dataclass(frozen=True)
class Trial:
    case: Case
    measurement: Measurement

    @property
    def time_s(self) -> float:
        assert self.measurement.time_s is not None
        return self.measurement.time_s

    @property
    def is_broken(self) -> bool:
        """A kernel that declines a problem has done nothing wrong."""
        return self.measurement.status not in ("ok", "unsupported")

    def cost(self, metric: Metric) -> float:
        """Lower is better. Only a custom operation's kernels can differ in the work that they count."""
        problem = self.measurement.problem or self.case.problem
        work = {"latency": 1, "tflops": problem.flops, "bandwidth": problem.traffic_bytes}[metric]
        return self.time_s / (work or 1)


@dataclass(frozen=True)
class Ranking:
    leaders: tuple[Trial, ...] = ()  # measured in fresh processes; the best first
    others: tuple[Trial, ...] = ()  # screened only; the best first
    dropped: tuple[Trial, ...] = ()

    @property
    def best(self) -> Trial | None:
        return self.leaders[0] if self.leaders else None

    @property
    def trials(self) -> tuple[Trial, ...]:
        return (*self.leaders, *self.others, *self.dropped)

    def is_tied(self, leader: Trial) -> bool:
        """Whether one of its rounds was as quick as one of the best's."""
        best = self.leaders[0]
        slowest_s = max(r.time_s for r in best.measurement.rounds)
        return leader is not best and min(r.time_s for r in leader.measurement.rounds) <= slowest_s


@dataclass(frozen=True)
class TuningOutcome:
    """The base is the vendor's BLAS, or the first of two named kernels."""

    problem: Problem
    method: Method
    base: Ranking
    head: Ranking

    @property
    def label(self) -> str:
        return "/".join(filter(None, (self.problem.label, self.method.label)))

    def ratio(self, trial: Trial | None) -> float | None:
        """Its time over the base's: above 1 is slower."""
        return trial.time_s / self.base.best.time_s if trial and self.base.best else None


@dataclass(frozen=True)
class Tuning:
    device: DeviceInfo
    metric: Metric
    outcomes: tuple[TuningOutcome, ...]
    versus: tuple[str, str] | None = None  # the names of base and head, in a head-to-head

    @property
    def winners(self) -> list[Case]:
        """Head to head, the better of the two."""
        found = []
        for outcome in self.outcomes:
            sides = (outcome.base, outcome.head) if self.versus else (outcome.head,)
            if bests := [side.best for side in sides if side.best]:
                found.append(min(bests, key=lambda trial: trial.cost(self.metric)).case)
        return found

    @property
    def broken(self) -> list[Trial]:
        dropped = (
            trial for outcome in self.outcomes for trial in outcome.base.dropped + outcome.head.dropped
        )
        return [trial for trial in dropped if trial.is_broken]
