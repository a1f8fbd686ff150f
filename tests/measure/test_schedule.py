from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.devices.cpu import list_devices
from gpubench.measure.schedule import Schedule, plan_schedule, shorten, spread
from gpubench.model.case import Method
from gpubench.model.datasheets import find_datasheet
from gpubench.model.problems import Memory

MIB = 1 << 20


H100 = replace(list_devices()[0], backend="cuda", card=find_datasheet("NVIDIA H100 80GB HBM3"))


def schedule(size_bytes, card=None, most_launches=512, **method):
    info = replace(H100, card=find_datasheet(card)) if card else H100
    return plan_schedule(Memory("copy", size_bytes), 2 * size_bytes, Method(**method), info, most_launches)


SIZES = st.one_of(st.integers(1, 4 << 20), st.integers(1 << 12, 1 << 18)).map(lambda units: units * 256)


@given(SIZES, st.sampled_from([128, 512]), st.lists(st.integers(0, 600) | st.integers(0, 48), max_size=2))
def test_a_cold_launch_never_finds_its_buffers_in_the_cache(size_bytes, most_launches, limits):
    planned = schedule(size_bytes, most_launches=most_launches)
    for plan in (planned, spread(planned, Method(), 2 * size_bytes, H100)):
        for limit in limits:
            plan = shorten(plan, Method(), limit)
        assert 1 <= plan.launches <= most_launches
        if plan.evict:
            assert plan.launches <= plan.rotation
        else:
            assert plan.rotation >= 2
            assert plan.rotation * 2 * size_bytes >= 3 * 50 * MIB
            assert plan.launches % plan.rotation == 0


@given(SIZES, st.integers(1, 100))
def test_spreading_takes_bounded_memory_and_no_longer_batch(size_bytes, padding):
    planned, held_bytes = schedule(size_bytes), 2 * size_bytes * padding
    plan = spread(planned, Method(), held_bytes, H100)
    assert 0.75 * planned.launches <= plan.launches <= planned.launches
    assert plan == planned or planned.rotation < plan.rotation <= 16 * 50 * MIB / held_bytes


@given(st.integers(1 << 11, 1 << 18), st.integers(1, 200))
def test_a_batch_that_one_side_cut_is_taken_whole_by_the_other(size_units, limit):
    planned = spread(schedule(size_units * 256), Method(), size_units * 512, H100)
    cut = shorten(planned, Method(), limit)
    assert shorten(planned, Method(), cut.launches) == cut


def test_a_few_large_sets_are_spread_and_need_no_eviction_when_cut():
    planned = schedule(8 * MIB)
    plan = spread(planned, Method(), 16 * MIB, H100)
    assert (planned.rotation, plan.rotation) == (10, 33)
    assert [shorten(plan, Method(), most).evict for most in (16, 10, 9)] == [False, False, True]


@pytest.mark.parametrize("method", [{"cache": "warm"}, {"rotation": 10}, {"launches": 100}])
def test_a_method_that_fixes_the_sets_is_not_spread(method):
    planned = schedule(8 * MIB, **method)
    assert spread(planned, Method(**method), 16 * MIB, H100) == planned


def test_rotation_covers_the_cache_that_the_runtime_does_not_report():
    assert schedule(8 * MIB, card="AMD Instinct MI300X").rotation == 48


def test_a_problem_that_fills_a_sample_by_itself_needs_no_second_set():
    assert schedule(20_000 * MIB) == Schedule(launches=1, rotation=1, evict=True)


def test_a_warm_cache_has_one_set():
    assert (schedule(MIB, cache="warm").rotation, schedule(MIB, cache="warm").evict) == (1, False)


def test_fixed_counts_are_kept():
    fixed = schedule(MIB, launches=7, rotation=3)
    assert (fixed.launches, fixed.rotation) == (7, 3)
    assert shorten(fixed, Method(launches=7, rotation=3), 1) == fixed


@given(st.integers(4, 24), st.floats(1, 1.5))
def test_two_sides_with_unlike_buffers_end_with_nearly_the_same_batch(size_mib, padding):
    planned = schedule(size_mib * MIB)
    sides = [spread(planned, Method(), int(2 * size_mib * MIB * more), H100) for more in (1, padding)]
    shorter = min(side.launches for side in sides)
    assert all(shorten(side, Method(), shorter).launches >= 0.9 * shorter for side in sides)
