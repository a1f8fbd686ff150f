"""One observation of each case on one card: a fresh process per side, the two taking turns."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gpubench.analysis.comparison.rule import pair_ratio
from gpubench.measure.worker import Setup, Worker
from gpubench.model.case import Case
from gpubench.model.command import Command
from gpubench.model.machine import DeviceInfo
from gpubench.model.progress import Progress
from gpubench.model.results import CaseFailed, Measurement
from gpubench.workflows import cards
from gpubench.workflows.commands import run_command, spread_failure
from gpubench.workflows.work import Work, build_failure

# Samples per side and pair. On an H100 or H200, more bursts no longer lower the noise between processes.
# The clock of a power-limited card wanders, and so does a CPU's speed.
_TURNS, _TURNS_IF_UNSTEADY = 6, 16
_LONGEST_SAMPLING_S = 1.5


class BuiltSide(NamedTuple):
    setup: Setup
    build_error: str | None


class Pair(NamedTuple):
    base: Measurement
    head: Measurement
    ratio: float | None


@dataclass
class _Contestant:
    """One side of one case. After a failure its steps do nothing."""

    worker: Worker
    case: Case
    result: Measurement | None = None
    samples_s: list[float] = field(default_factory=list)

    def prepare(self, verify: bool) -> None:
        self._step(lambda: self.worker.prepare(self.case, verify))

    def heat(self) -> None:
        self._step(self.worker.heat)

    def take_turn(self) -> None:
        self._step(lambda: self.samples_s.extend(self.worker.sample(1)))

    def finish(self) -> Measurement:
        self._step(lambda: setattr(self, "result", _without_partner(self.worker.finish())))
        assert self.result
        return self.result

    def _step(self, step: Callable[[], None]) -> None:
        try:
            if self.result is None:
                step()
        except CaseFailed as failure:
            self.result = self.case.failure(failure.status, failure.reason)


class Duel:
    """Base and head on one card. It remembers the cases that cannot be set up on both sides at once."""

    def __init__(self, device: DeviceInfo, base: BuiltSide, head: BuiltSide, progress: Progress) -> None:
        self._device = device
        self._sides = (base, head)
        self._progress = progress
        self._prepared_apart: set[str] = set()
        self._too_large: set[str] = set()
        self._printed: set[str] = set()  # the cases that programs have named so far

    def pairs(
        self, work: Sequence[Work], index: int, is_due: Callable[[Work], bool]
    ) -> Generator[Sequence[Pair], None, None]:
        """One item per piece of work. The first pair verifies, and the side that leads alternates."""
        order = (1, 0) if index % 2 else (0, 1)
        if cases := [one for one in work if isinstance(one, Case)]:
            yield from self._pairs_of_cases(cases, order, index == 0, is_due)
        # After the workers have gone, so that a program has the card to itself.
        for command in work:
            if isinstance(command, Command) and is_due(command):
                with cards.bus(None, self._progress):
                    results = {side: self._run(command, self._sides[side]) for side in order}
                self._printed.update(one.case for side in results.values() for one in side)
                yield _matched(*(spread_failure(results[side], self._printed) for side in (0, 1)))

    def _pairs_of_cases(
        self, cases: Sequence[Case], order: tuple[int, int], verify: bool, is_due: Callable[[Work], bool]
    ) -> Iterator[Sequence[Pair]]:
        with ExitStack() as stack:
            pool = ThreadPoolExecutor(2)
            # Nobody waits for a thread at Ctrl-C: it ends when its worker has been killed.
            stack.callback(pool.shutdown, wait=False)
            workers = {side: stack.enter_context(Worker(self._sides[side].setup)) for side in order}
            for worker in workers.values():
                _ = worker.info  # a process that is still starting would disturb the other
                worker.compile_ahead(cases if verify else ())  # later pairs find the cache full
            for case in filter(is_due, cases):
                with cards.bus(case.problem, self._progress):
                    pair = self._pair(case, workers, verify, pool)
                yield [pair]

    def _pair(self, case: Case, workers: dict[int, Worker], verify: bool, pool: ThreadPoolExecutor) -> Pair:
        sides = {side: _Contestant(worker, case) for side, worker in workers.items()}
        for side, contestant in sides.items():
            contestant.result = build_failure(case, self._sides[side].build_error)
        contestants = list(sides.values())
        for group in [[one] for one in contestants] if case.id in self._too_large else [contestants]:
            self._compete(group, verify, pool)
        base, head = sides[0].finish(), sides[1].finish()
        if case.id not in self._too_large and any(m.reason.startswith("out of memory") for m in (base, head)):
            self._too_large.add(case.id)
            return self._pair(case, workers, verify, pool)
        if not (base.rounds and head.rounds):
            return Pair(base, head, None)
        # A side that was held up while sizing its batch takes a shorter one, which reads slower.
        if case.id not in self._prepared_apart and base.rounds[0].launches != head.rounds[0].launches:
            self._prepared_apart.add(case.id)
            return self._pair(case, workers, verify, pool)
        return Pair(base, head, pair_ratio(sides[0].samples_s, sides[1].samples_s))

    def _compete(self, contestants: Sequence[_Contestant], verify: bool, pool: ThreadPoolExecutor) -> None:
        """Samples in ABBA order, so that a steady drift favours neither side."""
        case = contestants[0].case
        is_cpu, is_sustained = self._device.backend == "cpu", case.method.load == "sustained"
        if is_cpu or case.id in self._prepared_apart:  # two sides on a CPU compete for its cores
            for contestant in contestants:
                contestant.prepare(verify)
        else:
            list(pool.map(lambda contestant: contestant.prepare(verify), contestants))
        if is_sustained:
            contestants[-1].heat()  # for both, since they share the card
        asked = case.method.samples
        deadline = time.monotonic() + _LONGEST_SAMPLING_S
        for _ in range(0, asked or (_TURNS_IF_UNSTEADY if is_cpu or is_sustained else _TURNS), 2):
            for contestant in (*contestants, *reversed(contestants)):
                contestant.take_turn()
            if not asked and time.monotonic() > deadline:
                break
        list(pool.map(_Contestant.finish, contestants))

    def _run(self, command: Command, side: BuiltSide) -> list[Measurement]:
        if failure := build_failure(command, side.build_error):
            return [failure]
        return run_command(command, side.setup.checkout, self._device, side.setup.roots)


def _matched(base: Sequence[Measurement], head: Sequence[Measurement]) -> list[Pair]:
    """A program's cases, of which either side may lack some."""
    before, after = ({one.case: one for one in side} for side in (base, head))
    pairs = []
    for case in before | after:
        absent = Measurement(case, None, "absent", "the program's output has no such case")
        old, new = before.get(case, absent), after.get(case, absent)
        pairs.append(Pair(old, new, new.time_s / old.time_s if old.time_s and new.time_s else None))
    return pairs


def _without_partner(measurement: Measurement) -> Measurement:
    """The other side's worker is no stranger on the card."""
    (only,) = measurement.rounds
    if not (others := only.notes.get("other_processes")):
        return measurement
    return replace(measurement, rounds=(replace(only, notes=only.notes | {"other_processes": others - 1}),))
