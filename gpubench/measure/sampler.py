"""Warms a kernel up and takes samples of it, under a fixed cache state and load."""

import math
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from gpubench.devices.memory import Arena, await_clearing
from gpubench.devices.protocol import Device
from gpubench.measure import timers
from gpubench.measure.harness import harness_function
from gpubench.measure.schedule import CACHE_MULTIPLE, Schedule, launches_within, longest_batch_s, shorten
from gpubench.measure.subject import Subject
from gpubench.model.case import Method
from gpubench.model.errors import Unsupported
from gpubench.model.units import format_bytes

# Raise this when a change here, in the timers or in the schedule would move times. It starts new series.
METHOD_VERSION = 3

_WARMUP_BATCHES = 1
_TRIAL_LAUNCHES = 8  # the quickest counts, so that a hiccup cannot shorten a fast kernel's batch
# A burst leaves the card idle for this many times as long as it worked, which keeps it off its power limit.
_IDLE_RATIO = 2
_LONGEST_IDLE_S = 0.25
_WINDOW_S = 0.5
_HEATING_WINDOWS = 4  # a cool H200 holds its full clock for over a second before the power limit acts
_SETTLE_AGREEMENT, _MOST_SETTLING_WINDOWS = 0.01, 8  # between two windows in a row
_SHORTEST_REST_S, _LONGEST_REST_S = 0.25, 0.5


@contextmanager
def resting_after(device: Device) -> Iterator[None]:
    """After long work, lets the clocks recover before any burst is timed."""
    started_s = device.clock_s()
    yield
    if (busy_s := device.clock_s() - started_s) >= _SHORTEST_REST_S:
        device.pause(min(busy_s, _LONGEST_REST_S))


def block_order_reset(device: Device) -> Callable[[], None]:
    """An NVIDIA card deals blocks to its groups of multiprocessors in turn, going on from the last kernel.

    Where a kernel that fits the card at once begins moves its time by up to 7%, and it ends there again.
    """
    if device.info.backend != "cuda":
        return lambda: None
    kernel, threads = harness_function(device, timers.SOURCE, "end_on_first_unit"), 1024
    return partial(kernel, device.info.compute_units * kernel.resident_blocks(threads) + 1, threads)


