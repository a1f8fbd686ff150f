"""A history in columns. A large one has millions of points, so a point is an array row and not an object."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.model.machine import Machine
from gpubench.model.problems import Problem
from gpubench.model.results import FAULTS, Commit, Notes, Status

POINT = np.dtype(
    [
        ("case", np.int32),  # an index into HistorySource.cases
        ("commit", np.int32),  # into History.commits
        ("context", np.int32),  # into History.contexts
        ("value", np.float64),  # in the case's unit; NaN unless the status is ok
        ("low", np.float32),  # the quartiles of the samples, or NaN
        ("high", np.float32),
        ("error", np.float32),  # the relative spread between rounds, or NaN with fewer than two
    ]
)
Points = NDArray[Any]  # of POINT


@dataclass(frozen=True)
class PointContext:
    """All that is known of a point but its numbers. Many points share one."""

    status: Status
    method: str = ""  # only points of one method are ever compared
    reason: str = ""
    verified: bool | None = None  # None where gpubench did not store the point
    notes: Notes = field(default_factory=Notes)

    @property
    def is_failure(self) -> bool:
        return self.status in FAULTS


@dataclass(frozen=True)
class StoredCase:
    id: str
    benchmark: str
    unit: str  # empty if nothing says
    problem: Problem | None = None
    weight: float | None = None


@dataclass(frozen=True)
class HistorySource:
    """The results of one machine in one asv environment."""

    name: str  # the machine's, with the environment where the machine has several
    machine: Machine
    environment: str
    cases: list[StoredCase]
    points: Points  # one per case and commit


@dataclass(frozen=True)
class History:
    commits: list[Commit]
    contexts: list[PointContext]
    sources: list[HistorySource]
