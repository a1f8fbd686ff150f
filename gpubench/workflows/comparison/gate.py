"""`gate`: measures two sides in fresh pairs of processes, until it can decide."""

import time
from collections import Counter, defaultdict
from collections.abc import Container, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from gpubench.analysis.comparison.rule import LOOKS
from gpubench.analysis.comparison.tally import Tally
from gpubench.analysis.comparison.verdicts import Evidence, judge
from gpubench.model.case import DEFAULT_THRESHOLD, benchmark_of
from gpubench.model.machine import DeviceInfo
from gpubench.model.outcomes.comparison import Comparison, Remark
from gpubench.model.progress import Progress
from gpubench.model.results import Measurement
from gpubench.model.wording import counted
from gpubench.model.work import Work
from gpubench.workflows import blame, cards
from gpubench.workflows.comparison.change import Change
from gpubench.workflows.project import Project
from gpubench.workflows.runners import Runners
from gpubench.workflows.runners.protocol import Checkouts, Match, Pair, Wanted
from gpubench.workflows.side import Side

# With no budget given, this is when a gate stops refining. Cases that are short of a verdict go on.
USUAL_BUDGET_S = 80.0

_Bout = tuple[Checkouts, Match[Work]]


@dataclass(frozen=True)
class Referee:
    """Compares sides on cards that are held."""

    project: Project
    devices: Sequence[DeviceInfo]
    progress: Progress
    threshold: float | None = None  # None leaves it to the suites
    budget_s: float | None = None  # of one comparison, builds not counted
    all_pairs: bool = False

    def compare(
        self, base: Side, head: Side, work: Sequence[Work], change: Change, tests: int = 1
    ) -> Comparison:
        """False alarms are controlled over the cases that are measured in full, or `tests` if more."""
        repo, tally = self.project.repo, Tally(tests, screens=not self.all_pairs)
        bouts = []
        for asked in map(change.guarded, work):
            (old, old_checkout), (new, new_checkout) = base.place(asked), head.place(asked)
            bouts.append(((old_checkout, new_checkout), Match(old, new)))
        started_s = time.monotonic()
        self._measure(bouts, tally, change)
        removed = [Evidence(one.name, None, None) for one in change.removed]
        unlisted = [
            Evidence(path, None, Measurement(path, None, "build_failed", mistake))
            for path, mistake in (self.project.suite.mistakes if change.sides else {}).items()
        ]
        remarks = [*dict.fromkeys(_of_checkouts(bouts, change)), *change.remarks]
        fixed = (one.base for one in tally.evidence if one.obstacle and one.obstacle[0] == "fixed")
        if base.python != head.python and any(one and one.code == "import_error" for one in fixed):
            remarks.append("base_unimported")
        today = repo.resolve("HEAD")
        return Comparison(
            base=base.commit or today,
            head=head.commit or today,
            head_is_dirty=head.commit is None and (repo.is_dirty or self.project.is_suite_edited),
            machine=self.project.machine(self.devices[0]),
            settings=None
            if base.python == head.python
            else (str(base.python or "ours"), str(head.python or "ours")),
            cases=judge([*tally.evidence, *removed, *unlisted], tally.case_count, change.acceptances),
            interleaved=True,
            elapsed_s=time.monotonic() - started_s,
            remarks=tuple(remarks),
            acceptances=tuple(change.acceptances),
        )

    def _measure(self, bouts: Sequence[_Bout], tally: Tally, change: Change) -> None:
        """Whatever the budget, every case gets one pair, and a large slowdown gets enough for a verdict."""
        deadline = time.monotonic() + (self.budget_s or USUAL_BUDGET_S)
        runners = [Runners(device, self.progress) for device in self.devices]
        shares, due = cards.split(bouts, self.devices), Counter[str]()
        undecided = {match.head.name: 1 for _, match in bouts}
        for index in range(LOOKS[-1] + 1):
            owed = tally.owed(patient=self.budget_s is None) if index else undecided
            wanted = partial(_wanted, _by_work(undecided), _by_work(dict.fromkeys(owed, 1)), deadline)
            shares = [[bout for bout in share if wanted(bout[1])] for share in shares]
            if not (left := {match.head.name: wanted(match) for share in shares for _, match in share}):
                return
            if not any(due[name] > 0 for name in left):  # a look may take several passes
                due = Counter(left)
                label = f"{counted(max(left.values()), 'more pair')} of {counted(len(undecided), 'case')}"
                self.progress.start(label if index else "The first pair of each case", due.total())
            sources = [_pairs(own, share, index, wanted) for own, share in zip(runners, shares, strict=True)]
            with closing(cards.in_parallel(sources)) as arrivals:
                for match, pairs in arrivals:
                    for pair in pairs:
                        tally.add(self._evidence(match, pair, change))
                    self.progress.advance(due[match.head.name] > 0)
                    due[match.head.name] -= 1
            undecided = tally.undecided()

    def _evidence(self, match: Match[Work], pair: Pair, change: Change) -> Evidence:
        blame.vouch_for(pair.base)
        blame.vouch_for(pair.head)
        threshold = self.threshold or match.head.threshold or DEFAULT_THRESHOLD
        ratios, is_promised = (pair.ratio,) if pair.ratio else (), change.promises(match.head, pair.head)
        return Evidence(pair.head.case, pair.base, pair.head, threshold, ratios, is_promised=is_promised)


def _pairs(
    runners: Runners, bouts: Sequence[_Bout], index: int, wanted: Wanted[Work]
) -> Generator[tuple[Match[Work], Sequence[Pair]], None, None]:
    by_checkouts = defaultdict(list)
    for checkouts, match in bouts:
        by_checkouts[checkouts].append(match)
    for checkouts, matches in by_checkouts.items():
        for runner, share in runners.share(matches, lambda match: match.head):
            yield from runner.pairs(checkouts, share, index, wanted)


def _wanted(undecided: Mapping[str, int], owed: Container[str], deadline: float, match: Match[Work]) -> int:
    return undecided.get(match.head.name, 0) if match.head.name in owed or time.monotonic() < deadline else 0


def _by_work(pairs: Mapping[str, int]) -> dict[str, int]:
    """A program is known by its benchmark's name, and runs again if any of its cases must."""
    return {name: count for case, count in pairs.items() if count for name in (case, benchmark_of(case))}


def _of_checkouts(bouts: Sequence[_Bout], change: Change) -> Iterator[Remark]:
    is_one_answer = [(m.base.name, m.base.source) == (m.head.name, m.head.source) for _, m in bouts]
    if bouts and all(is_one_answer) and not change.removed:
        if all(old == new for (old, new), _ in bouts):
            yield "same_files"
        elif all(match.head.is_built_in and old.python == new.python for (old, new), match in bouts):
            yield "only_built_in"
    for (old, new), _ in bouts:
        if old.build_error:
            yield "base_unbuilt"
        if new.build_error:
            yield "head_unbuilt"
