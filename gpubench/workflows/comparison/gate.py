"""`gate`: measures a change against its merge base, in fresh pairs of processes, until it can decide."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from gpubench.analysis.comparison import notices
from gpubench.analysis.comparison.rule import LOOKS
from gpubench.analysis.comparison.tally import Tally
from gpubench.analysis.comparison.verdicts import judge
from gpubench.measure.worker import survey
from gpubench.model.case import DEFAULT_THRESHOLD, Case, benchmark_of
from gpubench.model.machine import DeviceInfo
from gpubench.model.outcomes.comparison import Comparison
from gpubench.model.progress import Progress
from gpubench.model.results import Commit
from gpubench.model.wording import counted
from gpubench.workflows import cards
from gpubench.workflows.comparison.pairs import BuiltSide, Duel
from gpubench.workflows.project import BuiltCheckout, Project
from gpubench.workflows.work import Work, name_of


@dataclass(frozen=True)
class Gate:
    """Compares commits on cards that are held."""

    project: Project
    devices: Sequence[DeviceInfo]
    threshold: float | None  # None leaves it to the suite
    budget_s: float  # of one comparison, builds not counted
    progress: Progress

    def compare(self, base: Commit, head: Commit | None, work: Sequence[Work], tests: int = 1) -> Comparison:
        """None is the working tree. False alarms are controlled over the cases, or `tests` if more."""
        project, tally = self.project, Tally(tests)
        shown_head = head or project.repo.resolve("HEAD")
        is_dirty = head is None and project.repo.is_dirty
        with project.built(base, self.progress) as old, project.built(head, self.progress) as new:
            started_s = time.monotonic()
            self._measure(old, new, work, tally)
            elapsed_s = time.monotonic() - started_s
        cases = judge(tally.evidence, tally.case_count)
        return Comparison(
            base=base,
            head=shown_head,
            head_is_dirty=is_dirty,
            machine=project.machine(self.devices[0]),
            cases=cases,
            notices=(
                *_of_suite(project, base),
                *_of_checkouts(old, new, work),
                *notices.of_gate(cases, elapsed_s),
            ),
            interleaved=True,
        )

    def _measure(self, old: BuiltCheckout, new: BuiltCheckout, work: Sequence[Work], tally: Tally) -> None:
        """Whatever the budget, every case gets one pair, and a large slowdown gets enough for a verdict."""
        deadline = time.monotonic() + self.budget_s
        duels = [
            Duel(device, self._side(old, device), self._side(new, device), self.progress)
            for device in self.devices
        ]
        shares = cards.split(work, self.devices)
        thresholds = {one.benchmark: self.threshold or one.threshold or DEFAULT_THRESHOLD for one in work}
        for index in range(LOOKS[-1]):
            alarming = _names(tally.alarming())

            def is_due(one: Work, is_first: bool = index == 0, alarming: set[str] = alarming) -> bool:
                return is_first or time.monotonic() < deadline or name_of(one) in alarming

            shares = [list(filter(is_due, share)) for share in shares]
            if not (left := sum(map(len, shares))):
                return
            if index in (0, *LOOKS):
                look = next(look for look in LOOKS if look > index)
                label = f"Pairs {index + 1} to {look} of {counted(left, 'case')}"
                self.progress.start(label, left * (look - index))
            sources = [duel.pairs(share, index, is_due) for duel, share in zip(duels, shares, strict=True)]
            with closing(cards.in_parallel(sources)) as arrivals:
                for pairs in arrivals:
                    for base, head, ratio in pairs:
                        tally.add(base, head, ratio, thresholds[benchmark_of(head.case)])
                    self.progress.advance()
            wanted = _names(tally.undecided())
            shares = [[one for one in share if name_of(one) in wanted] for share in shares]

    def _side(self, checkout: BuiltCheckout, device: DeviceInfo) -> BuiltSide:
        return BuiltSide(self.project.setup(checkout, device), checkout.build_error)


def merge_base(project: Project, base: str, head: str | None) -> tuple[Commit, Commit | None]:
    """The two sides of a change."""
    return project.repo.merge_base(base, head or "HEAD"), project.repo.resolve(head) if head else None


@contextmanager
def cards_and_work(
    project: Project, patterns: Sequence[str], gpus: str | None, progress: Progress
) -> Iterator[tuple[list[DeviceInfo], list[Work]]]:
    """Holds the cards. The selection is checked before the wait for them, which may be long."""
    devices = cards.choose(survey(project.suite.backends), gpus)
    work = project.select(devices[0].backend, patterns)
    for line in project.suite.notices(devices[0].backend):
        progress.say(line)
    with cards.hold(devices, progress):
        yield devices, work


def _names(cases: Sequence[str]) -> set[str]:
    """A program is known by its benchmark's name, and runs again if any of its cases must."""
    return {name for case in cases for name in (case, benchmark_of(case))}


def _of_suite(project: Project, base: Commit) -> Iterator[str]:
    if project.repo.was_edited(project.config.suite_path, since=base):
        yield (
            "The suite differs from the base's, and both sides were measured by the new one. So other "
            "parameters, another kernel or a removed case are not judged. To weigh old against new, list "
            "both and run `gpubench tune`."
        )


def _of_checkouts(old: BuiltCheckout, new: BuiltCheckout, work: Sequence[Work]) -> Iterator[str]:
    if old.path == new.path:
        yield (
            "Both sides hold the same files, so this shows only the machine's noise. To judge the last "
            "commit, run `gpubench gate HEAD~1`."
        )
    elif all(isinstance(one, Case) and one.kernel.is_built_in for one in work):
        yield "Every case uses a built-in kernel, which no commit can change. Add your own to the suite."
    for name, checkout in (("base", old), ("head", new)):
        if checkout.build_error:
            yield f"The {name} does not build, so none of your own kernels was compared."
