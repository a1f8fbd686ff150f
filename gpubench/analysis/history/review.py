"""A whole history, judged: what `regressions` lists and `publish` draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gpubench.analysis.history.branches import Branch
from gpubench.analysis.history.changes import Creep, changes_of, creep_since
from gpubench.analysis.history.directions import Directions
from gpubench.analysis.history.findings import Finding, gather, triaged
from gpubench.analysis.history.trends import Trend, fit_trends
from gpubench.store.series import History, HistorySource, PointContext
from gpubench.store.triage import Ack


@dataclass(frozen=True)
class Rules:
    directions: Directions = field(default_factory=Directions)
    thresholds: Mapping[str, float] = field(default_factory=dict)  # by benchmark
    acks: Sequence[Ack] = ()
    creep_tags: Sequence[str] = ()


@dataclass(frozen=True)
class Track:
    """One source along one branch."""

    source: HistorySource
    branch: Branch
    trends: list[Trend]
    findings: list[Finding]
    creep: dict[str, list[Creep]]  # by tag, worst first; only tags with results before and after them


@dataclass(frozen=True)
class Review:
    project: str
    commit_url: str | None
    contexts: list[PointContext]
    tracks: list[Track]
    notices: list[str]  # all that was skipped, or could not be judged

    @property
    def findings(self) -> list[Finding]:
        """Newest first."""
        found = (finding for track in self.tracks for finding in track.findings)
        return sorted(found, key=lambda finding: -finding.commit.date)


def tracks_of(history: History, branches: Sequence[Branch], rules: Rules) -> list[Track]:
    tracks = (_track(history, source, branch, rules) for branch in branches for source in history.sources)
    return [track for track in tracks if track.trends]


def _track(history: History, source: HistorySource, branch: Branch, rules: Rules) -> Track:
    trends = fit_trends(history, source, branch, rules.directions)
    judged = _still_current(trends) if branch.is_one_line else []
    changes = [
        change
        for trend in judged
        for change in changes_of(trend, history.contexts, rules.thresholds.get(trend.case.benchmark))
    ]
    changes = triaged(changes, rules.acks, source.name, branch)
    findings = gather(source.name, branch, changes, trends, history.contexts)
    return Track(source, branch, trends, findings, _creep(branch, trends, rules))


def _still_current(trends: list[Trend]) -> list[Trend]:
    """A `command` that fails before naming any case is filed under its benchmark, until it names some."""
    newest: dict[str, int] = {}
    for trend in trends:
        newest[trend.case.benchmark] = max(newest.get(trend.case.benchmark, 0), trend.points["commit"][-1])
    return [one for one in trends if one.stretches or one.points["commit"][-1] >= newest.get(one.case.id, 0)]


def _creep(branch: Branch, trends: list[Trend], rules: Rules) -> dict[str, list[Creep]]:
    creep = {}
    for tag in rules.creep_tags:
        position = branch.position_of_tag(tag) if tag in branch.tags else -1
        if any(trend.points["commit"][0] <= position < trend.points["commit"][-1] for trend in trends):
            found = (creep_since(one, position, rules.thresholds.get(one.case.benchmark)) for one in trends)
            creep[tag] = sorted(filter(None, found), key=lambda one: -one.ratio)
    return creep
