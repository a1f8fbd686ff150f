"""What the parent asks of a worker process. The reply is the request's answer, or a failure."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from gpubench.kernels.imports import Imports
from gpubench.measure.worker_setup import Setup
from gpubench.model.case import Backend, Case
from gpubench.model.outputs import Outputs
from gpubench.model.results import Measurement
from gpubench.model.trace import Trace

if TYPE_CHECKING:
    from gpubench.measure.rig import Rig

Reply = TypeVar("Reply", covariant=True)


class ServeForks:
    """Makes a process a fork server, which takes the next two and never replies."""


class Fork:
    """Three descriptors follow: the new process's connection, lifeline and log."""


@dataclass(frozen=True)
class Lesson:
    """What a worker had to do that its fork server could have done for it."""

    modules: tuple[tuple[str, dict[str, str]], ...]  # each with the variables that were set before its import
    files: tuple[Path, ...]  # the project's, to compile and never to run
    imports: Imports


@dataclass(frozen=True)
class Survey:
    """A process's only request: the cards of the first back end that is present."""

    backends: tuple[Backend, ...]


@dataclass(frozen=True)
class Open:
    """A worker's first request. The reply describes its device."""

    setup: Setup
    peer_uuid: str | None
    share_inputs: bool
    imports: Imports


class Request(Protocol[Reply]):
    def answer(self, rig: Rig) -> Reply: ...


@dataclass(frozen=True)
class Dedicate:
    """From now on the process serves one Python file."""

    imports: Imports

    def answer(self, rig: Rig) -> None:
        rig.imports = self.imports


class GiveLesson:
    def answer(self, rig: Rig) -> Lesson | None:
        modules, files = rig.import_log.take(), rig.loader.checkout.take_compiled()
        return Lesson(modules, files, rig.imports) if modules or files else None


@dataclass(frozen=True)
class Prepare:
    case: Case
    verify: bool
    seed: int
    most_launches: int

    def answer(self, rig: Rig) -> int:
        return rig.prepare(self.case, self.verify, self.seed, self.most_launches, is_paired=True)


@dataclass(frozen=True)
class Shorten:
    launches: int

    def answer(self, rig: Rig) -> None:
        rig.sampler.shorten(self.launches)


class GiveOutputs:
    def answer(self, rig: Rig) -> Outputs | None:
        return rig.outputs


class Heat:
    def answer(self, rig: Rig) -> None:
        rig.sampler.heat()


@dataclass(frozen=True)
class Sample:
    count: int

    def answer(self, rig: Rig) -> tuple[float, ...]:
        return rig.sample(self.count)


class Finish:
    def answer(self, rig: Rig) -> Measurement:
        return rig.finish()


@dataclass(frozen=True)
class Measure:
    case: Case
    verify: bool
    seed: int

    def answer(self, rig: Rig) -> Measurement:
        return rig.measure(self.case, self.verify, self.seed)


@dataclass(frozen=True)
class TraceOnly:
    case: Case
    seed: int

    def answer(self, rig: Rig) -> Trace | None:
        return rig.trace(self.case, self.seed)


@dataclass(frozen=True)
class StartCompiling:
    case: Case

    def answer(self, rig: Rig) -> bool:
        return rig.precompiler.start(self.case)


class FinishCompiling:
    def answer(self, rig: Rig) -> None:
        rig.precompiler.wait()