class Sampler:
    """Lives as long as the arena."""

    def __init__(
        self,
        arena: Arena,
        subject: Subject,
        method: Method,
        timer: timers.Timer,
        schedule: Schedule,
        most_launches: int = 0,
    ) -> None:
        """`most_launches` is what an earlier trial found, and saves another."""
        self._device = arena.device
        self._subject = subject
        self._method = method
        self._timer = timer
        self._batches = arena.enter_context(Arena(self._device))
        self._flush = self._icache_flush()
        self._reset_block_order = block_order_reset(self._device)
        self.schedule = schedule
        self._longest_s = longest_batch_s(method, timer.name)
        if self._flush:
            self._flush()
        self._launch_alone()  # gets compiling and loading over with
        await_clearing(self._device)
        self.shorten(most_launches or launches_within(self._longest_s, self._trial(), schedule.launches))
        if method.load == "sustained":
            arena.callback(self._device.pause, _LONGEST_REST_S)

    def shorten(self, most_launches: int) -> None:
        """Builds the batch anew, and warms up with it."""
        self.schedule = shorten(self.schedule, self._method, most_launches)
        while not self._try_batches():
            self.schedule = shorten(self.schedule, self._method, self.schedule.launches // 4)

    @property
    def method(self) -> str:
        """What was really done. Fixed counts and the cache's size change times, so they are part of it."""
        method, cache_bytes = self._method, self._device.info.card.cache_bytes
        cache = (
            f"cold={format_bytes(cache_bytes)}" if method.cache == "cold" and cache_bytes else method.cache
        )
        fixed = (f"{name}={count}" for name in ("launches", "rotation") if (count := getattr(method, name)))
        return "/".join([self._timer.name, cache, method.load, *fixed, f"v{METHOD_VERSION}"])

    def sample(self, *, idle: bool = True) -> float:
        """Seconds per launch."""
        await_clearing(self._device)
        self._subject.before_sample(self.schedule)
        self._evict()
        self._reset_block_order()
        elapsed_s = self._run()
        self._subject.after_sample(self.schedule)
        if idle and self._method.load == "burst":
            self._device.pause(min(_IDLE_RATIO * elapsed_s, _LONGEST_IDLE_S))
        if self._run_flushes:
            elapsed_s -= self._run_flushes()
        return elapsed_s / self.schedule.launches

    def _launch_alone(self) -> float:
        self._subject.before_sample(self.schedule)
        self._device.wait_all()
        started_s = self._device.clock_s()
        self._subject.launch(self.schedule.rotation - 1)
        self._device.wait_all()
        return self._device.clock_s() - started_s

    def _trial(self) -> float:
        """Roughly how long a launch takes."""
        quickest_s, launches = math.inf, self.schedule.launches
        for attempt in range(_TRIAL_LAUNCHES):
            quickest_s = min(quickest_s, self._launch_alone())
            if quickest_s * launches <= self._longest_s or (attempt and quickest_s > self._longest_s):
                break
        if self._timer.name == "host" or self._method.launches or quickest_s * launches <= self._longest_s:
            return quickest_s
        # Much of that may be Python's, which the timer leaves out.
        count = min(math.ceil(self._longest_s / quickest_s), _TRIAL_LAUNCHES, launches)
        self._subject.before_sample(self.schedule)
        with (
            suppress(timers.GateTimedOut),
            self._timer.batch(self._batch(self._subject.launch, count)) as run,
        ):
            return min(run(), run()) / count  # the other side of a gate may interrupt one
        return quickest_s

    def _batch(self, launch: Callable[[int], None] | None, count: int = 0) -> timers.Enqueue:
        # Nothing that the sampler keeps may refer to it, or its tensors would outlive the case.
        schedule, flush = self.schedule, self._flush

        def enqueue() -> None:
            for index in range(count or schedule.launches):
                if flush:
                    flush()
                if launch:
                    launch(index % schedule.rotation)

        return enqueue

    def _try_batches(self) -> bool:
        """Builds the batch and warms up with it. A kernel of many launches may overfill the queue."""
        attempt = self._batches
        attempt.close()
        self._evict = self._evictor(attempt)
        self._subject.before_sample(self.schedule)  # a graph runs once as it is made
        self._run = attempt.enter_context(self._timer.batch(self._batch(self._subject.launch)))
        self._run_flushes = (
            attempt.enter_context(self._timer.batch(self._batch(None))) if self._flush else None
        )
        asked = self._method.warmup
        try:
            for _ in range(_WARMUP_BATCHES if asked is None else -(-asked // self.schedule.launches)):
                self.sample()
        except timers.GateTimedOut:
            if self._method.launches or self.schedule.launches == 1:
                raise
            return False
        return True

    def heat(self) -> float:
        """Runs without a pause until the power limit has had time to act. Returns the time reached."""
        return [self._window() for _ in range(_HEATING_WINDOWS)][-1]

    def settle(self) -> None:
        """Heats the card, and goes on until the time has stopped changing."""
        level_s = self.heat()
        for _ in range(_MOST_SETTLING_WINDOWS):
            previous_s, level_s = level_s, self._window()
            if abs(level_s - previous_s) <= _SETTLE_AGREEMENT * level_s:
                return

    def _window(self) -> float:
        end_s, samples_s = self._device.clock_s() + _WINDOW_S, [self.sample()]
        while self._device.clock_s() < end_s:
            samples_s.append(self.sample())
        return statistics.median(samples_s)

    def _evictor(self, arena: Arena) -> Callable[[], None]:
        if not self.schedule.evict:
            return lambda: None
        size_bytes = CACHE_MULTIPLE * (self._device.info.card.cache_bytes or 0)
        return partial(self._device.memset, arena.allocate(size_bytes), 0, 8, size_bytes)

    def _icache_flush(self) -> Callable[[], None] | None:
        if not self._method.flush_icache:
            return None
        info = self._device.info
        if info.backend != "hip":
            raise Unsupported(
                "only HIP can flush the instruction cache; give this benchmark `backends: [hip]`"
            )
        flush = harness_function(self._device, timers.SOURCE, "flush_icache")
        # Enough waves that every compute unit gets one.
        return lambda: flush(info.compute_units * 60, info.wave_size)
