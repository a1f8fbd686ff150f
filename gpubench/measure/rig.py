"""The life of a case inside the worker: make ready, verify, fill, warm up, sample, check."""

import platform
import secrets
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from gpubench.devices import driver
from gpubench.devices.memory import Arena, await_clearing, note_freed
from gpubench.devices.protocol import Gpu
from gpubench.kernels.capture import frameworks_capture
from gpubench.kernels.checkout import Checkout
from gpubench.kernels.frameworks import release_memory
from gpubench.kernels.functions.loading import BenchmarkFiles, SetUp
from gpubench.kernels.imports import Imports
from gpubench.kernels.libraries import versions
from gpubench.kernels.loader import Loader
from gpubench.kernels.precompiling import Precompiler
from gpubench.measure.kernel_subject import KernelSubject, Stock
from gpubench.measure.lessons import ImportLog
from gpubench.measure.sampler import Sampler, resting_after
from gpubench.measure.schedule import each_set_once, plan_schedule, shorten, spread
from gpubench.measure.subject import Subject
from gpubench.measure.timers import Timer, choose_timer, make_timer
from gpubench.measure.worker_setup import Setup
from gpubench.model.case import Case
from gpubench.model.errors import Unsupported
from gpubench.model.invocation import FunctionRef
from gpubench.model.metrics import why_implausible
from gpubench.model.results import CaseFailed, Measurement, Round
from gpubench.model.trace import Trace

# At the power limit the clock wanders by 2%, so a sustained round has to span that.
_SAMPLES = {"burst": 5, "sustained": 120}
_FEWEST_SAMPLES, _LONGEST_ROUND_S = 3, 1.0
_QUICKEST_SET_UP_S = 0.01
_PAGE_BYTES, _MOST_SHIFTED_PAGES = 2 << 20, 32


