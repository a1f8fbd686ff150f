import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.analysis.comparison.bisection import Search
from gpubench.analysis.comparison.verdicts import judge
from tests.support import replay
from tests.support.comparisons import broken, paired


def search(steps, unbuildable=(), last=32, measure=lambda ratio: judge([paired("b/x", ratio, pairs=12)])[0]):
    """`steps` has the ratio that each commit brings. Returns the spans, and the number of comparisons."""

    def compare(good, bad):
        if bad in unbuildable:
            return judge([broken("b/x", status="build_failed")])[0]
        return measure(math.prod(ratio for at, ratio in steps.items() if good < at <= bad))

    found = Search(compare)
    return [(span.good, span.bad) for span in found.changes(last, compare(0, last))], len(found.measured)


@pytest.mark.parametrize("culprit", [1, 16, 17, 21, 32])
def test_one_culprit_among_32_takes_at_most_seven_comparisons(culprit):
    spans, comparisons = search({culprit: 1.03})
    assert spans == [(culprit - 1, culprit)]
    assert comparisons <= 7


@given(st.dictionaries(st.integers(1, 32), st.floats(1.015, 1.5), max_size=3))
def test_every_culprit_is_found_and_no_other(steps):
    assert search(steps)[0] == [(at - 1, at) for at in sorted(steps)]


def test_a_partial_recovery_is_found_too():
    assert search({5: 1.1, 25: 0.96})[0] == [(4, 5), (24, 25)]


def test_commits_that_do_not_build_are_stepped_over():
    assert search({21: 1.03}, unbuildable=range(10, 19))[0] == [(20, 21)]


def test_a_culprit_among_commits_that_do_not_build_is_a_range():
    assert search({21: 1.03}, unbuildable={20, 21, 22})[0] == [(19, 23)]


def test_creep_is_answered_with_ranges_and_no_single_commit():
    assert search(dict.fromkeys(range(1, 33), 1.0005))[0] == [(0, 32)]


def test_the_culprit_is_named_under_recorded_h100_noise():
    random = np.random.default_rng(0)

    def measure(ratio):
        return replay.gate(ratio * replay.recorded(random, 8)[:, 5:6])[0]  # the noisiest case

    answers = [search({at: 1.03}, measure=measure)[0] for at in range(1, 33)]
    assert answers == [[(at - 1, at)] for at in range(1, 33)]
