"""Changes at one commit, gathered into one finding."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from gpubench.analysis.history.branches import Branch
from gpubench.analysis.history.changes import Change, Kind, State
from gpubench.analysis.history.explanation import Explanation, explain
from gpubench.analysis.history.trends import Trend
from gpubench.formats.results.records import IMPORTED
from gpubench.model.results import Commit
from gpubench.store.series import PointContext
from gpubench.store.triage import ANY, Ack

_STATES: tuple[State, ...] = get_args(State)


@dataclass(frozen=True)
class Finding:
    machine: str
    branch: Branch
    changes: list[Change]  # of one kind and one `bad`; the most pressing, and then the largest, first
    explanation: Explanation
    bisect: str | None  # the command that would settle it

    @property
    def kind(self) -> Kind:
        return self.changes[0].kind

    @property
    def state(self) -> State:
        return self.changes[0].state

    @property
    def is_gradual(self) -> bool:
        return self.changes[0].is_gradual

    @property
    def is_open(self) -> bool:
        return self.state in ("open", "suspect")

    @property
    def position(self) -> int:
        return self.changes[0].bad

    @property
    def commit(self) -> Commit:
        return self.branch.commits[self.position]

    @property
    def good(self) -> int | None:
        """The last position at which any of its cases was still as before."""
        return max((change.good for change in self.changes if change.good is not None), default=None)

    @property
    def unmeasured(self) -> int | None:
        """Commits just before `commit` that could as well be the cause."""
        return 0 if self.good is None else self.branch.unmeasured_between(self.good, self.position)


def gather(
    machine: str,
    branch: Branch,
    changes: Iterable[Change],
    trends: Sequence[Trend],
    contexts: Sequence[PointContext],
) -> list[Finding]:
    """Newest first."""
    groups = defaultdict(list)
    for change in changes:
        groups[-change.bad, change.kind, change.is_gradual].append(change)
    by_benchmark = defaultdict(list)
    for trend in trends:
        by_benchmark[trend.case.benchmark].append(trend)
    controls = [trend for trend in trends if contexts[trend.points["context"][-1]].notes.get("control")]

    findings = []
    for _, members in sorted(groups.items()):
        members.sort(key=_urgency)
        benchmarks = sorted({change.trend.case.benchmark for change in members})
        siblings = [trend for benchmark in benchmarks for trend in by_benchmark[benchmark]]
        explanation = explain(members, siblings, controls, contexts)
        findings.append(Finding(machine, branch, members, explanation, _bisect(branch, members[0], contexts)))
    return findings


def triaged(changes: Iterable[Change], acks: Sequence[Ack], machine: str, branch: Branch) -> list[Change]:
    """The changes, with the latest decision about each."""
    by_prefix = defaultdict(list)
    for position, commit in enumerate(branch.commits):
        by_prefix[commit.hash[:7]].append(position)

    def find(prefix: str) -> int | None:
        return next((at for at in by_prefix[prefix[:7]] if branch.commits[at].hash.startswith(prefix)), None)

    latest: dict[tuple[int, str], tuple[int, Ack]] = {}
    for order, ack in enumerate(acks):
        if ack.machine in (ANY, machine) and (bad := find(ack.bad)) is not None:
            good = find(ack.good) if ack.good else None
            for position in range(bad if good is None else good + 1, bad + 1):
                latest[position, ack.case] = (order, ack)

    def decided(change: Change) -> Change:
        keys = ((change.bad, ANY), (change.bad, change.trend.case.id))
        found = [latest[key] for key in keys if key in latest]
        if not found or change.state not in ("open", "suspect"):
            return change
        _, ack = max(found, key=lambda item: item[0])
        return replace(change, state=change.state if ack.decision == "open" else ack.decision, note=ack.note)

    return [decided(change) for change in changes]


def _urgency(change: Change) -> tuple[int, float, str]:
    ratio = change.ratio or 1
    return _STATES.index(change.state), -max(ratio, 1 / ratio), change.trend.case.id


def _bisect(branch: Branch, change: Change, contexts: Sequence[PointContext]) -> str | None:
    if change.good is None or change.kind == "faster" or change.is_gradual:
        return None
    good, bad, case = branch.commits[change.good].short, branch.commits[change.bad].short, change.trend.case
    if case.benchmark.startswith(IMPORTED):  # no suite says how to measure it again
        return None
    if contexts[change.trend.points["context"][-1]].verified is None:  # a plain asv benchmark
        inverted = ["--invert"] if change.trend.better == "higher" else []
        pattern = re.sub(r"[][(){}^$*+?|\\]", r"\\\g<0>", case.id).replace("'", ".")  # readable in a shell
        return shlex.join(["asv", "find", *inverted, f"{good}..{bad}", f"^{pattern}$"])
    return shlex.join(["gpubench", "bisect", good, bad, "--bench", case.id])
