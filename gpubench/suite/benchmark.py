"""A benchmark's cases: counted from its lists, and made one at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from gpubench.formats.problems.groups import Skipped
from gpubench.model.case import Backend, Case, KernelRef, Method
from gpubench.suite.expansion import MAX_STORED, Expansion, distinct

if TYPE_CHECKING:
    from gpubench.suite.parameters import Parameters
    from gpubench.suite.problems import Problems


@dataclass(frozen=True)
class Sweep:
    """Every problem, with every method, for every kernel with each of its parameter sets."""

    problems: "Problems"
    methods: Expansion[Method]
    kernels: Mapping[KernelRef, "Parameters"]
    weight: float | None = None  # of a problem that has none of its own

    @property
    def count(self) -> int:
        return self.problems.count * self.methods.count * sum(sets.count for sets in self.kernels.values())

    def pinned(self, pins: Mapping[str, str]) -> "Sweep":
        kernels = {kernel: sets.pinned(pins) for kernel, sets in self.kernels.items()}
        return replace(self, problems=self.problems.pinned(pins), kernels=kernels)


@dataclass(frozen=True)
class Benchmark:
    name: str
    sweeps: Sequence[Sweep]
    backends: tuple[Backend, ...] = Case.backends
    threshold: float | None = None
    timeout_s: float = Case.timeout_s
    skipped: Sequence[Skipped] = ()  # read from a workload's file, and beyond what gpubench runs

    @cached_property
    def count(self) -> int:
        """Exact, except that repeats within a sweep of thousands are counted, though not made."""
        total = sum(sweep.count for sweep in self.sweeps)
        return sum(1 for _ in self.cases()) if len(self.sweeps) > 1 and total <= MAX_STORED else total

    @property
    def kernels(self) -> list[KernelRef]:
        return list(dict.fromkeys(kernel for sweep in self.sweeps for kernel in sweep.kernels))

    def cases(self) -> Iterator[Case]:
        """The cases of one problem come together, so that they can share its inputs."""
        cases = chain.from_iterable(self._cases(sweep) for sweep in self.sweeps if sweep.count)
        return distinct(cases, lambda case: case.id) if len(self.sweeps) > 1 else cases

    def pinned(self, pins: Mapping[str, str]) -> "Benchmark":
        return replace(self, sweeps=[sweep.pinned(pins) for sweep in self.sweeps])

    def _cases(self, sweep: Sweep) -> Iterator[Case]:
        for problem, weight in sweep.problems:
            settings = (self.backends, self.threshold, weight or sweep.weight, self.timeout_s)
            for method in sweep.methods:
                for kernel, parameter_sets in sweep.kernels.items():
                    for params in parameter_sets:
                        yield Case(self.name, problem, kernel, params, method, *settings)
