import random
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from gpubench.model.case import Case, KernelRef
from gpubench.model.outcomes.readings import Reading
from gpubench.model.problems import Memory
from gpubench.model.results import Measurement, Round
from gpubench.workflows.run.backfill import coarse_to_fine, toward_changes

MOVING, STEADY = (Case(name, Memory("copy", 1024), KernelRef("memcpy")) for name in ("moving", "steady"))


def visits(count, level, noise=0.0, seed=0):
    """The positions at which each case gets measured. A level of None is a crash."""
    draw, seen, visited = random.Random(seed), {}, {MOVING: [], STEADY: []}
    for batch in toward_changes(count, [MOVING, STEADY], seen):
        for position, selection in batch:
            assert position not in seen
            seen[position] = {}
            for case in selection:
                time_s = level(position) if case is MOVING else 1.0
                rounds = tuple(
                    Round((time_s * draw.gauss(1, noise),), "m") for _ in range(5 if time_s else 0)
                )
                measurement = Measurement(case.id, None, "ok" if rounds else "crashed", rounds=rounds)
                seen[position][case.id] = Reading.of(measurement)
                visited[case].append(position)
    return visited


@given(st.integers(0, 300))
def test_every_commit_is_visited_once(count):
    assert sorted(coarse_to_fine(count)) == list(range(count))


@given(st.integers(2, 300), st.integers(2, 300))
def test_any_beginning_covers_the_whole_range(count, done):
    first = sorted(coarse_to_fine(count)[:done])

    assert (first[0], first[-1]) == (0, count - 1)
    assert max(high - low for low, high in pairwise(first)) <= 2 * count / (len(first) - 1) + 1


@given(st.integers(1, 999))
def test_a_step_is_narrowed_to_its_commit_for_its_case_alone(step):
    visited = visits(1000, lambda position: 1.01 if position >= step else 1.0)

    assert {step - 1, step} <= set(visited[MOVING])
    assert len(visited[MOVING]) <= 17 + 6
    assert len(visited[STEADY]) == 17


def test_two_steps_in_one_gap_and_a_breakage_are_all_found():
    def level(position):
        return None if position >= 700 else 1 + 0.05 * (position >= 10) + 0.05 * (position >= 40)

    assert {9, 10, 39, 40, 699, 700} <= set(visits(1000, level)[MOVING])


def test_noise_neither_hides_a_step_nor_makes_it_measure_everything():
    runs = [
        visits(1000, lambda position: 1.02 if position >= 333 else 1.0, 0.005, seed) for seed in range(50)
    ]

    assert sum({332, 333} <= set(visited[MOVING]) for visited in runs) >= 49
    assert max(len(visited[STEADY]) for visited in runs) < 50


def test_a_short_range_is_measured_whole():
    assert sorted(visits(5, lambda _: 1.0)[STEADY]) == [0, 1, 2, 3, 4]
