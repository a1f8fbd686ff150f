"""What every verb that measures hands out: a case, or a command with all its cases."""

from collections.abc import Mapping

from gpubench.model.case import Case, benchmark_of
from gpubench.model.command import Command
from gpubench.model.results import Measurement

# The least that can be measured by itself: a command's cases come all at once.
Work = Case | Command
Stored = Mapping[str, Measurement]  # of one commit on one machine, by case

# A scheduler ends a job by signalling its processes one by one. If a child died of that we are next, and
# must not live to file its death under the commit.
BLAME_DELAY_S = 0.25


def name_of(work: Work) -> str:
    return work.id if isinstance(work, Case) else work.benchmark


def case_ids(work: Work, known: Mapping[str, object]) -> list[str]:
    """Those of the known cases that this work measures."""
    if isinstance(work, Case):
        return [work.id] if work.id in known else []
    return [case for case in known if benchmark_of(case) == work.benchmark]


def build_failure(work: Work, build_error: str | None) -> Measurement | None:
    """The work's result, if a failed build stops it. Built-in kernels need no build."""
    if not build_error or (isinstance(work, Case) and work.kernel.is_built_in):
        return None
    return work.failure("build_failed", build_error)
