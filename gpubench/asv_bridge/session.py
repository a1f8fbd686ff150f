"""What one asv command holds: the card, the commit's checkout, and the journal that its rounds go to."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from asv.console import log

from gpubench.asv_bridge.classes import RoundJob, cases_by_name
from gpubench.measure.worker import survey
from gpubench.model.case import Case
from gpubench.model.errors import CannotMeasure
from gpubench.model.machine import DeviceInfo, Machine
from gpubench.model.progress import Progress
from gpubench.model.results import Commit, Measurement
from gpubench.store import Store, Writer
from gpubench.store.asv_names import SKIPPED
from gpubench.workflows import cards
from gpubench.workflows.project import BuiltCheckout, Project
from gpubench.workflows.work import BLAME_DELAY_S, build_failure

# A rerun tries other failures again. These stay, since a kernel with a race can pass the next time.
_LASTING = ("wrong", "implausible")


class AsvLog(Progress):
    def say(self, message: str) -> None:
        log.warning(message)
        log.flush()


class Session(ExitStack):
    current: ClassVar["Session"]  # asv's hooks have no argument to carry it

    def __init__(self, project: Project, store: Store, prefix: str | None) -> None:
        super().__init__()
        self.project, self.store, self._prefix = project, store, prefix
        self._attempted = self.ran = False  # whether asv asked for any case, and whether any was not skipped
        self._commit: Commit | None = None
        self._checkout: BuiltCheckout | None = None
        self._writer: Writer | None = None
        self._stored: dict[str, Measurement] = {}
        self._latest: dict[tuple[str, str], Measurement] = {}  # of this command, by commit and case
        self._holds_card = False
        self._checkout_scope = self.enter_context(ExitStack())
        self._writer_scope = self.enter_context(ExitStack())

    @cached_property
    def device(self) -> DeviceInfo:
        return survey(self.project.suite.backends)[0]

    @cached_property
    def machine(self) -> Machine:
        return self.project.machine(self.device, self._prefix)

    @cached_property
    def cases(self) -> dict[str, list[Case]]:
        return cases_by_name(self.project)

    @property
    def commit(self) -> Commit:
        assert self._commit, "asv installs a commit before it runs anything"
        return self._commit

    def visit(self, commit_hash: str) -> BuiltCheckout:
        if not self._checkout or self.commit.hash != commit_hash:
            self.save()
            self._checkout_scope.close()
            self._commit = self.project.repo.resolve(commit_hash)
            self._checkout = self._checkout_scope.enter_context(self.project.built(self._commit, AsvLog()))
        return self._checkout

    def save(self) -> None:
        """Ends the journal, which rebuilds asv's file."""
        self._writer = None
        self._writer_scope.close()

    def require_a_result(self, *, so_far: bool = False) -> None:
        """asv calls a run of nothing but skips a success. So far, a later commit may yet have the kernel."""
        if self._attempted and not self.ran and not (so_far and self._latest):
            raise CannotMeasure(
                f"nothing was measured: {self.device.name} ({self.device.backend}) skipped every "
                "selected case; `gpubench doctor` says which devices were found"
            )

    def hold_card(self) -> None:
        """Until the command ends. This process takes the lock, as only it can say whom it waits for."""
        if not self._holds_card:
            self.enter_context(cards.hold([self.device], AsvLog()))
            self._holds_card = True

    def measure(
        self, case: Case, checkout: BuiltCheckout, perform: Callable[[RoundJob], Measurement]
    ) -> Measurement:
        """One round, journaled before asv hears of it. A failure is never measured over."""
        self._attempted = True
        if self.device.backend not in case.backends:
            return Measurement(case.id, case.problem, "unsupported", f"it is not for {self.device.backend}")
        writer = self._journal()
        stored, latest = self._stored.get(case.id), self._latest.get((self.commit.hash, case.id))
        is_same_kernel = stored is not None and stored.is_of(str(case.kernel))
        if latest and latest.status != "ok":
            result = latest
        elif stored and is_same_kernel and stored.status in _LASTING:
            again = f"`gpubench run --retry {self.commit.short}` measures it again"
            result = replace(stored, reason=f"{stored.reason}\nThis is from an earlier run; {again}.")
        else:
            is_verified = latest or (stored and is_same_kernel and stored.verified)
            result = self._round(case, checkout, perform, verify=not is_verified)
            if stored and stored.status not in ("ok", *SKIPPED) and not latest:
                writer.forget(case.id)
            writer.add(result)
            self._latest[self.commit.hash, case.id] = result
        self.ran |= result.status not in SKIPPED
        return result

    def _round(
        self, case: Case, checkout: BuiltCheckout, perform: Callable[[RoundJob], Measurement], *, verify: bool
    ) -> Measurement:
        if failure := build_failure(case, checkout.build_error):
            return failure
        with cards.bus(case.problem, AsvLog()):
            result = perform(RoundJob(case, self.project.setup(checkout, self.device), verify))
        if result.status == "crashed":
            time.sleep(BLAME_DELAY_S)
        return result

    def _journal(self) -> Writer:
        if not self._writer:
            self._writer = self._writer_scope.enter_context(self.store.writer(self.machine, self.commit))
            self._stored = self.store.measurements(self.machine.name, self.commit.hash)
        return self._writer
