import sys
import time
from contextlib import nullcontext

import pytest

import gpubench
from gpubench.model.errors import CannotMeasure, InputError


@pytest.fixture
def spend(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr("gpubench.cli.timeit.find_gpu", lambda: None)
    monkeypatch.setattr(time, "perf_counter", lambda: now_s[0])
    return lambda seconds: now_s.__setitem__(0, now_s[0] + seconds)


def test_warm_up_calls_are_not_samples(spend):
    times = iter([9, 9, 1, 2, 3, 4, 5])
    timing = gpubench.timeit(lambda: spend(next(times)), warmup=2, iterations=5)
    assert timing.samples_s == (1, 2, 3, 4, 5)
    assert (timing.min_s, timing.median_s, timing.sd_s) == pytest.approx((1, 3, 1.58114), abs=1e-5)
    assert (timing.timer, timing.device) == ("host", "CPU")


def test_only_marked_sections_count_and_they_add_up(spend):
    def step():
        spend(100)
        for name, seconds in (("load", 1), ("compute", 2), ("load", 4)):
            with gpubench.section(name), gpubench.section("inner"):
                spend(seconds)

    step()  # outside timeit the marks do nothing
    timing = gpubench.timeit(step, warmup=0, iterations=2)
    assert timing.samples_s == (7, 7)
    assert timing.sections == {"load": (5, 5), "compute": (2, 2)}


def test_rates_use_the_adjusted_samples_and_extra_figures_are_printed(spend, capsys):
    timing = gpubench.timeit(
        lambda: spend(2e-3),
        name="ten copies",
        flops=10**9,
        traffic_bytes=10**8,
        adjust=lambda seconds: seconds / 2,
        extra={"[tile]": 64, "calls/s": lambda seconds: round(1 / seconds)},
    )
    assert (timing.tflops, timing.gb_per_s) == pytest.approx((1, 100))
    rows = [" ".join(line.split()) for line in str(timing).splitlines()]
    assert {"ten copies: 100 samples, host timer, CPU", "GB/s 100.0", "[tile] 64", "calls/s 1000"} <= set(
        rows
    )
    assert "ten copies: timing" in capsys.readouterr().err


def test_calls_with_and_without_a_section_are_not_mixed(spend):
    marks = iter([gpubench.section(), nullcontext()])

    def step():
        with next(marks):
            spend(1)

    with pytest.raises(CannotMeasure, match="only some calls"):
        gpubench.timeit(step, warmup=0, iterations=2)


def test_a_gpu_that_cannot_be_waited_for_is_refused(monkeypatch):
    monkeypatch.setattr("gpubench.measure.stopwatch._open_gpu", lambda: "the driver is too old")
    monkeypatch.setitem(sys.modules, "cupy", object())
    with pytest.raises(CannotMeasure, match="the driver is too old"):
        gpubench.timeit(lambda: None)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"timer": "event"}, CannotMeasure, "needs a GPU"),
        ({"timer": "graph"}, InputError, "use 'event' or 'host'"),
        ({"iterations": 0}, InputError, "at least 1"),
        ({"flops": 10**30}, CannotMeasure, "the hardware can do at most"),
    ],
)
def test_what_cannot_be_timed_is_refused(spend, options, error, message):
    with pytest.raises(error, match=message):
        gpubench.timeit(lambda: spend(1), **options)
