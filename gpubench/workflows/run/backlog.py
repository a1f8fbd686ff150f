"""What a run was asked for, and how much of that is still to do at a commit."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpubench.model.case import Case
from gpubench.model.results import Measurement
from gpubench.workflows.work import Stored, Work, case_ids, name_of


@dataclass(frozen=True)
class Shard:
    """One of `count` parts, from 0. A case's part depends on its id alone, so it stays as the suite grows."""

    index: int = 0
    count: int = 1

    def holds(self, work: Work) -> bool:
        digest = hashlib.sha256(name_of(work).encode()).digest()
        return int.from_bytes(digest[:8]) % self.count == self.index

    def divided(self, parts: int) -> list["Shard"]:
        return [Shard(self.index + self.count * part, self.count * parts) for part in range(parts)]


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    patterns: tuple[str, ...] = ()
    shard: Shard = Shard()
    rounds: int = 5
    gpus: str | None = None
    machine: str | None = None
    # A time and not a flag, so that a resubmitted job keeps the rounds that it has already replaced.
    replace_before: float | None = None
    retry: bool = False
    only_changes: bool = False


@dataclass(frozen=True, slots=True)
class Task:
    work: Work
    rounds: int  # that are missing
    verify: bool
    replaces: tuple[str, ...]  # stored cases that give way once there is something new


def tasks(selection: Sequence[Work], stored: Stored, request: RunRequest) -> Iterator[Task]:
    """The work that is not finished. A failure is finished, like a full set of rounds."""
    for work in selection:
        earlier = [stored[case] for case in case_ids(work, stored)]
        replaces = tuple(m.case for m in earlier if _is_stale(m, request) or _was_misnamed(m, work))
        kept = [m for m in earlier if m.case not in replaces]
        missing = request.rounds if replaces or not kept else _lacking(work, kept, request.rounds)
        if missing > 0:
            yield Task(work, missing, not any(m.verified for m in kept), replaces)


def of_other_kernels(selection: Sequence[Work], stored: Stored) -> list[Measurement]:
    """These get no further round, and do not give way unasked: at an old commit they may be right."""
    found = ((stored[case], str(work.kernel)) for work in selection for case in case_ids(work, stored))
    return [measurement for measurement, kernel in found if not measurement.is_of(kernel)]


def _lacking(work: Work, kept: Sequence[Measurement], rounds: int) -> int:
    has_failed = any(m.case == name_of(work) and m.status != "ok" for m in kept)
    if has_failed or not all(m.is_of(str(work.kernel)) for m in kept):
        return 0
    awaits_check = isinstance(work, Case) and work.method.reference != "off" and not kept[0].verified
    return max([int(awaits_check), *(rounds - len(m.rounds) for m in kept if m.rounds)])


def _is_stale(measurement: Measurement, request: RunRequest) -> bool:
    if not measurement.rounds:
        return request.retry or request.replace_before is not None
    return measurement.rounds[0].started_at < (request.replace_before or 0)


def _was_misnamed(measurement: Measurement, work: Work) -> bool:
    """Absent under another name than the suite gives now, as after a mended typo."""
    return measurement.status == "absent" and not measurement.is_of(str(work.kernel))
