from hypothesis import given
from hypothesis import strategies as st

from gpubench.model.forks import Forks

AXES = st.dictionaries(st.sampled_from("ABCD"), st.integers(1, 3).map(lambda count: tuple(range(count))))


@given(AXES, st.lists(st.lists(AXES, min_size=1, max_size=3), max_size=3))
def test_the_count_is_the_number_of_permutations(axes, groups):
    forks = Forks(axes, groups)
    assert forks.count == sum(1 for _ in forks)


def test_an_entry_replaces_a_fork_and_the_later_group_wins():
    forks = Forks({"A": (1, 2), "B": (0,)}, [[{"B": (1,)}, {"A": (9,)}], [{"B": (2,)}]])
    assert list(forks) == [{"A": 1, "B": 2}, {"A": 2, "B": 2}, {"A": 9, "B": 2}]


def test_billions_of_choices_of_entries_are_counted_without_being_made():
    names = [f"P{index}" for index in range(40)]
    forks = Forks(dict.fromkeys(names, (1, 2)), [[{name: (3,)}, {}] for name in names])
    assert forks.count == 3**40