class Rig:
    """One device, one checkout, and one case at a time."""

    def __init__(self, setup: Setup, peer_uuid: str | None = None, share_inputs: bool = False) -> None:
        self.import_log, self.imports = ImportLog(), Imports()
        self.device = driver(setup.backend).open_device(setup.card_uuid, peer_uuid)
        self.device.info = replace(self.device.info, card=self.device.info.card.overridden_by(setup.card))
        self.device.watch_code()
        self.loader = Loader(Checkout(setup.checkout, setup.project_root, setup.roots))
        self.loader.checkout.activate()
        self.precompiler = Precompiler(self.device, self.loader)
        roots = [home / root for home in (setup.checkout, setup.project_root) for root in setup.roots]
        self._files = BenchmarkFiles(self.loader.checkout, roots, self.device)
        self._timer = cache(partial(make_timer, self.device))
        self._arena = Arena(self.device)  # the case's
        self._stock = Stock(self.device, keep=share_inputs)

    def prepare(
        self, case: Case, verify: bool, seed: int, most_launches: int = 0, *, is_paired: bool = False
    ) -> int:
        """Returns the launches in a batch."""
        self.release()
        if is_paired and self.device.info.backend != "cpu":
            # Or the sides would race for the same two places in memory, and one would always lose.
            self._arena.allocate(_PAGE_BYTES * (1 + secrets.randbelow(_MOST_SHIFTED_PAGES)))
        self._case, self._started_at = case, time.time()
        self._samples_s: list[float] = []
        np.random.seed(seed)  # for a kernel's own draws, which both sides must share
        self._subject = subject = self._make_ready(case, seed)
        timer = self._timer(choose_timer(self.device, case, synchronizes=subject.synchronizes))
        self._is_first, self._verified = verify, False
        if verify and case.method.reference != "off":
            with resting_after(self.device):
                subject.verify(timer)
            self._verified = subject.proves
        self.outputs = subject.outputs
        self.sampler = self._loaded(subject, timer, most_launches)
        self.loader.refuse_strays(case)  # again, since some imports happen only at the first launch
        return self.sampler.schedule.launches

    def sample(self, count: int) -> tuple[float, ...]:
        samples_s = [self.sampler.sample() for _ in range(count)]
        if min(samples_s) <= 0:
            raise CaseFailed("implausible", "a sample took no time, so the timer saw none of the work")
        self._samples_s += samples_s
        return tuple(samples_s)

    def finish(self) -> Measurement:
        case, info, problem = self._case, self.device.info, self._subject.problem
        notes, time_s = self.device.telemetry(), statistics.median(self._samples_s)
        if case.method.reference == "off":
            notes |= {"unchecked": True}
        else:
            with resting_after(self.device):
                self._subject.check(self.sampler.schedule, partial(self.sampler.sample, idle=False), time_s)
        cold = case.method.cache == "cold" and not case.method.rotation
        if reason := why_implausible(problem, time_s, info.card, cold=cold):
            raise CaseFailed("implausible", f"{reason}; {self._subject.doubt}")
        notes |= self._subject.notes() | {"card": info.uuid, "python": platform.python_version()}
        if libraries := versions(self.imports):
            notes["libraries"] = libraries
        if case.is_control:
            notes["control"] = True
        if trace := self._trace():  # last, so that it can move no time
            notes["trace"] = trace.digest
        method, launches = self.sampler.method, self.sampler.schedule.launches
        if self._is_first and (baseline := self._subject.baseline()):
            with suppress(Unsupported):  # here, which is no fault of the case's
                notes["baseline_s"] = self._time_beside(baseline)
        taken = Round(
            tuple(self._samples_s), method, launches, self._verified, self._started_at, notes, trace
        )
        self.release()
        return Measurement(
            case.id, problem, "ok", rounds=(taken,), weight=case.weight, kernel=str(case.kernel)
        )

    def measure(self, case: Case, verify: bool, seed: int) -> Measurement:
        launches = self.prepare(case, verify, seed)
        if case.method.load == "sustained":
            self.sampler.settle()
        self.sample(case.method.samples or _FEWEST_SAMPLES)
        while not case.method.samples and len(self._samples_s) < _SAMPLES[case.method.load]:
            if sum(self._samples_s) * launches > _LONGEST_ROUND_S:
                break
            self.sample(1)
        return self.finish()

    def warm(self, case: Case, seed: int) -> Subject:
        """Runs it once on one set of buffers, unverified, which gets compiling and tuning over with."""
        self.release()
        self._case, self._subject = case, self._make_ready(case, seed)
        self._subject.load(1)
        self._subject.launch(0)
        self.device.wait_all()
        self.loader.refuse_strays(case)
        return self._subject

    def trace(self, case: Case, seed: int) -> Trace | None:
        self.warm(case, seed)
        trace = self._trace()
        self.release()
        return trace

    def release(self) -> None:
        """Raises if the device is past use, as after a bad memory access."""
        self.device.wait_all()
        self._arena.close()
        self._arena = Arena(self.device)
        # A framework frees a tensor only when nothing refers to it.
        vars(self).pop("_subject", None)
        vars(self).pop("sampler", None)
        note_freed(self.device, release_memory())
        await_clearing(self.device, leaving_s=_QUICKEST_SET_UP_S)  # another worker may be timed next

    def _make_ready(self, case: Case, seed: int) -> Subject:
        if isinstance(case.kernel, FunctionRef):
            from gpubench.measure.calls.subject import CallSubject  # only these need ml_dtypes at once

            return CallSubject(SetUp(self._files, case), self._arena, seed)
        return KernelSubject(case, self._arena, self.loader, self._stock, seed)

    def _loaded(self, subject: Subject, timer: Timer, most_launches: int = 0) -> Sampler:
        method, info = self._case.method, self.device.info
        schedule = plan_schedule(subject.problem, subject.set_bytes, method, info, timer.most_launches)
        if subject.spreads_by_bytes:
            schedule = spread(schedule, method, subject.spreads_by_bytes, info)
        if subject.once_per_set:
            schedule = each_set_once(schedule, method, subject.set_bytes, info)
        if subject.most_sets and subject.most_sets < schedule.rotation:
            schedule = shorten(schedule, method, subject.most_sets)
        subject.load(schedule.rotation)
        return Sampler(self._arena, subject, method, timer, schedule, most_launches)

    def _time_beside(self, make_ready: Callable[[Arena], Subject]) -> float:
        self.release()
        self._subject = subject = make_ready(self._arena)
        timer = self._timer(choose_timer(self.device, self._case, synchronizes=subject.synchronizes))
        self.sampler = self._loaded(subject, timer)
        if self._case.method.load == "sustained":
            self.sampler.settle()
        return statistics.median(self.sampler.sample() for _ in range(max(len(self._samples_s), 1)))

    def _trace(self) -> Trace | None:
        subject, device = self._subject, self.device
        if not isinstance(device, Gpu):
            return device.trace(subject.rehearse)
        timer = choose_timer(device, self._case, synchronizes=subject.synchronizes)
        if timer == "host":
            return Trace((), ("the host timer takes the call, so its time is not the device's alone",))
        # A framework does not always get over a capture of its own that fails.
        return device.trace(subject.rehearse, frameworks_capture(device) if timer == "graph" else None)
