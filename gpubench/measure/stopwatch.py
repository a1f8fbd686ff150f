"""Timing any callable, or marked sections of it, in the user's own process."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Literal, cast

from gpubench.devices import driver
from gpubench.devices.protocol import Gpu
from gpubench.kernels.frameworks import current_stream, uses_gpu
from gpubench.model.errors import CannotMeasure

Clock = Literal["event", "host"]

_running: ContextVar["Stopwatch | None"] = ContextVar("stopwatch", default=None)
# Waiting for a device that is already idle takes a few microseconds.
_STRAY_WORK_S = 30e-6


@cache
def _open_gpu() -> Gpu | str:
    """The GPU, or why there is none."""
    causes = ""
    for backend in ("hip", "cuda"):
        try:
            return cast(Gpu, driver(backend).open_device(None))
        except CannotMeasure as error:
            causes += f"\n  {backend}: {error}"
    return causes


def find_gpu() -> Gpu | None:
    found = _open_gpu()
    if isinstance(found, str) and uses_gpu():
        raise CannotMeasure(
            f"this program uses a GPU that gpubench cannot open, and so cannot wait for:{found}"
        )
    return None if isinstance(found, str) else found


@contextmanager
def section(name: str = "section") -> Iterator[None]:
    """Marks a part of the function given to `timeit`. Only marked parts count, and they add up.

    Outside `timeit` it does nothing, so marks can stay in the code.
    """
    stopwatch = _running.get()
    if stopwatch is None:
        yield
    else:
        with stopwatch.section(name):
            yield


class Stopwatch:
    def __init__(self, gpu: Gpu | None, clock: Clock, stream: int | None) -> None:
        if clock == "event" and gpu is None:
            raise CannotMeasure("the event timer needs a GPU; run `gpubench doctor`, or pass timer='host'")
        self._gpu = gpu
        self._events = gpu if clock == "event" else None
        self._stream = stream
        self._spans: list[tuple[str, Callable[[], float]]] = []
        self._in_section = False
        self._cleanup = ExitStack()
        self._stray_s: list[float] = []

    def run(self, function: Callable[[], object]) -> dict[str, float]:
        """Seconds by section; with no section, the whole call's, under the empty name."""
        self._spans = []
        token = _running.set(self)
        with self._cleanup:
            self._cleanup.callback(_running.reset, token)
            self._drain()
            with self._span(""):
                function()
            self._note_stray_work()
            totals: dict[str, float] = defaultdict(float)
            for name, elapsed_s in self._spans[:-1] or self._spans:
                totals[name] += elapsed_s()
        return dict(totals)

    @contextmanager
    def section(self, name: str) -> Iterator[None]:
        if self._in_section:  # its time is already in the outer one
            yield
            return
        self._in_section = True
        try:
            with self._span(name):
                yield
        finally:
            self._in_section = False

    def refuse_stray_work(self) -> None:
        if self._stray_s and statistics.median(self._stray_s) > _STRAY_WORK_S:
            raise CannotMeasure(
                "the function left work running on another stream, which events on this one do not see; pass "
                "that stream's handle as stream=, or pass timer='host'"
            )

    @contextmanager
    def _span(self, name: str) -> Iterator[None]:
        gpu = self._events
        if gpu is None:
            self._drain()
            started_s = time.perf_counter()
            yield
            self._drain()
            elapsed_s = time.perf_counter() - started_s
            self._spans.append((name, lambda: elapsed_s))
            return
        start, stop = gpu.create_event(), gpu.create_event()
        for event in (start, stop):
            self._cleanup.callback(gpu.destroy_event, event)
        stream = gpu.stream = current_stream() if self._stream is None else self._stream
        gpu.record(start)
        yield
        gpu.stream = stream
        gpu.record(stop)
        self._spans.append((name, lambda: gpu.elapsed_s(start, stop)))

    def _note_stray_work(self) -> None:
        if gpu := self._events:
            gpu.wait()
            started_s = gpu.clock_s()
            gpu.wait_all()
            if len(self._spans) == 1:  # what lies outside marked sections is not ours to judge
                self._stray_s.append(gpu.clock_s() - started_s)

    def _drain(self) -> None:
        if self._gpu:
            self._gpu.wait_all()
