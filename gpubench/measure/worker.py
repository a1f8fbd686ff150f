"""The parent's side of a worker process. A crash or a hang costs one case; the next gets a new process."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from multiprocessing import Pipe
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from gpubench.measure.tether import tethered
from gpubench.measure.worker_setup import Setup
from gpubench.model.case import Backend, Case
from gpubench.model.errors import CannotMeasure
from gpubench.model.machine import DeviceInfo
from gpubench.model.problems import Memory
from gpubench.model.results import CaseFailed, Measurement

__all__ = ["Setup", "Worker", "survey"]

_START_TIMEOUT_S = 180.0
_LOG_TAIL_BYTES = 600
# Imports the very gpubench that this process runs, whatever the checkout or the environment holds.
_BOOTSTRAP = (
    "import sys; sys.path.insert(0, sys.argv[2]); import gpubench; del sys.path[0]; "
    "from gpubench.measure.serve import serve; serve(int(sys.argv[1]))"
)


class _Process(ExitStack):
    def __init__(self, folder: Path | None, request: str, *arguments: object) -> None:
        super().__init__()
        self._log = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._connection, theirs = Pipe()
        self.callback(self._connection.close)
        # The worker starts in another folder, where a relative entry would mean the checkout.
        paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in paths),
        }
        with theirs:
            command = [
                sys.executable,
                "-P",
                "-c",
                _BOOTSTRAP,
                str(theirs.fileno()),
                str(Path(__file__).parents[2]),
            ]
            streams = {"stdout": self._log, "stderr": self._log, "pass_fds": [theirs.fileno()]}
            self._child = self.enter_context(tethered(command, cwd=folder, env=environment, **streams))
        self.send(request, *arguments)

    def send(self, request: str, *arguments: object) -> None:
        with suppress(OSError):  # the reply will say how it died
            self._connection.send((request, arguments))

    def receive(self, timeout_s: float) -> Any:
        if not self._connection.poll(timeout_s):
            raise CaseFailed(
                "timeout", f"no answer in {timeout_s:g} s; if it is only slow, raise its `timeout`"
            )
        try:
            reply = self._connection.recv()
        except (EOFError, OSError):
            raise CaseFailed("crashed", self._cause_of_death()) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def first_reply(self) -> Any:
        try:
            return self.receive(_START_TIMEOUT_S)
        except CaseFailed as failure:
            raise CannotMeasure(f"the worker did not start: {failure.reason}") from None

    def _cause_of_death(self) -> str:
        cause = "the worker closed its connection"
        with suppress(subprocess.TimeoutExpired):
            status = self._child.wait(10)
            cause = f"the worker exited with status {status}"
            if status < 0:
                hint = ", as when the host runs out of memory" if status == -signal.SIGKILL else ""
                cause = f"the worker died of {signal.Signals(-status).name}{hint}"
        self._log.seek(max(os.fstat(self._log.fileno()).st_size - _LOG_TAIL_BYTES, 0))
        tail = self._log.read().decode(errors="replace").strip()
        return f"{cause}; its last output:\n{tail}" if tail else cause


def survey(backends: Sequence[Backend]) -> list[DeviceInfo]:
    """The cards of the first back end that is present. Asked in a worker, so this process opens no GPU."""
    with _Process(None, "survey", tuple(backends)) as process:
        devices: list[DeviceInfo] = process.first_reply()
    return devices


class Worker:
    """Measures cases from one checkout on one card. The process starts on entry, without being waited for."""

    def __init__(self, setup: Setup, *, share_inputs: bool = False) -> None:
        self._setup = setup
        self._share_inputs = share_inputs
        self._process: _Process | None = None
        self._info: DeviceInfo | None = None
        self._peer_uuid: str | None = None
        self._timeout_s = _START_TIMEOUT_S

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._stop()

    @property
    def info(self) -> DeviceInfo:
        """Waits for the process to open its device."""
        if self._info is None:
            self._info = self._start().first_reply()
        return self._info

    def measure(self, case: Case, verify: bool = True) -> Measurement:
        """One round, or the reason why there is none."""
        self._begin(case)
        try:
            measurement: Measurement = self._call("measure", case, verify)
        except CaseFailed as failure:
            return Measurement(case.id, case.problem, failure.status, failure.reason, weight=case.weight)
        return measurement

    def prepare(self, case: Case, verify: bool = True) -> None:
        """With `sample` and `finish`, lets two workers take turns. Each raises CaseFailed."""
        self._begin(case)
        self._call("prepare", case, verify)

    def sample(self, count: int) -> tuple[float, ...]:
        samples_s: tuple[float, ...] = self._call("sample", count)
        return samples_s

    def finish(self) -> Measurement:
        """One round of all the samples since `prepare`."""
        measurement: Measurement = self._call("finish")
        return measurement

    def precompile(self, cases: Sequence[Case]) -> None:
        """Fills the compile cache in parallel. Failures are left for each case to report."""
        self._timeout_s = sum(case.timeout_s for case in cases)
        with suppress(CaseFailed):
            self._call("precompile", list(cases))

    def _begin(self, case: Case) -> None:
        self._timeout_s = case.timeout_s
        needs_peer = isinstance(case.problem, Memory) and case.problem.direction == "peer"
        if needs_peer and not self._peer_uuid and self._neighbour:
            self._stop()
            self._peer_uuid = self._neighbour

    @cached_property
    def _neighbour(self) -> str | None:
        """A pinned worker sees one card, so a peer copy needs a process that is shown a second."""
        ours = self._setup.card_uuid
        others = (info.uuid for info in survey([self._setup.backend]) if info.uuid != ours)
        return next(others, None) if ours else None

    def _call(self, request: str, *arguments: object) -> Any:
        _ = self.info
        process = self._start()
        process.send(request, *arguments)
        try:
            return process.receive(self._timeout_s)
        except CaseFailed as failure:
            if failure.status in ("crashed", "timeout"):
                self._stop()
            raise

    def _start(self) -> _Process:
        if self._process is None:
            arguments = (self._setup, self._peer_uuid, self._share_inputs)
            self._process = _Process(self._setup.checkout, "open", *arguments)
        return self._process

    def _stop(self) -> None:
        process, self._process, self._info = self._process, None, None
        if process:
            process.close()
