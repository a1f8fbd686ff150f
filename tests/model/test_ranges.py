import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.model.errors import InputError
from gpubench.model.ranges import SizeRange, lazy_product, parse_steps


@pytest.mark.parametrize(
    ("descriptor", "values"),
    [
        ([7], [7]),
        ([64, 256], [64, 128, 192, 256]),
        ([127, 1, 129], [127, 128, 129]),
        ([64, 64, 64, 512], [64, 128, 256, 448]),
    ],
)
def test_each_form_of_range_has_tensiles_values(descriptor, values):
    assert list(parse_steps(descriptor)) == values


@given(st.integers(-5, 50), st.integers(1, 9), st.integers(0, 9), st.integers(0, 200))
def test_counting_and_searching_agree_with_stepping(first, step, growth, span):
    steps = parse_steps([first, step, growth, first + span])
    values, value = [], first
    while value <= first + span:
        values.append(value)
        value, step = value + step, step + growth
    assert (list(steps), len(steps), steps.ends) == (values, len(values), (values[0], values[-1]))
    assert [value for value in range(first - 3, first + span + 3) if value in steps] == values


@pytest.mark.parametrize(
    "descriptor", [[1, 0, 9], [0, 8], [1, 1, -1, 9], [9, 1, 1], [], [1.5], [True], [1] * 5]
)
def test_a_range_that_is_endless_empty_or_malformed_is_refused(descriptor):
    with pytest.raises(InputError):
        parse_steps(descriptor)


def test_a_bare_integer_follows_that_index_and_index_0_varies_fastest():
    sizes = SizeRange([[64, 128], 2, [1, 2], 0])
    assert list(sizes) == [(64, 1, 1, 64), (128, 1, 1, 128), (64, 2, 2, 64), (128, 2, 2, 128)]
    assert (128, 2, 2, 128) in sizes
    assert (128, 2, 2, 64) not in sizes


@pytest.mark.parametrize("descriptors", [[[1], 64], [1, 0], [0]])
def test_a_reference_must_lead_to_a_range(descriptors):
    with pytest.raises(InputError, match="a bare"):
        SizeRange(descriptors)


def test_a_product_starts_without_storing_its_axes():
    product = lazy_product([(0, 1), range(10**15), range(10**15)])
    assert [next(product) for _ in range(3)] == [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
